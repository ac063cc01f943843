#include "calls.h"

#include <alloca.h>
#include <pthread.h>

void goMiddle(int depth);
void goNothing(void);
void goCrossing(void);

/* Pushes Go's slot away from its usual place next to the thread pointer. */
static __thread volatile long counter __attribute__((aligned(64)));

__attribute__((noinline)) void c_leaf(void)
{
    for (int i = 0; i < 1 << 19; i++)
        counter++;
}

/* alloca makes this one frame depend on the frame pointer, which Go saves and then reuses. */
__attribute__((noinline)) void c_inner(int depth)
{
    volatile char *scratch = alloca(100 + depth);
    scratch[0] = 0;
    goMiddle(depth);
    counter++;
}

__attribute__((noinline)) void c_outer(int depth)
{
    c_inner(depth);
    counter++; /* so that the call is not a jump */
}

void c_nothing(void)
{
}

void c_cross(void)
{
    goCrossing();
    counter++;
}

void c_call_back_often(void)
{
    for (int i = 0; i < 5000; i++)
        goNothing();
}

static void *c_thread(void *unused)
{
    for (int i = 0; i < 4; i++)
        c_outer(0);
    return unused;
}

void c_run_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, c_thread, NULL) == 0)
        pthread_join(thread, NULL);
}
