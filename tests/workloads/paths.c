/*
 * A new stack all the time: 24 calls of `zero` or `one` spell a number, and 8 more spell a check
 * of it, so a wrong frame shows. Usage: PROGRAM MILLISECONDS [BITS [THREADS]]
 */
#include <pthread.h>

#include "work.h"

static double milliseconds;
static unsigned long mask;

static void zero(unsigned long path, int left);
static void one(unsigned long path, int left);

#define FOLLOW(path, left)                                  \
    do {                                                    \
        if (left)                                           \
            ((path)&1 ? one : zero)((path) >> 1, (left)-1); \
        else                                                \
            SPIN(20000);                                    \
    } while (0)

FRAME static void zero(unsigned long path, int left)
{
    FOLLOW(path, left);
}

FRAME static void one(unsigned long path, int left)
{
    FOLLOW(path, left);
}

FRAME static void *wander(void *first)
{
    unsigned long count = (unsigned long)first;
    REPEAT_FOR(milliseconds) {
        for (int i = 0; i < 100; i++) {
            unsigned long number = count++ & mask;
            FOLLOW(number | number % 251 << 24, 32);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    milliseconds = strtod(argv[1], NULL);
    mask = (1UL << (argc > 2 ? strtol(argv[2], NULL, 10) : 24)) - 1;
    long count = argc > 3 ? strtol(argv[3], NULL, 10) : 2;
    pthread_t *threads = calloc(count, sizeof(*threads));
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, wander, (void *)(i << 23));
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return 0;
}
