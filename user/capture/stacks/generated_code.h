/*
 * The processes that have a runtime which generates code (runtimes/generated/generator.h): finds
 * the runtime when a stack first meets such code, keeps it open, and tells the kernel of it.
 */
#pragma once

#include "capture/stacks/generated_names.h"
#include "capture/tables/spaces.h"
#include "unwind/walker.h"

/* Set the first four, and leave the rest zero. */
struct generated_code {
    struct code_files *files;
    struct spaces *spaces;
    struct row_pool *rows;
    const struct target_reader *reader;
    struct table by_process; /* by serial */
    struct interner advice;  /* that has been given */
};

void generated_code_deinit(struct generated_code *code);
/* Drops the processes that `processes` has dropped. */
void generated_code_prune(struct generated_code *code, const struct processes *processes);

/* The work on one attempt at one sample. */
struct generated_stack {
    struct generated_code *code;
    struct process *process; /* or NULL */
    struct raw_sample *sample;
    struct recording_writer *writer;
    struct generating_process *generating; /* or NULL */
    struct generated_handover handover;
    bool has_searched;
    bool has_gap; /* a frame could not be named */
};

struct generated_stack generated_stack_begin(struct generated_code *code, struct process *process,
                                             struct raw_sample *sample,
                                             struct recording_writer *writer);
/* Names the sample's thread, and tells the kernel of a runtime that has just been opened. */
void generated_stack_end(struct generated_stack *stack);

/* As a code_reader's `step_generated`. */
bool generated_stack_step(struct generated_stack *stack, const struct code_region *region,
                          struct walk_position *position, struct generated_step *step,
                          struct awaited_job *awaited, enum stack_end *end);

/* Whether generated code must be kept from the kernel, for a runtime that is yet to claim it. */
bool generated_stack_is_pending(const struct generated_stack *stack);

/* Each adds a frame to the writer's stack, and returns whether that goes on. */
enum stack_end generated_stack_add_words(struct generated_stack *stack, const uint64_t *words,
                                         size_t count);
enum stack_end generated_stack_add_step(struct generated_stack *stack,
                                        const struct generated_step *step);

/* Whether a word of the kernel's starts a generated frame. */
static inline bool is_generated_word(uint64_t word)
{
    return (word >> GENERATED_TAG_SHIFT) - FIRST_GENERATED_TAG < RUNTIME_COUNT;
}

/* How many frames the kernel's words are. */
size_t generated_count_frames(const struct frame_list *words);
