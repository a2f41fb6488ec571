# Prints the row of ../table.go for the Ruby that runs it. The names are those of the fields in ../layout.go.
#
# Ruby installs no headers for its VM. So this makes objects whose contents are known, and looks for those
# contents in its own memory. Plain numbers are the offsets that all versions share.
require "objspace"

GC.disable
MEMORY = File.open("/proc/self/mem")
ROW = {}
METHOD_ENTRY, INSTRUCTIONS = 0x601a, 0x701a

def bytes(address, size)
  MEMORY.pread(size, address)
rescue SystemCallError, RangeError, EOFError
  "\0" * size
end

def word(address) = bytes(address, 8).unpack1("Q")
def int(address) = bytes(address, 4).unpack1("L")
def address(object) = ObjectSpace.dump(object)[/"address":"0x(\h+)"/, 1].hex

# Returns the first offset in a structure that passes a test, or nil.
def search(start, size, step = 8) = (0...size).step(step).find { |offset| yield start + offset }
def holding(start, size, value) = search(start, size) { |field| word(field) == value }
def note(name, value) = ROW[name] = value || abort("#{name} was not found in Ruby #{RUBY_VERSION}")

# Returns the structure that an object wraps. That structure has to pass a test.
def wrapped(object) = word(address(object) + search(address(object), 40) { |field| yield word(field) })

# Returns the addresses of the internal objects of one kind that an object refers to.
def internals(object, kind)
  wrappers = ObjectSpace.reachable_objects_from(object).grep(ObjectSpace::InternalObjectWrapper)
  wrappers.map { |wrapper| wrapper.inspect[/0x\h+/].hex }.select { |at| word(at) & 0xf01f == kind }
end

def context?(at)
  stack_end = word(at) + 8 * word(at + 8)
  word(at) < word(at + 16) && word(at + 16) < stack_end && word(at + 8).between?(1 << 10, 1 << 24)
end

THREAD = wrapped(Thread.current) { |at| word(at + 16) == address(Thread.current) }
CONTEXT = word(THREAD + note(:threadContext, search(THREAD, 80) { |field| context?(word(field)) }))
note :contextThread, holding(CONTEXT, 80, THREAD)
note(:contextStackStart, search(CONTEXT, 400) do |field|
  (word(field) - word(CONTEXT + 24)).between?(0, 1 << 20) && word(field + 16).between?(1 << 16, 1 << 32)
end)

def frame_at(depth) = depth.zero? ? word(CONTEXT + 16) : frame_at(depth - 1)
note :frameSize, frame_at(0) - frame_at(1)

class Known; end
Known.class_eval("def +(other)\n  other\nend\nalias - +", "known.rb", 7001)
SEQUENCE = RubyVM::InstructionSequence.of(Known.instance_method(:+))
BODY = word(internals(SEQUENCE, INSTRUCTIONS).first + 16)
label = holding(BODY, 200, address(SEQUENCE.label))
note :bodyBaseLabel, label
note :bodyLabel, label + 8 + holding(BODY + label + 8, 16, address(SEQUENCE.label))
note :bodyPath, search(BODY, 200) { |field| [word(field), word(word(field) + 16)].include?(address(SEQUENCE.path)) }
note :bodyFirstLine, search(BODY, 200, 4) { |field| int(field) == 7001 }
note :bodyLines, search(BODY, 200) { |field| int(word(field)) == 7002 }

entry = internals(Known, METHOD_ENTRY).find { |at| word(at + 24) == "+".ord }
note :entryOwner, 16 + holding(entry + 16, 24, address(Known))
note :definitionName, holding(word(entry + 16), 64, "+".ord)

SHORT = "short".dup
note :stringEmbedded, search(address(SHORT), 40) { |field| bytes(field, 5) == SHORT }

KNOWN, SINGLETON, NAME = address(Known), address(Known.singleton_class), address(Known.name)
singletons = [Known, Object.new, Module.new].map { |each| word(address(each.singleton_class)) }
classes = [Known, Object, Class.new].map { |each| word(address(each)) }
note :singletonFlag, singletons.reduce(:&) & ~classes.reduce(:|) & 0x3000

if RUBY_VERSION >= "3.3"
  note :className, holding(KNOWN, 160, NAME)
  note :classAttached, holding(SINGLETON, 160, KNOWN)
elsif RUBY_VERSION >= "3.2"
  note :classValues, search(KNOWN, 160) { |field| word(word(field)) == NAME }
  shaped = Object.new
  5.times { |i| shaped.instance_variable_set("@field#{i}", i) }
  shape = word(address(shaped)) >> 32
  note(:vmShapes, search(word(THREAD + 32), 2000) do |field|
    int(word(field) + 32 * shape + 16) == 5 && int(word(field) + 32 * int(word(field) + 32 * shape + 28) + 16) == 4
  end)
else
  note :extensionTable, search(word(KNOWN + 24), 64) { |field| word(word(word(field) + 48) + 16) == NAME }
end

puts "#{RUBY_VERSION[/\d+\.\d+/].dump}: {"
ROW.each_slice(5) { |facts| puts facts.map { |name, value| "#{name}: #{value}," }.join(" ") }
puts "},"
