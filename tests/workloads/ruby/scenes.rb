# Ruby programs whose true stacks are known. Usage: scenes.rb MILLISECONDS SCENE...
# Each scene takes that much CPU time. It runs on every supported release.

def thread_time
  Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
end

def repeat(seconds)
  stop = thread_time + seconds
  yield while thread_time < stop
end

def spin(rounds)
  total = 0
  total += (rounds -= 1) % 11 while rounds > 0 # the hot line
  total
end

class Cart
  def total(rounds)
    spin(3 * rounds) # total calls
  end

  def tax(rounds)
    spin(rounds)
  end
end

def split
  cart = Cart.new
  rounds = 5_000 + rand(10_000) # so that no rhythm of the sampler's fits
  cart.total(rounds) # split calls total
  cart.tax(rounds)
end

def rank(number)
  spin(200) + number
end

def callback
  (1..50).to_a.sort_by { |number| rank(number) }
end

def compress
  @text ||= Random.new(1).bytes(20_000).unpack1('H*')
  Zlib.deflate(@text)
end

def descend(depth)
  depth > 0 ? descend(depth - 1) : spin(20_000)
end

def deep
  descend(150)
end

def abyss
  descend(1500)
end

def nest(depth)
  depth > 0 ? { depth => 1 }.each_key { nest(depth - 1) } : spin(20_000)
end

def blocks
  nest(30)
end

def produce
  loop { Fiber.yield(spin(20_000)) }
end

def fiber
  (@producer ||= Fiber.new { produce }).resume
end

module Shop
  module Priced
    def price
      spin(5000)
    end
  end

  class Item
    include Priced

    def self.build
      spin(5000)
    end

    define_method(:made) { spin(5000) }

    def matched
      'a' =~ /a/
      spin(5000)
    end

    def <=>(_other)
      spin(5000)
    end

    def 名前
      spin(5000)
    end

    def rescued
      raise 'oops'
    rescue RuntimeError
      spin(5000)
    end
  end

  Late = Class.new do
    @title = 'Wrong'.freeze
    def named
      spin(5000)
    end
  end
end

NAMELESS = Class.new do
  def nameless
    spin(5000)
  end
end.new

def kinds
  item = Shop::Item.new
  Shop::Item.build
  item.price
  item.made
  item.matched
  item <=> 1
  item.名前
  item.rescued
  Shop::Late.new.named
  NAMELESS.nameless
end

# Its last line is past the first two blocks of a line table's index.
eval("def long(x)\n#{"x = x * 3 % 7\n" * 200}spin(20_000)\nend", nil, 'long.rb', 10)

def far
  long(1)
end

def even
  spin(5000)
end

def odd
  spin(5000)
end

def churn
  number = @made = (@made || 0) + 1
  source = "#{"\n" * (number % 7)}#{number.even? ? 'even' : 'odd'}"
  eval(source, nil, "file#{number}.rb")
  GC.start(full_mark: false)
end

def nothing; end

def tiny
  nothing
end

SMALL = { 1 => 1, 2 => 2 }.freeze

def calls
  count = 2000
  SMALL.each_key { tiny } while (count -= 1) > 0
end

def fail_deep(depth)
  SMALL.each_key { depth > 0 ? fail_deep(depth - 1) : throw(:out) }
end

def throws
  count = 200
  catch(:out) { fail_deep(2) } while (count -= 1) > 0
end

def threads(seconds)
  [Thread.new { repeat(seconds / 2) { split } },
   Thread.new { repeat(seconds / 2) { deep } }].each(&:join)
end

def ractors(seconds)
  Warning[:experimental] = false
  ractor = Ractor.new(seconds) { |its| repeat(its) { split } }
  ractor.respond_to?(:value) ? ractor.value : ractor.take
end

def forks(seconds)
  5.times do
    Process.wait(fork do
      repeat(seconds / 5) { split }
      exit!(0)
    end)
  end
end

def doze
  sleep(3600) # asleep
end

def nap
  Thread.current.name = 'napper'
  SMALL.each_key { doze }
end

def pause(_seconds)
  puts
  $stdout.flush
  $stdin.gets
end

def asleep(seconds)
  napper = Thread.new { nap }
  Thread.pass until napper.stop?
  pause(seconds)
end

def play(name, seconds)
  method(name).arity == 1 ? send(name, seconds) : repeat(seconds) { send(name) }
end

require 'zlib' if ARGV.include?('compress')
milliseconds = Integer(ARGV.shift)
play(ARGV.shift, milliseconds / 1000.0) until ARGV.empty?
