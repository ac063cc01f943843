/** Three quarters of the time under one caller, and a quarter under another. */
class Split implements Scenes.Scene {
    static long work(long count, long value) {
        for (long i = 0; i < count; i++) value = value * 6364136223846793005L + i; // hot
        return value;
    }

    static long heavy(long count, long value) {
        return work(3 * count, value);
    }

    static long light(long count, long value) {
        return work(count, value);
    }

    public void round() {
        // Of random lengths, so that no rhythm of the sampler's fits them.
        long count = 50000 + (Scenes.sink >>> 40) % 100000;
        Scenes.sink = heavy(count, Scenes.sink);
        Scenes.sink = light(count, Scenes.sink);
    }
}

/** Small methods that the compilers inline into each other. */
class Inlined implements Scenes.Scene {
    static long inner(long value) {
        while ((value & 0xff0) != 0) value = value * 6364136223846793005L + 1;
        return value;
    }

    static long middle(long value) {
        return inner(value + 16);
    }

    static long outerApart(long value) {
        return middle(value + 32);
    }

    public void round() {
        for (int i = 0; i < 2000; i++) Scenes.sink = outerApart(Scenes.sink + i);
    }
}

class Deep implements Scenes.Scene {
    /** Were it inlined, a sample on the way down could count for it, as the next safepoint's. */
    static long bottomApart() {
        return Split.work(200000, 1);
    }

    static long descend(int depth) {
        if (depth == 1) return bottomApart();
        return descend(depth - 1) + 1;
    }

    public void round() {
        Scenes.sink = descend(700);
    }
}

/** Next to all of its time goes on calling: prologues, epilogues, dispatch stubs and adapters. */
class Calls implements Scenes.Scene {
    interface Counter {
        int countApart(int value);
    }

    abstract static class Shape implements Counter {
        abstract int measureApart(int value);
    }

    static class Dot extends Shape {
        public int countApart(int value) {
            return value + 1;
        }

        int measureApart(int value) {
            return value ^ 5;
        }
    }

    static class Line extends Shape {
        public int countApart(int value) {
            return addApart(value) + 2;
        }

        int measureApart(int value) {
            return value * 3;
        }
    }

    static class Square extends Shape {
        public int countApart(int value) {
            return value - 3;
        }

        int measureApart(int value) {
            return addApart(value) * 7;
        }
    }

    final Shape[] shapes = {new Dot(), new Line(), new Square()};
    final Counter[] counters = {new Square(), new Dot(), new Line()};

    static int addApart(int value) {
        return value + 9;
    }

    int dispatchApart(int value) {
        for (int i = 0; i < 3; i++) {
            value = shapes[i].measureApart(value);
            value = counters[i].countApart(value);
        }
        return value;
    }

    public void round() {
        int value = 0;
        for (int i = 0; i < 5000; i++) value = dispatchApart(value);
        Scenes.sink = value;
    }
}

/** Interpreted and compiled methods call each other, with arguments on the stack. */
class Mixed implements Scenes.Scene {
    static long lastSlowly(long value) {
        return value + 1;
    }

    static long thirdApart(long a, long b, long c, long d, long e, long f, long g, long h) {
        return lastSlowly(a + b + c + d + e + f + g + h) + 1;
    }

    static long secondSlowly(long a, long b, long c, long d, long e, long f, long g, long h) {
        long local = a + h;
        return thirdApart(local, b, c, d, e, f, g, h) + local;
    }

    static long firstApart(long value) {
        return secondSlowly(value, 1, 2, 3, 4, 5, 6, 7) + 1;
    }

    static long loopSlowly(long value) {
        for (int i = 0; i < 5000; i++) value = firstApart(value);
        return value;
    }

    public void round() {
        Scenes.sink = loopSlowly(Scenes.sink);
    }
}

/** For the benchmark: 32 frames, with the nine native ones that start a thread. */
class Steady implements Scenes.Scene {
    static long descendApart(int depth) {
        return depth == 1 ? Split.work(20000, depth) : descendApart(depth - 1) + 1;
    }

    public void round() {
        for (int i = 0; i < 100; i++) Scenes.sink = descendApart(21);
    }
}
