/* Shared by the workloads: work that lasts a given CPU time, in frames that stay as written. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline double thread_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline double wall_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* A macro, so that the time is the enclosing function's own. */
#define SPIN(rounds)                                \
    for (long round = 0; round < (rounds); round++) \
    __asm__ volatile("" ::"r"(round * round) : "memory")

#define REPEAT_FOR(milliseconds) \
    for (double end = thread_milliseconds() + (milliseconds); thread_milliseconds() < end;)

#define BURN(milliseconds)   \
    REPEAT_FOR(milliseconds) \
    SPIN(300000)

struct scene {
    const char *name;
    void (*play)(double milliseconds);
};

/* Usage: PROGRAM SCENE MILLISECONDS. Inlined, so that main is each scene's caller. */
static inline __attribute__((always_inline)) int play_scene(const struct scene *scenes, int argc,
                                                            char **argv)
{
    for (const struct scene *scene = scenes; argc > 2 && scene->name; scene++) {
        if (strcmp(scene->name, argv[1]) == 0) {
            scene->play(strtod(argv[2], NULL));
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENE MILLISECONDS\n", argv[0]);
    return 2;
}
