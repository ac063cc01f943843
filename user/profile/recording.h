/*
 * Samples that have their mappings but no names yet: what capture hands to naming.
 *
 * A recording holds references to every file that naming will need, and shares nothing else with
 * the capture, so it can move to another thread. A long run is a series of recordings.
 */
#pragma once

#include "files/target_file.h"
#include "profile/profile.h"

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
    bool is_main;             /* the program itself, not a library */
    bool is_generated;        /* code that no ELF file describes: ask `process` for JIT symbols */
    uint32_t process;         /* set when is_generated */
    struct target_file *file; /* NULL when generated, or when the file could not be had */
    bool was_stalled;         /* and that is why it could not */
    uint64_t bias;            /* runtime address minus ELF address */
};

/* An address is one to look up as it is: a caller's is already its return address minus 1. */
enum recorded_frame_kind {
    RECORDED_NATIVE,   /* `id` is an address, and `owner` the index of its mapping */
    RECORDED_KERNEL,   /* `id` is an address, `owner` a name from `kernel_symbols` or 0 */
    RECORDED_UNMAPPED, /* `id` is an address of user code in no known mapping */
    RECORDED_NOTE,     /* `id` is a string, such as "[incomplete: ...]" */
    /*
     * A frame that a runtime described by itself. `owner` is the string that names its mapping, as
     * in "[python]", `id` is its entry in `calls`, and `detail` stands in for its address.
     */
    RECORDED_RUNTIME,
};

/* The `detail` of an interpreter's native frame, in a stack that has that interpreter's own. */
#define MAY_BE_PLUMBING_OF(runtime) ((runtime) + 1)

struct recorded_frame {
    enum recorded_frame_kind kind;
    uint32_t owner;
    uint64_t id;
    uint64_t detail;
};

/* One function of a RECORDED_RUNTIME frame. The first two are strings. */
struct recorded_call {
    uint32_t name;
    uint32_t file;
    uint32_t line;
    uint32_t start_line;
    uint32_t is_plumbing;
};

/*
 * What may be a global variable. A label that has both a text and a number stands for the entry
 * before that number in `variables`, and keeps its text only if no binary has that address.
 */
struct recorded_variable {
    uint64_t mapping;
    uint64_t address;
};

#define VARIABLE_HAS_NO_MAPPING UINT64_MAX

struct recorded_sample {
    uint32_t kernel_stack;
    uint32_t user_stack; /* below the kernel stack; it carries the note if the stack is not whole */
    uint32_t labels;     /* an array of profile_label, whose strings are the recording's */
    uint32_t hidden_prefix; /* a string, or 0; leaf functions whose names start so are left out */
    /* CLOCK_MONOTONIC, or 0. Set if `is_timed`, and for stacks in a process with a jitdump. */
    int64_t time;
};

/* Kernel code that was loaded during the run, and may be gone before anyone reads kallsyms. */
struct recorded_kernel_symbol {
    uint64_t start;
    uint32_t size;
    uint32_t name;
    int64_t time; /* CLOCK_MONOTONIC */
};

struct recording {
    int64_t start; /* CLOCK_MONOTONIC */
    int64_t end;
    int64_t unix_offset; /* added to a monotonic time, gives Unix time */
    bool is_draft;       /* its samples will come again: see recording_draft.h */
    bool is_timed;       /* whether the profile's samples should keep their times */

    struct interner strings; /* string 0 is "" */
    VECTOR(struct recorded_process) processes;
    VECTOR(struct recorded_mapping) mappings;
    VECTOR(struct recorded_kernel_symbol) kernel_symbols; /* since the last recording, in order */
    struct interner frames;                               /* of recorded_frame */
    struct interner stacks;                               /* arrays of frame IDs, leaf first */
    struct interner
        calls; /* arrays of recorded_call, innermost first; all but the last are inlined */
    VECTOR(struct recorded_variable) variables;
    u32_vector comments; /* strings */
    struct interner label_sets;
    struct interner samples;
    size_t value_count;     /* one for each of the source's sample types; the first is a count */
    VECTOR(int64_t) values; /* sample after sample */
};

struct recording *recording_create(size_t value_count);
void recording_destroy(struct recording *recording);

/* Each returns an ID. A sample's values are added to those of an equal one, if there is one. */
uint32_t recording_add_frame(struct recording *recording, struct recorded_frame frame);
uint32_t recording_add_sample(struct recording *recording, struct recorded_sample sample,
                              const int64_t *values);

static inline const struct recorded_frame *recording_frame(const struct recording *recording,
                                                           uint32_t id)
{
    return interner_data(&recording->frames, id);
}

/* NULL unless the frame is native. */
static inline const struct recorded_mapping *recording_mapping_of(const struct recording *recording,
                                                                  uint32_t id)
{
    const struct recorded_frame *frame = recording_frame(recording, id);
    return frame->kind == RECORDED_NATIVE ? &recording->mappings.items[frame->owner] : NULL;
}

/* Frame IDs, leaf first. */
static inline struct profile_stack recording_stack(const struct recording *recording, uint32_t id)
{
    return (struct profile_stack){interner_data(&recording->stacks, id),
                                  interner_size(&recording->stacks, id) / sizeof(uint32_t)};
}

/* Valid until the next sample is added. */
static inline int64_t *recording_values(const struct recording *recording, uint32_t sample)
{
    return recording->values.items + sample * recording->value_count;
}
