/* Built many times over, as a program or a library, with -DNAME=... to tell the builds apart. */
#include <unistd.h>

#include "work.h"

#ifndef NAME
#define NAME unnamed
#endif
/* Different frames make one build's unwind rules wrong for another, in code of the same size. */
#ifndef FRAME_SIZE
#define FRAME_SIZE 256
#endif

FRAME static void NAME(double milliseconds)
{
    volatile char frame[FRAME_SIZE];
    frame[0] = 0;
    REPEAT_FOR(milliseconds)
        SPIN(50000);
    frame[1] = frame[0];
}

FRAME void enter(double milliseconds)
{
    NAME(milliseconds);
}

/* Usage: PROGRAM MILLISECONDS [NEXT-PROGRAM ARGUMENT...] */
FRAME int main(int argc, char **argv)
{
    enter(strtod(argv[1], NULL));
    return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
