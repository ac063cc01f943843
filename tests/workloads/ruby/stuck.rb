# Threads that are stuck on each kind of lock, and some that only wait for work.
require 'monitor'

def start(name, &block)
  Thread.new(&block).name = name
end

mutex = Mutex.new.lock
monitor = Monitor.new
monitor.enter
other = Mutex.new
start('stuck-1') { mutex.synchronize { nil } }
start('stuck-2') { mutex.lock }
start('stuck-3') { monitor.synchronize { nil } }
start('idle') { Queue.new.pop }
start('idle') { other.synchronize { ConditionVariable.new.wait(other) } }
puts
$stdout.flush
$stdin.gets
