# Keeps a fiber of a second thread in stacks that are known. Each comment names the function whose line it is on.
module Counting
  def 数える(n)
    n -= 1 while n > 0 # in Counting#数える
  end
end

module Shapes
  class Größe
    include Counting

    def initialize
      "sets $~" =~ /s/
      数える(30_000) # in Shapes::Größe#initialize
    end

    def self.make
      Array.new(1) { new } # in Shapes::Größe.make
    end
  end
end

# This method is so long that its lines take several blocks of the index. Its call is on line 701 of 1,002.
eval "def long(x)\n#{"x += 1\n" * 699}Shapes::Größe.make\n#{"x += 1\n" * 300}end", nil, "long.rb", 1

def work
  long(0) while true # in Object#work
end

Thread.new do
  Fiber.new { work }.resume # in block (2 levels) in <main>
end
sleep 0.3
puts "ready"
$stdout.flush
sleep 600
