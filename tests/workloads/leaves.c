/* Frames whose return address is, on arm64, only in a register. */
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "work.h"

static volatile sig_atomic_t is_in_leaf;
static volatile sig_atomic_t was_interrupted;
static double handler_milliseconds;

FRAME static void frameless(void)
{
    SPIN(300000);
}

/* plain, frameless */
FRAME static void plain(double milliseconds)
{
    REPEAT_FOR(milliseconds)
        frameless();
}

FRAME static void handler(int number)
{
    (void)number;
    if (!is_in_leaf || was_interrupted)
        return;
    BURN(handler_milliseconds);
    was_interrupted = 1;
}

FRAME static void waits_for_signal(void)
{
    for (is_in_leaf = 1; !was_interrupted;) {
    }
}

/* interrupted, waits_for_signal, the trampoline, handler */
FRAME static void interrupted(double milliseconds)
{
    handler_milliseconds = milliseconds;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50000}, {0, 50000}}, NULL);
    waits_for_signal();
}

/*
 * through_plt, and then either the PLT's stub or getpagesize. An emulator seldom stops after a
 * direct call, and without -pie a pointer to a library's function points to its stub.
 */
FRAME static void through_plt(double milliseconds)
{
    int (*volatile function)(void) = getpagesize;
    REPEAT_FOR(milliseconds)
        for (int i = 0; i < 1000; i++)
            function();
}

/* Under LD_BIND_NOT=1: binding, the PLT or the dynamic linker's resolver, and what
 * that calls */
FRAME static void binding(double milliseconds)
{
    REPEAT_FOR(milliseconds)
        for (int i = 0; i < 100; i++)
            srand48(i);
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"plain", plain},
        {"interrupted", interrupted},
        {"through_plt", through_plt},
        {"binding", binding},
        {0},
    };
    return play_scene(scenes, argc, argv);
}
