import java.util.concurrent.ThreadFactory;

/** Since JDK 24 the JVM itself freezes a virtual thread that waits for a monitor, or in one. */
class Monitors implements Scenes.Scene {
    static class Task implements Runnable {
        static final Object shared = new Object();

        static void waitApart() throws InterruptedException {
            shared.notify();
            shared.wait(1);
        }

        static void bottomApart() throws InterruptedException {
            for (int i = 0; i < 100; i++) {
                synchronized (shared) {
                    waitApart();
                }
            }
        }

        static void descendApart(int depth) throws InterruptedException {
            if (depth == 1) {
                bottomApart();
            } else {
                descendApart(depth - 1);
            }
        }

        public void run() {
            try {
                descendApart(30);
            } catch (InterruptedException error) {
                throw new IllegalStateException(error);
            }
        }
    }

    public void round() throws Exception {
        ThreadFactory factory = Virtual.factory();
        Thread[] threads = new Thread[32];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = factory.newThread(new Task());
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        // The rounds are counted in this thread's time.
        Scenes.sink = Split.work(5000000, 1);
    }
}
