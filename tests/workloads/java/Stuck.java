import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Threads that are stuck on each kind of lock, and one that only waits for work. */
public class Stuck {
    static void take() {
        try {
            new LinkedBlockingQueue<Object>().take();
        } catch (InterruptedException interruption) {
            Thread.currentThread().interrupt();
        }
    }

    static synchronized void enter() {}

    public static synchronized void main(String[] arguments) throws Exception {
        ReentrantLock lock = new ReentrantLock();
        ReentrantReadWriteLock both = new ReentrantReadWriteLock();
        lock.lock();
        both.writeLock().lock();
        new Thread(Stuck::enter, "stuck-1").start();
        new Thread(lock::lock, "stuck-2").start();
        new Thread(both.readLock()::lock, "stuck-3").start();
        new Thread(Stuck::take, "idle").start();
        System.out.println();
        System.in.read();
        System.exit(0);
    }
}
