/*
 * Runs code that hostile input can send into a loop or a crash, and survives both.
 *
 * The code is abandoned wherever it happens to be, so it must hold no lock and own no memory.
 * A fence is raised on one thread, and lowered there before another thread may use it.
 */
#pragma once

#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>

/* All zeroes is a lowered fence. */
struct fence {
    bool is_raised;
    bool has_timer;
    timer_t timer;
    void *signal_stack;
    stack_t earlier_signal_stack;
    sigset_t earlier_mask;
    sigjmp_buf escape;
    volatile sig_atomic_t ticks;
};

/* Raises the fence if need be. False if the code crashed, or ran for about 0.1 s of CPU time. */
bool fence_run(struct fence *fence, void (*code)(void *argument), void *argument);
void fence_lower(struct fence *fence);
