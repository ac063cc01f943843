/*
 * The in-memory profile that every view reads. It mirrors pprof, the only stored format.
 *
 * Everything is interned: adding the same thing twice gives the same ID, IDs count from 0, and
 * pointers stay valid until the profile is freed. String 0 is "". Strings are raw bytes from a
 * target, and each output escapes them in its own way.
 */
#pragma once

#include "base/interner.h"
#include "profile/sample_times.h"

#define PROFILE_NO_MAPPING UINT32_MAX

/* Labels that bpfprof sets. */
#define LABEL_PROCESS "process"
#define LABEL_THREAD "thread"
#define LABEL_PID "pid"
#define LABEL_TID "tid"
#define LABEL_CGROUP "cgroup"
#define LABEL_CONTAINER "container"
#define LABEL_CONTAINER_NAME "container_name"
#define LABEL_COMMAND_LINE "cmdline"
#define LABEL_SERVICE "service"
#define LABEL_USER "user"
#define LABEL_SYSTEMD_UNIT "unit"
#define LABEL_POD "pod"
#define LABEL_NAMESPACE "namespace"
#define LABEL_STATE "state" /* running, sleeping, uninterruptible, runnable */
#define LABEL_WAIT "wait"   /* lock, disk, network, event, sleep, other */
#define LABEL_WAIT_OBJECT "wait_object"
#define LABEL_WAKER "waker"
#define LABEL_WAIT_LENGTH "wait_length" /* nanoseconds, rounded down to a power of two */
#define LABEL_TIMESTAMP "timestamp"     /* only in files: in memory it is the sample's `time` */

/* Those of goroutines. */
#define LABEL_WAIT_REASON "wait_reason" /* in the runtime's words */
#define LABEL_WAITED "waited"           /* nanoseconds, at least */
#define LABEL_CREATED_BY "created_by"
#define LABEL_CREATED_AT "created_at"
#define LABEL_LEAK "leak"

/* File names of mappings that are not files. A module's is "[module:NAME]". */
#define MAPPING_KERNEL "[kernel.kallsyms]_text"
#define MAPPING_MODULE_PREFIX "[module:"
#define MAPPING_BPF "[bpf]"
#define MAPPING_JIT "[jit]"
#define MAPPING_VDSO "[vdso]"

/* The root frame of a stack that is not whole is "[incomplete: REASON]", with no mapping. */
#define INCOMPLETE_PREFIX "[incomplete: "
/* The frame between a wait's stack and, on top of it, that of whoever ended the wait. */
#define WAKER_PREFIX "[woken by "
/* In the values of labels: before a waker's thread, a timer as a waker, and before a peer. */
#define WAKER_THREAD_MARK ", thread "
#define WAKER_TIMER "timer interrupt"
#define PEER_MARK " to "

struct profile_value_type {
    uint32_t type;
    uint32_t unit;
};

enum profile_mapping_flag {
    MAPPING_HAS_FUNCTIONS = 1,
    MAPPING_HAS_FILENAMES = 2,
    MAPPING_HAS_LINE_NUMBERS = 4,
    MAPPING_HAS_INLINE_FRAMES = 8,
};

struct profile_mapping {
    uint64_t start;
    uint64_t limit;
    uint64_t file_offset;
    uint32_t file;
    uint32_t build_id;
    uint64_t flags;
};

struct profile_function {
    uint32_t name;
    uint32_t system_name;
    uint32_t file;
    uint32_t start_line;
};

struct profile_line {
    uint32_t function;
    uint32_t line;
    uint32_t column;
};

struct profile_location {
    uint64_t address;
    uint32_t mapping;
    uint32_t line_count;
    struct profile_line lines[]; /* innermost first; all but the last are inlined */
};

struct profile_label {
    uint32_t key;
    uint32_t text; /* 0 for a numeric label */
    int64_t number;
    uint32_t unit;
    uint32_t padding;
};

