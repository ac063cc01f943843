import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.ThreadFactory;
import java.util.function.LongUnaryOperator;

/** Classes that differ only in name are loaded and unloaded, and so take each other's places. */
class Unloading implements Scenes.Scene {
    public static class PluginA implements LongUnaryOperator {
        public long applyAsLong(long value) {
            for (long i = 0; i < 3000; i++) value = value * 6364136223846793005L + i;
            return value;
        }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator load(String letter) throws Exception {
            String folder = System.getProperty("java.class.path");
            byte[] bytes = Files.readAllBytes(Paths.get(folder, "Unloading$PluginA.class"));
            String text = new String(bytes, StandardCharsets.ISO_8859_1);
            bytes = text.replace("PluginA", "Plugin" + letter).getBytes(StandardCharsets.ISO_8859_1);
            Class<?> plugin = defineClass(null, bytes, 0, bytes.length);
            return (LongUnaryOperator) plugin.getDeclaredConstructor().newInstance();
        }
    }

    static void useX() throws Exception {
        LongUnaryOperator plugin = new Loader().load("X");
        for (int i = 0; i < 3000; i++) Scenes.sink = plugin.applyAsLong(i);
    }

    static void useY() throws Exception {
        LongUnaryOperator plugin = new Loader().load("Y");
        for (int i = 0; i < 3000; i++) Scenes.sink = plugin.applyAsLong(i);
    }

    boolean hasBegun;

    public void round() throws Exception {
        useX();
        // The first round loads libraries, and samples that wait for those still need the class.
        if (!hasBegun) Thread.sleep(500);
        hasBegun = true;
        System.gc();
        useY();
        System.gc();
    }
}

/** A virtual thread that yields from deep down, so that most of its frames stay on the heap. */
class Virtual implements Scenes.Scene {
    static class Task implements Runnable {
        static long bottomApart(long value) {
            for (int i = 0; i < 10; i++) {
                Thread.yield();
                value = Split.work(500000, value);
            }
            return value;
        }

        static long descendApart(int depth) {
            return depth == 1 ? bottomApart(depth) : descendApart(depth - 1) + 1;
        }

        static long beginSlowly() {
            return descendApart(200);
        }

        public void run() {
            Scenes.sink = beginSlowly();
        }
    }

    static ThreadFactory factory() throws Exception {
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return (ThreadFactory)
                Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    }

    public void round() throws Exception {
        Thread thread = factory().newThread(new Task());
        thread.start();
        thread.join();
        // The rounds are counted in this thread's time.
        Scenes.sink = Split.work(5000000, 1);
    }
}

/**
 * Virtual threads of two kinds that change carriers, with nothing but compiled frames. The JVM
 * thaws those by a plain copy. One kind passes arguments on the stack.
 */
class Resumed implements Scenes.Scene {
    static void yieldApart() {
        Thread.yield();
    }

    static long workApart(long value) {
        return Split.work(20000, value);
    }

    static long narrowApart(int depth) {
        if (depth > 1) {
            return narrowApart(depth - 1) + 1;
        }
        long value = 0;
        for (int i = 0; i < 5; i++) {
            yieldApart();
            value = workApart(value);
        }
        return value;
    }

    static long wideApart(int depth, long a, long b, long c, long d, long e, long f, long g, long h,
            long j, long k, long l, long m, long n, long o, long p, long q) {
        if (depth > 1) {
            return wideApart(depth - 1, b, c, d, e, f, g, h, j, k, l, m, n, o, p, q, a) + 1;
        }
        long value = 0;
        for (int i = 0; i < 5; i++) {
            yieldApart();
            value = workApart(value);
        }
        return value;
    }

    static class Narrow implements Runnable {
        public void run() {
            Scenes.sink = narrowApart(150);
        }
    }

    static class Wide implements Runnable {
        public void run() {
            Scenes.sink = wideApart(50, 0, 1, 0, 0, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0);
        }
    }

    public void round() throws Exception {
        ThreadFactory factory = Virtual.factory();
        Thread[] threads = new Thread[32];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = factory.newThread(i % 2 == 0 ? new Narrow() : new Wide());
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        Scenes.sink = Split.work(5000000, 1);
    }
}

/** usage: Sleepers. Its threads have gone to sleep by the time that it prints a line. */
class Sleepers extends Thread {
    Sleepers(String name) {
        super(name);
        setDaemon(true);
    }

    static void nap() throws InterruptedException {
        Thread.sleep(3600000);
    }

    @Override
    public void run() {
        try {
            nap();
        } catch (InterruptedException problem) {
            problem.printStackTrace();
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (String name : new String[] {"http-nio-8080-exec-1", "http-nio-8080-exec-2",
                "a-worker-in-Z\u00fcrich", "a-worker-in-\u6771\u4eac"}) {
            Thread sleeper = new Sleepers(name);
            sleeper.start();
            while (sleeper.getState() != State.TIMED_WAITING) Thread.sleep(1);
        }
        System.out.println("ready");
        System.in.read();
    }
}
