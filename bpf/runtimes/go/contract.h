/* The part of the contract that concerns Go's runtime. */
#pragma once

#include "bpf/runtimes/go/abi.h"

/* A goroutine's further labels are left out, and longer keys and values are cut. */
#define GO_MAX_LABELS 16
#define GO_MAX_LABEL_KEY 64
#define GO_MAX_LABEL_VALUE 128

/* Enough to find GO_MAX_LABELS in a map of that size or any larger, however they hash. */
#define GO_MAX_BUCKETS 16
#define GO_MAX_CHAINED_BUCKETS 2

/*
 * Until user space has read a binary, BPF reads labels from each place where a release has them, in
 * both forms. It sends each guess as memory at an address that no process has.
 */
#define GO_FIRST_LABELS_GUESS 336
#define GO_LAST_LABELS_GUESS 376
#define GO_GUESSED_LABELS(offset, format) \
    (1ULL << 63 | (__u64)(offset) << 32 | (__u64)(format) << 16)

/* Where a binary's runtime keeps things. The layout is all zeroes if that is not known. */
struct go_binary {
    __s64 tls_offset;
    __u64 tls_offset_address; /* an ELF address */
    struct go_layout layout;
};

/* The same once the binary is loaded. All zeroes in a process that has no Go. */
struct go_process {
    __s64 tls_offset;         /* of the current g, from the thread pointer... */
    __u64 tls_offset_address; /* ...unless this is set, and the offset is stored here */
    struct go_layout layout;
};

/*
 * Where a thread's other stacks go on. BPF fills it in at the first switch or at a miss, so the
 * general walker needs no more than the stacks themselves. All zeroes at the leaf.
 */
struct go_position {
    __u32 is_known;
    __u32 is_in_scheduler; /* the goroutine, if any, is not the one that came to this stack */
    __u64 system_sp;       /* where the system stack was left for the innermost call into Go */
    __u64 stack_low;       /* the rest are the goroutine's, and 0 if the thread has none */
    __u64 stack_high;
    __u64 saved_sp;
    __u64 saved_pc;
    __u64 saved_link;
};

/* What BPF keeps to itself during one sample. */
struct go_scratch {
    struct go_process process;
    __u64 has_searched;
    __u64 g0; /* 0 if the thread is not Go's */
    __u64 goroutine;
    __u64 label_count;
    __u64 label_bytes;
};
