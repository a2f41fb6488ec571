# Runs each shape of stack for a while. Each has its own functions, so a test can tell whether a stack is possible.
require "zlib"

def spin(n)
  x = 0
  x += 1 while x < n
end

def repeat
  deadline = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + 0.1
  20.times { yield } while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < deadline
end

def left_inner = spin(10)
def right_inner = spin(10)
def left = left_inner
def right = [1].each { right_inner }
def calls = 100.times { left; right }

DATA_TO_SUM = "x" * 100_000
def checksum = Zlib.adler32(DATA_TO_SUM)
def split = (checksum; spin(1000))

module Geometry
  class Point
    def initialize = spin(1000)
    def self.origin = new
  end
end
def callback = [1, 2].map { Geometry::Point.origin }

def produce = loop { spin(1000); Fiber.yield }
def raising = Integer("x")
def rescued
  raising
rescue ArgumentError
  spin(3000)
end

def deep(n) = n.zero? ? spin(20_000) : deep(n - 1)
def allocate = Array.new(1000) { "x" * 30 }

def even = spin(2000)
def odd = spin(2000)
def reuse
  %w[even odd].each { |name| eval("def made_#{name} = #{name}; made_#{name}; undef made_#{name}") }
end

def in_thread = spin(1000)
def in_child = spin(1000)

repeat { calls }
repeat { split }
repeat { callback }
fiber = Fiber.new { produce }
repeat { fiber.resume }
repeat { rescued }
repeat { deep(500) }
repeat { allocate }
repeat { reuse }
Array.new(2) { Thread.new { repeat { in_thread } } }.each(&:join)
Process.wait(fork { repeat { in_child } })
