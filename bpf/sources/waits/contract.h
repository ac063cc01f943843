/* The part of the contract that concerns threads that are off their CPU. */
#pragma once

#include "types.h"

struct waits_settings {
    __u32 per_window; /* waits to unwind on each CPU */
};

/* How many waits a CPU may still unwind. */
struct wait_budget {
    __u64 threshold; /* nanoseconds */
    __u64 window_start;
    __u64 spent;
};

struct waits_scratch {
    __u32 is_pending; /* a wait's sample lacks only its user stack */
    __u32 has_user_stack;
    struct wait_budget budget;
};

enum thread_state {
    THREAD_RUNNING,
    THREAD_RUNNABLE,
    THREAD_SLEEPING,
    THREAD_UNINTERRUPTIBLE,
};

/* A target thread, by the address of its task_struct. */
struct tracked_thread {
    __u64 began;    /* its wait, or its turn on a CPU */
    __u64 since;    /* the wait is accounted for up to here */
    __u64 woken;    /* 0 while it sleeps */
    __u64 run_time; /* in all, not counting this turn */
    __u64 reported_at;
    __u64 reported_run_time;
    __s64 short_time; /* in all; see totals_record */
    __s64 reported_short_time;
    __u32 pid;
    __u32 tid;
    __u32 turns;     /* on a CPU so far */
    __u32 phase;     /* see choose_wait */
    __u8 state;      /* in which it was switched out */
    __u8 is_counted; /* it last ran on a chosen CPU */
    __u8 padding[6];
};

/* A timed call that goes on after its thread was stopped is restart_syscall, whatever it was. */
#define RESTARTED_FUTEX (-2)
#define RESTARTED_POLL (-3)
#define RESTARTED_SLEEP (-4)

/* What a sample stands for. Its time is when the wait, or this part of it, ended. */
struct waits_details {
    __u64 weight; /* nanoseconds */
    __u64 began;
    __u64 since;
    __u64 woken;
    __s32 system_call;
    __u16 file_mode; /* of the file that the call's first argument would name, or 0 */
    __u8 state;
    __u8 is_for_io;
};
