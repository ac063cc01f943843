/*
 * Samples that have their mappings but no names yet: what capture hands to naming.
 *
 * A recording holds references to every file that naming will need, and shares nothing else with
 * the recorder, so it can move to another thread. A long run is a series of recordings.
 */
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

/* Values of a frame's `mapping` that are not indexes. */
#define RECORDED_KERNEL UINT32_MAX
#define RECORDED_UNMAPPED (UINT32_MAX - 1) /* user code in no known mapping */
#define RECORDED_NOTE (UINT32_MAX - 2)     /* `address` is a string, such as "[incomplete: ...]" */

/* What it takes to find and trust the symbol files of a process that generates code. */
struct recorded_process {
    pid_t pid;
    pid_t inner_pid; /* as the process sees itself */
    uid_t user;
    int64_t start_time; /* Unix nanoseconds */
    struct root *root;
    uint32_t jitdump_path; /* the jit-PID.dump that it mapped, or 0 */
};

struct recorded_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint32_t path;
    bool is_main;          /* the program itself, not a library */
    bool is_generated;     /* code that no ELF file describes: ask `process` for JIT symbols */
    uint32_t process;      /* set when is_generated */
    struct binary *binary; /* NULL when generated, or when the file could not be had */
    uint64_t bias;         /* runtime address minus ELF address */
};

struct recorded_frame {
    uint64_t address; /* to look up as it is: a caller's is already its return address minus 1 */
    uint64_t mapping;
};

struct recorded_sample {
    uint32_t kernel_stack;
    uint32_t user_stack; /* below the kernel stack; it carries the note if the stack is not whole */
    uint32_t labels;     /* an array of profile_label, whose strings are the recording's */
    uint32_t padding;
    /* CLOCK_MONOTONIC, or 0. Set if `is_timed`, and for stacks in a process with a jitdump. */
    int64_t time;
};

struct recorded_values {
    int64_t count;
    int64_t nanoseconds;
};

/* Kernel code that was loaded during the run, and may be gone before anyone reads kallsyms. */
struct recorded_kernel_symbol {
    uint64_t start;
    uint32_t size;
    uint32_t name;
};

struct recording {
    int64_t start; /* CLOCK_MONOTONIC */
    int64_t end;
    int64_t unix_offset; /* added to a monotonic time, gives Unix time */
    bool is_timed;       /* whether the profile's samples should keep their times */

    struct interner strings; /* string 0 is "" */
    VECTOR(struct recorded_process) processes;
    VECTOR(struct recorded_mapping) mappings;
    VECTOR(struct recorded_kernel_symbol) kernel_symbols; /* since the last recording, in order */
    struct interner frames;                               /* of recorded_frame */
    struct interner stacks;                               /* arrays of frame IDs, leaf first */
    struct interner label_sets;
    struct interner samples;
    VECTOR(struct recorded_values) values; /* by sample ID */
};

struct recording *recording_create(void);
void recording_destroy(struct recording *recording);

uint32_t recording_add_frame(struct recording *recording, uint32_t mapping, uint64_t address);
/* Returns its ID. */
uint32_t recording_add_sample(struct recording *recording, struct recorded_sample sample,
                              struct recorded_values values);
