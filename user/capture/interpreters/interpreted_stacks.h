/*
 * Adds an interpreter's frames to the stack that is being written, and its labels to the sample.
 * For each sample: begin, name the chain if it has one, note each native frame, and finish.
 */
#pragma once

#include "capture/interpreters/functions.h"

/* Set the first two, and leave the rest zero. */
struct interpreted_stacks {
    const struct target_reader *reader;
    struct recording_writer *writer;

    struct function_cache functions;
    struct table allowances; /* by process */
    struct table threads;
    struct table advised; /* by file */
    struct chain *chain;

    /* Of the sample in progress. */
    struct process *process;
    struct raw_sample *sample;
    const struct interpreter *interpreter; /* NULL until it has a chain */
    struct chain_summary summary;
    struct chain_frame leaf;
    anchored_frames interpreted;
    native_frames native;
    bool has_unread_function;
    bool has_loop;
    bool has_walked;
};

void interpreted_stacks_deinit(struct interpreted_stacks *stacks);

void interpreted_stacks_begin(struct interpreted_stacks *stacks, struct process *process,
                              struct raw_sample *sample);

/* `code` is what is at the chain's `code_address`. */
void interpreted_stacks_name_chain(struct interpreted_stacks *stacks, const struct code *code);

/* In order, for each of the writer's frames. `code` may be NULL. */
void interpreted_stacks_note_native(struct interpreted_stacks *stacks, const struct code *code,
                                    uint64_t address, uint64_t sp);

/* In its place, for code that the interpreter in `owner` made: see frameless_jit.h. */
void interpreted_stacks_note_frameless_jit(struct interpreted_stacks *stacks,
                                           const struct code *owner, uint64_t sp);

/* Rewrites the writer's frames. Takes how the native stack ends, and returns how they do. */
enum stack_end interpreted_stacks_finish(struct interpreted_stacks *stacks, enum stack_end end);
