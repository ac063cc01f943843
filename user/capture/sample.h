/* One sample on its way from the kernel into a recording. */
#pragma once

#include "records.h"
#include "unwind/snapshot.h"

/* Addresses, leaf first. */
struct frame_list {
    const uint64_t *addresses;
    size_t count;
    struct known_stack *known; /* where they are kept, or NULL */
};

/*
 * A thread that is asleep has its memory read from outside, when it is needed. That counts only if
 * the thread has not run since its registers were read.
 */
struct sleeping_thread {
    bool (*is_still_asleep)(const struct sleeping_thread *thread); /* NULL for any other sample */
    const void *context;
    uint64_t key;
    uint64_t turns;
};

/* An interpreter's frames. All NULL if BPF sent none. */
struct sampled_chain {
    const struct chain_summary *summary;
    const __u64 *stack_pointers;
    const struct chain_frame *frames;
};

static inline struct sampled_chain sampled_chain_at(const struct chain_summary *summary)
{
    const __u64 *words = (const __u64 *)(summary + 1);
    return (struct sampled_chain){summary, words,
                                  (const struct chain_frame *)(words + summary->native_count)};
}

/* It points into the ring, until raw_sample_detach. */
struct raw_sample {
    const struct sample_record *record;
    struct frame_list kernel;
    struct frame_list user;
    const struct miss_record *miss; /* or NULL */
    struct snapshot snapshot;
    struct sampled_chain chain;
    struct span details; /* for its source */
    struct span labels;  /* NUL-terminated keys and values that the program set */
    enum runtime_id label_runtime;
    struct sleeping_thread sleeper;
    /* What its runtime says of the thread. Set these just before the sample is weighed. */
    const char *thread_name; /* in place of the kernel's; or NULL */
    const char *state_key;   /* a label, such as "gil"; both are constants, or NULL */
    const char *state;

    VECTOR(void *) copies;
    size_t copied_bytes;
};

/* The record's frames follow each other at `frames`. The sample's memory is used again. */
void raw_sample_begin(struct raw_sample *sample, const struct sample_record *record,
                      const uint64_t *frames);
void raw_sample_deinit(struct raw_sample *sample);

/* A copy that lasts as long as the sample does. */
void *raw_sample_keep(struct raw_sample *sample, const void *bytes, size_t size);

/* Gives `copy` its own copy of everything. */
void raw_sample_detach(const struct raw_sample *sample, struct raw_sample *copy);