struct profile_sample {
    uint32_t stack;
    uint32_t labels;
    /* Unix nanoseconds, or 0. A timed sample lasts from here for its value in nanoseconds. */
    int64_t time;
};

struct profile_stack {
    const uint32_t *locations; /* leaf first */
    size_t count;
};

struct profile_labels {
    const struct profile_label *items;
    size_t count;
};

struct profile {
    VECTOR(struct profile_value_type) sample_types; /* fixed before the first sample is added */
    struct profile_value_type period_type;
    int64_t period;
    int64_t time; /* Unix nanoseconds */
    int64_t duration;
    uint32_t default_sample_type;
    uint32_t drop_frames;
    uint32_t keep_frames;
    uint32_t doc_url;
    u32_vector comments;

    struct interner strings;
    struct interner mappings; /* the first is the main binary */
    struct interner functions;
    struct interner locations;
    struct interner stacks;
    struct interner label_sets;
    struct interner samples;
    VECTOR(int64_t) values;    /* one for each sample type, sample after sample */
    struct sample_times times; /* empty, but in a long recording: see packed_times.h */
    byte_vector new_location;  /* working space */
};

void profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

void profile_add_sample_type(struct profile *profile, const char *type, const char *unit);
uint32_t profile_add_string(struct profile *profile, const char *text);
uint32_t profile_add_mapping(struct profile *profile, const struct profile_mapping *mapping);
uint32_t profile_add_function(struct profile *profile, const struct profile_function *function);
uint32_t profile_add_location(struct profile *profile, uint32_t mapping, uint64_t address,
                              const struct profile_line *lines, size_t line_count);
/* A location that is only a name, such as "[incomplete: ...]" or a process. */
uint32_t profile_add_named_location(struct profile *profile, const char *name);
uint32_t profile_add_stack(struct profile *profile, const uint32_t *locations, size_t count);
uint32_t profile_add_labels(struct profile *profile, const struct profile_label *labels,
                            size_t count);
/* Adds the values to those of an equal sample, if there is one. */
void profile_add_sample(struct profile *profile, struct profile_sample sample,
                        const int64_t *values);

const struct profile_label *profile_find_label(const struct profile *profile, uint32_t labels,
                                               const char *key);

static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
    return interner_data(&profile->strings, id);
}

static inline const struct profile_mapping *profile_mapping(const struct profile *profile,
                                                            uint32_t id)
{
    return interner_data(&profile->mappings, id);
}

static inline const struct profile_function *profile_function(const struct profile *profile,
                                                              uint32_t id)
{
    return interner_data(&profile->functions, id);
}

static inline const struct profile_location *profile_location(const struct profile *profile,
                                                              uint32_t id)
{
    return interner_data(&profile->locations, id);
}

/* Of a location that has a mapping. */
static inline uint64_t profile_file_offset(const struct profile *profile,
                                           const struct profile_location *location)
{
    const struct profile_mapping *mapping = profile_mapping(profile, location->mapping);
    return location->address - mapping->start + mapping->file_offset;
}

static inline struct profile_stack profile_stack(const struct profile *profile, uint32_t id)
{
    return (struct profile_stack){interner_data(&profile->stacks, id),
                                  interner_size(&profile->stacks, id) / sizeof(uint32_t)};
}

static inline struct profile_labels profile_labels(const struct profile *profile, uint32_t id)
{
    return (struct profile_labels){interner_data(&profile->label_sets, id),
                                   interner_size(&profile->label_sets, id) /
                                       sizeof(struct profile_label)};
}

static inline uint32_t profile_sample_count(const struct profile *profile)
{
    return interner_count(&profile->samples);
}

static inline const struct profile_sample *profile_sample(const struct profile *profile,
                                                          uint32_t id)
{
    return interner_data(&profile->samples, id);
}

/* Valid until the next sample is added. */
static inline const int64_t *profile_values(const struct profile *profile, uint32_t sample)
{
    return profile->values.items + (size_t)sample * profile->sample_types.count;
}
