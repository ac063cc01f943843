/**
 * Runs scenes whose true stacks are known, each in a thread called after it.
 *
 * <p>usage: Scenes MILLISECONDS SCENE... It prints a line, waits for one, and gives each scene so
 * much CPU time. Then it prints another, and waits again.
 *
 * <p>In every scene, a call is on a line that has the callee's name. The tests keep methods
 * called *Apart from being inlined, and those called *Slowly from being compiled.
 */
public class Scenes {
    static volatile long sink;

    static native long threadTime();

    /** One round takes a few milliseconds at most. */
    interface Scene {
        void round() throws Throwable;
    }

    static class Player extends Thread {
        final Scene scene;
        final long nanoseconds;

        Player(String name, long nanoseconds) throws Exception {
            super("the-thread-that-plays-" + name);
            this.scene = (Scene) Class.forName(name).getDeclaredConstructor().newInstance();
            this.nanoseconds = nanoseconds;
        }

        @Override
        public void run() {
            try {
                while (threadTime() < nanoseconds) {
                    scene.round();
                }
            } catch (Throwable problem) {
                problem.printStackTrace();
                System.exit(1);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.loadLibrary("scenes");
        System.out.println("ready");
        System.in.read();
        for (int i = 1; i < arguments.length; i++) {
            Player player = new Player(arguments[i], Long.parseLong(arguments[0]) * 1000000);
            player.start();
            player.join();
        }
        System.out.println("done");
        System.in.read();
    }
}
