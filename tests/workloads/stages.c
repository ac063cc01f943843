/*
 * A fixed amount of work, so that runs can be compared. usage: stages ROUNDS [EXTRA]
 * EXTRA adds a caller that does that many percent more work, all in functions that others call too.
 */
#include "work.h"

enum {
    PERCENT = 2500 /* of a round */
};

/* Each step waits for the last, so its speed depends little on what else the core is running. */
#define CHAIN(steps)                                            \
    for (unsigned long step = 0, x = 3; step < (steps); step++) \
    __asm__ volatile("" : "=r"(x) : "0"(x * x))

FRAME static void hash(unsigned long amount)
{
    CHAIN(amount);
}

FRAME static void copy(unsigned long amount)
{
    CHAIN(amount);
}

FRAME static void parse(void)
{
    hash(40L * PERCENT);
    copy(20L * PERCENT);
}

FRAME static void render(void)
{
    hash(10L * PERCENT);
    copy(30L * PERCENT);
}

FRAME static void audit(long percent)
{
    hash(percent * PERCENT / 2);
    copy(percent * PERCENT / 2);
}

int main(int argc, char **argv)
{
    long extra = argc > 2 ? atol(argv[2]) : 0;
    for (long left = argc > 1 ? atol(argv[1]) : 0; left > 0; left--) {
        parse();
        render();
        if (extra)
            audit(extra);
    }
    return 0;
}
