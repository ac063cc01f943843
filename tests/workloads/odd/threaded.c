/* Every way out of `interpret` is a computed jump, so its code does not show its frame's size. */
#include "../work.h"

FRAME static void leaf(void)
{
    SPIN(300000);
}

FRAME static void interpret(const unsigned char *program)
{
    static void *const operations[] = {&&work, &&count, &&stop};
    volatile unsigned long counters[16] = {0};
    goto *operations[*program++];
work:
    leaf();
    goto *operations[*program++];
count:
    counters[counters[0] % 16]++;
    goto *operations[*program++];
stop:
    return;
}

FRAME static void threaded(double milliseconds)
{
    REPEAT_FOR(milliseconds)
        interpret((const unsigned char[]){0, 1, 0, 2});
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"threaded", threaded}, {0}};
    return play_scene(scenes, argc, argv);
}
