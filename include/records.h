/*
 * What the BPF programs are told, and the records that they send back.
 *
 * A sample may be preceded by attachments, which have the same `slot` and `time`.
 */
#pragma once

#include "generated.h"
#include "machine.h"
#include "seams.h"

#define MAX_KERNEL_FRAMES 127
#define MAX_USER_FRAMES 1024
#define MAX_USER_WORDS (MAX_USER_FRAMES * GENERATED_FRAME_WORDS)
#define MAX_STACK_COPY (256 * 1024)
#define COPY_PAGE_SIZE 4096
#define TASK_NAME_SIZE 16
#define MAX_FILTERS 8
#define MAX_ARGUMENT_BYTES 4096
#define REFUSED_PID_SLOTS 1024
#define MAX_PID (1 << 22)

enum id_filter {
    FILTER_NO_IDS,
    FILTER_PIDS,
    FILTER_TIDS,
};

/* Fixed before loading, so that the verifier drops what is not used. */
struct settings {
    __s64 clock_offset; /* of the profiler's time namespace */
    __u64 code_address_mask;
    __u64 cgroups[MAX_FILTERS];
    __u64 names[MAX_FILTERS][TASK_NAME_SIZE / 8];
    __u32 users[MAX_FILTERS];
    __u32 user_count;
    __u32 has_refusals; /* user space chooses among processes, by --match */
    __u32 cgroup_count;
    __u32 name_count;
    __u32 pid_namespace; /* its inode, or 0 for the machine's own */
    __u32 namespace_device;
    __u32 has_typed_task; /* see bpf/core/current_task.h */
    __u32 id_filter;
    __u32 follows_children;
    __u32 wants_user_stack;
    __u32 wants_kernel_stack;
    __u32 cache_mask;
    __u32 sent_mask;
    __u32 ring_size;
    __u32 page_size;
    __u32 wants_idle;
    __u32 has_probe_links; /* see capture/kernel/uprobes.h */
    __u32 runtimes;        /* a bit for each that is loaded */
    __u32 generation;      /* counts the loads; only the current one's programs act */
    /* Samples in progress can overlap, so each trigger has a slot of its own on each CPU. */
    __u32 slots_per_cpu;
    __u32 slot_of_trigger[TRIGGER_COUNT];
    __u32 iterator_slot; /* the last: for a program that user space runs over all tasks */
    struct trigger_settings triggers;
};

#ifdef __bpf__
extern const volatile struct settings settings;
#endif

/* Whole cache lines for each slot. */
struct counters {
    __u64 taken;
    __u64 lost;          /* no room in the ring */
    __u64 run_time;      /* nanoseconds */
    __u64 untracked;     /* times that a trigger had no room to follow a thread */
    __u64 is_left_out;   /* set by user space, for a CPU that is not a target */
    __u64 lost_totals;   /* reports of a thread's time that found no room in the ring */
    __u64 claims;        /* on the slot, by programs that can preempt each other */
    __u64 emulated_hits; /* of probes */
    __u64 stepped_hits;
    __u64 unfollowed_blocks; /* sampled allocations whose block or end was missed */
    __u64 lost_cpu_changes;  /* in the first slot: notices of hotplug that found no room */
    __u64 skipped_ticks;
    __u64 tick_period; /* from user space, which keeps changing it */
    __u64 last_tick_at;
    __u64 last_tick_turn; /* tells one thread's turn on the CPU, at one period, from any other */
    __u64 padding[1];
};

enum record_type {
    RECORD_SAMPLE,
    RECORD_MISS,
    RECORD_MEMORY,
    RECORD_LABELS,
    RECORD_CHAIN,     /* a chain_summary follows */
    RECORD_DETAILS,   /* what a trigger says of one sample, beyond its trigger_details */
    RECORD_OF_SOURCE, /* whatever else a trigger tells its source */
    RECORD_CPUS_CHANGED,
    RECORD_ARGUMENTS,
};

struct record_header {
    __u32 type;
    __u32 slot;
    __u64 time; /* CLOCK_MONOTONIC */
};

