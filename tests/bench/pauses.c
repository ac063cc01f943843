/*
 * Usage: pauses MILLISECONDS
 * Reads the clock in a loop, 32 frames deep, and prints the median length in nanoseconds of the
 * pauses between readings: the time that one interrupt takes from a program.
 */
#include "../workloads/work.h"

enum {
    SHORTEST_PAUSE = 500,
    LONGEST_PAUSE = 200000,
    /* Under these are three frames of libc's and main; above, watch, clock_gettime and the vDSO. */
    DESCENTS = 25,
};

static long pauses_by_length[LONGEST_PAUSE];

static inline long nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

FRAME static long watch(long duration)
{
    long count = 0;
    for (long start = nanoseconds(), before = start; before - start < duration;) {
        long now = nanoseconds();
        if (now - before >= SHORTEST_PAUSE && now - before < LONGEST_PAUSE) {
            pauses_by_length[now - before]++;
            count++;
            now = nanoseconds();
        }
        before = now;
    }
    return count;
}

FRAME static long descend(int depth, long duration)
{
    return depth > 1 ? descend(depth - 1, duration) : watch(duration);
}

FRAME int main(int argc, char **argv)
{
    long left = descend(DESCENTS, (argc > 1 ? strtol(argv[1], NULL, 10) : 1000) * 1000000) / 2;
    long length = 0;
    while ((left -= pauses_by_length[length]) > 0)
        length++;
    printf("%ld\n", length);
    return 0;
}
