import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.security.MessageDigest;
import java.util.function.LongUnaryOperator;
import java.util.zip.CRC32;

/** Routines that the JVM writes in machine code. */
class Intrinsics implements Scenes.Scene {
    final byte[] bytes = new byte[4096];
    final Object[] objects = new Object[512];
    final CRC32 checksum = new CRC32();
    final MessageDigest digest = MessageDigest.getInstance("SHA-256");
    final MessageDigest longDigest = MessageDigest.getInstance("SHA-512");

    Intrinsics() throws Exception {}

    void copyApart() {
        for (int i = 0; i < 8; i++) System.arraycopy(bytes, i, bytes, 2048, 2000);
        System.arraycopy(objects, 0, objects, 256, 256);
    }

    static double calculateApart(double value) {
        return Math.pow(value, 1.7) + Math.sin(value) + Math.log(value) + Math.exp(-value);
    }

    void hashApart() {
        checksum.update(bytes, 0, 2048);
        digest.update(bytes, 0, 128);
        longDigest.update(bytes, 0, 128);
    }

    public void round() {
        for (int i = 1; i < 1000; i++) {
            copyApart();
            Scenes.sink += (long) calculateApart(i);
            hashApart();
        }
    }
}

class Exceptions implements Scenes.Scene {
    static final RuntimeException PROBLEM = new RuntimeException();

    static int throwApart(int value) {
        if (value % 4 != 0) throw PROBLEM;
        return value;
    }

    static int passApart(int value) {
        return throwApart(value) + 1;
    }

    static int catchApart(int value) {
        try {
            return passApart(value);
        } catch (RuntimeException problem) {
            return 0;
        }
    }

    public void round() {
        for (int i = 0; i < 1000; i++) Scenes.sink += catchApart(i);
    }
}

/** Keeps the collector and its barriers busy. */
class Garbage implements Scenes.Scene {
    final Object[][] kept = new Object[1 << 16][];
    int next;

    Object[] allocateApart(Object neighbour) {
        return new Object[] {new long[next % 32], neighbour, null};
    }

    void linkApart() {
        next = (next * 5 + 1) % kept.length;
        Object[] old = kept[(next * 31) % kept.length];
        kept[next] = allocateApart(old == null ? null : old[0]);
    }

    public void round() {
        for (int i = 0; i < 10000; i++) linkApart();
    }
}

class Lambdas implements Scenes.Scene {
    final MethodHandle handle = find(Lambdas.class, "handled");

    Lambdas() throws Exception {}

    static MethodHandle find(Class<?> owner, String name) throws Exception {
        return MethodHandles.lookup()
                .findStatic(owner, name, MethodType.methodType(long.class, long.class));
    }

    static long handled(long value) {
        return Split.work(50, value);
    }

    static long applyApart(LongUnaryOperator operator, long value) {
        return operator.applyAsLong(value);
    }

    public void round() throws Throwable {
        long value = Scenes.sink;
        for (int i = 0; i < 2000; i++) {
            value = applyApart(given -> Split.work(50, given), value);
            value = (long) handle.invokeExact(value);
        }
        Scenes.sink = value;
    }
}

/** Its code is thrown away again and again, while it has frames on the stack. */
class Deoptimized implements Scenes.Scene {
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(long.class, 0L));
    static final MethodHandle CURRENT = SITE.dynamicInvoker();
    static long calls;

    static long invalidateApart(long value) {
        if (++calls % 20000 != 0) return value;
        SITE.setTarget(MethodHandles.constant(long.class, value));
        return Split.work(3000000, value);
    }

    static long dependApart(long value) throws Throwable {
        value += (long) CURRENT.invokeExact();
        return invalidateApart(value) + 1;
    }

    public void round() throws Throwable {
        for (int i = 0; i < 5000; i++) Scenes.sink = dependApart(i);
    }
}

/** Java calls C, which calls Java. */
class Native implements Scenes.Scene {
    static native long cross(long value);

    static long back(long value) {
        return Split.work(200, value);
    }

    public void round() {
        for (int i = 0; i < 2000; i++) Scenes.sink = cross(Scenes.sink);
    }
}