enum walk_outcome {
    WALK_GOES_ON,
    WALK_NO_USER_STACK, /* a kernel thread, or a process in exec or exit */
    WALK_WHOLE,
    WALK_MISSED, /* the miss and the memory are attached, if there was room */
    WALK_TOO_DEEP,
    WALK_NO_FRAME_POINTER,
    WALK_32_BIT,
    WALK_TOO_LATE, /* the thread had moved on from its wait */
    WALK_IN_SIGNAL_WINDOW,
    WALK_SWITCHED,
    WALK_IN_RETURN_PROBE,
};

/*
 * Frames follow only the first time that a stack's ID is sent, or if it has none: the kernel's,
 * then the user's, leaf first. A user frame is already the address to look up, or else it is a
 * generated_frame. The counts are of words.
 */
struct sample_record {
    struct record_header header;
    __u32 pid; /* in the profiler's namespace */
    __u32 tid;
    __u32 user;       /* the effective one */
    __u32 code_pages; /* executable and not writable, in the whole process; 0 if not known */
    __u64 cgroup;
    __u64 process_name[TASK_NAME_SIZE / 8];
    __u64 thread_name[TASK_NAME_SIZE / 8];
    __u64 kernel_stack;
    __u64 user_stack;
    __u64 space_version; /* the tables that the user frames were found with */
    union trigger_details details;
    __u16 kernel_frame_count;
    __u16 user_frame_count;
    __u8 outcome;
    __u8 trigger;
    __u8 is_kernel_leaf_exact; /* it was interrupted, and did not make a call */
    __u8 padding;
};

/* The first `size` bytes of a new process's arguments follow. */
struct arguments_record {
    struct record_header header;
    __u32 pid;
    __u32 size;
};

/* The frame that a walk has reached. */
struct walk_position {
    __u64 address; /* the PC if `is_exact`, or else the return address minus 1 */
    __u32 is_exact;
    __u32 known; /* a bit for each register */
    __u64 registers[REGISTER_COUNT];
    struct runtime_positions runtimes;
};

#define MAX_PROBED_RETURNS 16

/* A return probe puts a trampoline's address in place of the caller's. These are the innermost. */
struct probed_returns {
    __u64 trampoline; /* 0 if there are none */
    struct {
        __u64 sp; /* the caller's; 0 ends the list */
        __u64 address;
    } callers[MAX_PROBED_RETURNS];
};

static inline __attribute__((always_inline)) int
is_probed_return(const struct probed_returns *returns, const struct walk_position *position)
{
    return returns->trampoline && position->address + 1 == returns->trampoline;
}

/* After a tail call from one probed function to another, the first entry is the trampoline too. */
static inline __attribute__((always_inline)) void
restore_probed_return(const struct probed_returns *returns, struct walk_position *position)
{
    for (int i = 0; i < MAX_PROBED_RETURNS && returns->callers[i].sp; i++) {
        if (returns->callers[i].sp == position->registers[REGISTER_SP] &&
            returns->callers[i].address != returns->trampoline) {
            position->address = (returns->callers[i].address & CODE_ADDRESS_MASK) - 1;
            return;
        }
    }
}

/* What a probe's breakpoint near the PC leaves open. */
enum probe_doubt {
    PROBE_MAY_HAVE_TRAPPED = 1 << 0, /* in the byte before it */
    PROBE_MAY_HAVE_PUSHED = 1 << 1,  /* for the instruction at it */
};

/* Where the general walker takes over. That frame is not among the sample's. */
struct miss_record {
    struct record_header header;
    __u64 start_time;
    __u64 exec_count;
    __u64 thread_pointer;
    __u64 first_sp;     /* with which the program started */
    __u64 leaf_code;    /* the eight bytes at the leaf's PC */
    __u16 is_newborn;   /* it has not yet come back from the clone that made it */
    __u16 probe_doubts; /* enum probe_doubt */
    __u32 is_copy_cut;  /* for lack of room in the ring */
    struct walk_position position;
    struct probed_returns returns;
};

/*
 * The bytes follow. For RECORD_LABELS they are pairs of NUL-terminated keys and values, and the
 * address is the ID of the runtime that the program set them in.
 */
struct bytes_record {
    struct record_header header;
    __u64 address;
};
