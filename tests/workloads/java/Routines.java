/**
 * Bytecodes for which the interpreter calls the JVM without saving its place, each after a call
 * that does save it. Prints a line, waits for one, works, and prints another.
 */
public class Routines {
    static double kept;

    static void pass() {}

    static void once(double large) {
        pass();
        kept = large % 1.5; // the only remainder
        pass();
    }

    static void twice(double large) {
        pass();
        kept = large % 1.5;
        pass();
        kept = large % 2.5;
    }

    public static void main(String[] arguments) throws java.io.IOException {
        System.out.println();
        System.in.read();
        for (long end = System.nanoTime() + 500_000_000; System.nanoTime() < end;) {
            for (int i = 0; i < 1000; i++) {
                once(1e300);
                twice(1e300);
            }
        }
        System.out.println();
        while (System.in.read() >= 0)
            continue;
    }
}
