/** Spends its time in outerLoop > innerLoop, and says "ready" once both are compiled. */
public class Hot {
    static volatile long sink;

    static long innerLoop(long value, int rounds) {
        for (int index = 0; index < rounds; index++)
            value = value * value + index;
        return value;
    }

    static void outerLoop(int rounds) {
        for (int round = 0; round < 4; round++)
            sink += innerLoop(round, rounds);
    }

    public static void main(String[] arguments) {
        for (long round = 0;; round++) {
            outerLoop(round < 100000 ? 10 : 100000);
            if (round == 100200)
                System.out.println("ready");
        }
    }
}
