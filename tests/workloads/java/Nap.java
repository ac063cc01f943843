/** Sleeps, and ends in the ordinary way, which wakes the JVM's own threads. */
public class Nap {
    public static void main(String[] arguments) throws InterruptedException {
        Thread.sleep(1500);
    }
}
