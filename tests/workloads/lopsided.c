/* Spends its time in two known places until it is killed, or for the milliseconds given. */
#include "work.h"

FRAME static void heavy_leaf(void)
{
    SPIN(3000000); /* the hot line */
}

FRAME static void light_leaf(void)
{
    SPIN(600000);
}

FRAME static void outer(void)
{
    heavy_leaf();
    light_leaf();
}

int main(int argc, char **argv)
{
    puts("lopsided has started");
    fflush(stdout);
    REPEAT_FOR(argc > 1 ? strtod(argv[1], NULL) : 1e5)
        outer();
    return argc > 2 ? atoi(argv[2]) : 0;
}
