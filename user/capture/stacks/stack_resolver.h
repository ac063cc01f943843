/*
 * Turns one sample's user stack into frames of the recording: checks what the kernel walked against
 * the mappings of the sample's moment, has the general walker do the rest, and gives the kernel
 * what it lacked.
 */
#pragma once

#include "capture/files/jit_rules.h"
#include "capture/interpreters/interpreted_stacks.h"
#include "capture/stacks/generated_code.h"
#include "capture/stacks/recording_writer.h"
#include "capture/tables/spaces.h"
#include "unwind/walker.h"

/* What is kept of a sample between attempts. All zeroes before the first. */
struct stack_progress {
    bool has_begun_walk;
    struct walk_progress walk;
    VECTOR(struct code_file *) files; /* references, so that none is evicted meanwhile */
    struct awaited_job awaited;
};

/* Makes it fit for another sample. */
void stack_progress_reset(struct stack_progress *progress);
void stack_progress_deinit(struct stack_progress *progress);

struct stack_resolver {
    struct code_files *files;
    struct rule_reader *reader;
    struct spaces *spaces;
    struct row_pool *rows;
    struct recording_writer *writer;
    struct jit_rules *jit_rules;
    struct cached_frame *frame_cache;
    struct interpreted_stacks interpreted;
    u64_vector stack_pointers; /* one for each of the writer's frames */
    struct generated_code generated;
    struct live_code *live_code;
};

/* Fill in the parts that it borrows first. */
void stack_resolver_init(struct stack_resolver *resolver, const struct target_reader *targets);
void stack_resolver_deinit(struct stack_resolver *resolver);

/*
 * `process` is NULL if its events were lost. If the sample `may_wait`, the stack's end can be
 * STACK_WAITS_FOR_FILE: then call again once the awaited job is finished.
 */
struct recorded_stack stack_resolver_resolve(struct stack_resolver *resolver,
                                             struct process *process, struct raw_sample *sample,
                                             struct stack_progress *progress, bool may_wait);
