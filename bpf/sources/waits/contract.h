/* The part of the contract that concerns threads that are off their CPU. */
#pragma once

#include "types.h"

#define KNOWN_SYSTEM_CALLS 512
#define OBJECT_NAME_SIZE 256

/* What a system call's first argument is. */
enum wait_subject {
    SUBJECT_NONE,
    SUBJECT_DESCRIPTOR,
    SUBJECT_SENDFILE, /* one of two descriptors; the other is the second argument */
    SUBJECT_SPLICE,   /* the same, with the third */
    SUBJECT_EPOLL,
    SUBJECT_POLL,
    SUBJECT_SELECT,
    SUBJECT_FUTEX,
    SUBJECT_MAPPING, /* whose size is the second */
    SUBJECT_PATH,
    SUBJECT_DIRECTORY, /* from which the path in its second argument starts */
};

struct waits_settings {
    __u32 per_window;                  /* waits to unwind on each CPU */
    __u8 subjects[KNOWN_SYSTEM_CALLS]; /* by call */
};

/* How many waits a CPU may still unwind. */
struct wait_budget {
    __u64 threshold; /* nanoseconds */
    __u64 window_start;
    __u64 spent;
    __u64 saved;
};

enum object_kind {
    OBJECT_NONE,
    OBJECT_FUTEX,
    OBJECT_PATH,     /* `text` has its parts, innermost first, each with a NUL */
    OBJECT_CUT_PATH, /* the same, without the outermost */
    OBJECT_NAMELESS, /* a file in no directory; `text` is what the kernel calls it */
    OBJECT_SOCKET,   /* `text` has its address, as the kernel does */
};

/* What a thread waited on. Only `text_size` bytes of the text are sent. */
struct wait_object {
    __u64 address; /* of a futex */
    __u16 text_size;
    __u16 file_mode;
    __u16 family;
    __u16 port;
    __u8 kind;
    __u8 socket_type;
    __u8 is_peer;             /* the address is the other end's */
    __u8 is_by_name;          /* the file was not open: the call gave its path */
    __u8 needs_network_waker; /* it is one of several, and right only if a socket ended the wait */
    __u8 padding[3];
    __u8 text[2 * OBJECT_NAME_SIZE];
};

struct waits_scratch {
    __u32 is_pending; /* a wait's sample lacks only its object and its user stack */
    __u32 has_user_stack;
    struct wait_budget budget;
    struct wait_object object;
    __u64 mount; /* how far the walk up a path has got */
    __u64 entry;
};

/* A part of a wait is passed over, sampled at its true length, or else stands for this many ns. */
#define PASSED_OVER 0
#define TRUE_LENGTH 1

enum thread_state {
    THREAD_RUNNING,
    THREAD_RUNNABLE,
    THREAD_SLEEPING,
    THREAD_UNINTERRUPTIBLE,
};

/* A target thread, by the address of its task_struct. */
struct tracked_thread {
    __u64 began;       /* its wait, or its turn on a CPU */
    __u64 since;       /* the wait is accounted for up to here */
    __u64 woken;       /* 0 while it sleeps */
    __u64 woken_early; /* the last time that it was woken while still on a CPU */
    __u64 run_time;    /* in all, not counting this turn */
    __u64 reported_at;
    __u64 reported_run_time;
    __s64 short_time; /* in all; see totals_record */
    __s64 reported_short_time;
    __u32 pid;
    __u32 tid;
    __u32 turns;        /* on a CPU so far */
    __u32 phase;        /* see choose_wait */
    __u32 sleep_weight; /* chosen when it is woken */
    __u8 state;         /* in which it was switched out */
    __u8 is_counted;    /* it last ran on a chosen CPU */
    __u8 has_waker;     /* a sample of the wakers' has been sent for this wait */
    __u8 was_swept;     /* user space has had this wait's stack */
};

/* A timed call that goes on after its thread was stopped is restart_syscall, whatever it was. */
#define RESTARTED_FUTEX (-2)
#define RESTARTED_POLL (-3)
#define RESTARTED_SLEEP (-4)

/* What a sample stands for. Its time is when the wait, or this part of it, ended. */
struct waits_details {
    __u64 began;
    __u64 since;
    __u64 woken; /* 0 if it still sleeps */
    __u32 sleep_weight;
    __u32 runnable_weight;
    __s32 system_call;
    __u8 state;
    __u8 is_for_io;
    __u8 has_waker;
    __u8 padding;
};
