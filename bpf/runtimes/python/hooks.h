/*
 * CPython's chain of frames. To 3.10 each frame has a native call of the loop to itself. In 3.11
 * each call keeps a record on its stack, and later ones keep an entry frame there.
 */
#pragma once

#include "bpf/runtimes/python/thread.h"

#define PYTHON_OWNED_BY_LOOP 3 /* and above */
/* A free-threaded build has a copy of the bytecode for each thread. */
#define PYTHON_FRAME_COPY_INDEX 72
#define PYTHON_CODE_COPIES 224
#define PYTHON_REPEATS_AT_ONCE 8

/* What tells a generator that passes an exception on. Offsets are in frames, but for the last. */
#define PYTHON_9_STACK_TOP 72
#define PYTHON_9_GENERATOR 96
#define PYTHON_10_STACK_DEPTH 80
#define PYTHON_10_GENERATOR 88
#define PYTHON_11_OWNER 69
#define PYTHON_10_BYTECODE 48
#define PYTHON_OWNED_BY_GENERATOR 1
#define PYTHON_10_YIELD_FROM 72
#define PYTHON_11_YIELD_VALUE 86

PORTABLE const __u8 *python_in_window(const struct python_cursor *cursor, __u64 frame)
{
    return cursor->block + ((frame - cursor->window_start) & (PYTHON_WINDOW_SIZE - 8));
}

PORTABLE __u64 python_code_of(const struct python_layout *layout, const __u8 *fields)
{
    return python_field(fields, layout->frame_code) & ~PYTHON_REFERENCE_TAGS;
}

/* From 3.11 most frames lie just above their callers, and a read costs more than its bytes. */
PORTABLE const __u8 *python_read_frame(struct chain *chain, __u64 frame)
{
    const struct python_binary *python = python_of(chain);
    struct python_cursor *cursor = &chain->cursor.python;
    if (frame < cursor->window_start || frame > cursor->window_frame) {
        __u64 below = python->minor <= 10 ? 0 : frame % PYTHON_WINDOW_SIZE;
        cursor->window_start = frame - below;
        cursor->window_frame = frame;
        OPAQUE(below);
        if (!chain_read(chain, cursor->window_start, cursor->block,
                        below % PYTHON_WINDOW_SIZE + python->layout.frame_size))
            return 0;
    }
    return python_in_window(cursor, frame);
}

/* From 3.11: of the frame's instruction in bytecode that begins at `start`, or -1. */
PORTABLE __s64 python_offset_from(struct chain *chain, const __u8 *fields, __u64 start)
{
    const struct python_layout *layout = &python_of(chain)->layout;
    __s64 offset = python_field(fields, layout->frame_instruction) - start;
    __s64 size = 2 * python_field(chain->cursor.python.code, layout->object_header + PYTHON_LENGTH);
    /* A frame that has not begun is one instruction before its first. */
    return offset == -2 ? 0 : offset >= 0 && offset <= size ? offset : -1;
}

/* The offset in bytes of the frame's instruction, or -1. */
PORTABLE __s64 python_position(struct chain *chain, const __u8 *fields)
{
    const struct python_binary *python = python_of(chain);
    const struct python_layout *layout = &python->layout;
    struct python_cursor *cursor = &chain->cursor.python;
    if (python->minor <= 10) {
        __s64 last = (__s32)python_int_field(fields, layout->frame_instruction);
        return last < 0 ? 0 : last << (python->minor == 10);
    }
    __u64 start = cursor->code_address + layout->code_size;
    __u64 copy = python_int_field(fields, PYTHON_FRAME_COPY_INDEX);
    if (python->is_free_threaded && copy)
        start = chain_word(chain, python_field(cursor->code, PYTHON_CODE_COPIES) + 8 + 8 * copy);
    return python_offset_from(chain, fields, start);
}

/*
 * A generator passes an exception on to the one that it yields from without a call of the loop, as
 * when a task is cancelled. Of the frame that was added last.
 */
PORTABLE int python_is_passing_on(struct chain *chain, const __u8 *fields)
{
    const struct python_binary *python = python_of(chain);
    __u8 instruction = python->layout.frame_instruction;
    if (python->minor == 9)
        return python_field(fields, PYTHON_9_GENERATOR) && python_field(fields, PYTHON_9_STACK_TOP);
    if (python->minor == 11)
        return fields[PYTHON_11_OWNER] == PYTHON_OWNED_BY_GENERATOR &&
               (__u8)chain_word(chain, python_field(fields, instruction)) == PYTHON_11_YIELD_VALUE;
    if (!python_field(fields, PYTHON_10_GENERATOR) || chain->summary.frame_count < 2 ||
        (__s32)python_int_field(fields, PYTHON_10_STACK_DEPTH) <= 0)
        return 0;
    __u64 bytecode = python_field(chain->cursor.python.code, PYTHON_10_BYTECODE) +
                     python->layout.object_header + PYTHON_BYTES_DATA;
    __u64 next = 2ULL * (python_int_field(fields, instruction) + 1);
    return (__u8)chain_word(chain, bytecode + next) == PYTHON_10_YIELD_FROM;
}

/* To 3.10. In 3.9 a generator that passes an exception on does not say who called it. */
PORTABLE enum chain_outcome python_leave_own_loop(struct chain *chain, const __u8 *fields)
{
    if (python_of(chain)->minor == 9 && !chain->cursor.python.frame &&
        python_is_passing_on(chain, fields)) {
        chain->summary.frame_count--;
        return CHAIN_BROKEN;
    }
    return python_of(chain)->minor == 10 && python_is_passing_on(chain, fields)
               ? CHAIN_GOES_ON
               : chain_end_run(chain, ANCHOR_NEXT_LOOP);
}

/* The loop publishes its record before it has filled it in, so the two chains must agree. */
PORTABLE enum chain_outcome python_leave_loop_record(struct chain *chain, __u64 frame,
                                                     const __u8 *fields)
{
    struct python_cursor *cursor = &chain->cursor.python;
    int has_entry_frames = python_of(chain)->minor >= 12;
    if (has_entry_frames && !cursor->may_be_unfilled)
        return chain_end_run(chain, frame);
    __u64 record = cursor->loop_record;
    __u64 outer = python_outer_record(chain, record);
    if (python_frame_of_record(chain, outer) != cursor->frame)
        return !cursor->may_be_unfilled && python_is_passing_on(chain, fields)
                   ? CHAIN_GOES_ON
                   : chain_discard(chain);
    __u64 anchor = has_entry_frames ? frame : record;
    /* What an earlier call left in the record leads to that call's entry frame. */
    if (cursor->may_be_unfilled && !python_is_in_leaf_frame(chain, anchor))
        return chain_discard(chain);
    cursor->loop_record = outer;
    cursor->may_be_unfilled = 0;
    return chain_end_run(chain, anchor);
}

PORTABLE enum chain_outcome python_add_frame(struct chain *chain, __u64 frame, const __u8 *fields)
{
    const struct python_binary *python = python_of(chain);
    struct python_cursor *cursor = &chain->cursor.python;
    __u64 code = python_code_of(&python->layout, fields);
    int is_other_code = code != cursor->code_address;
    if (!code || (is_other_code && !python_read_code(chain, code)))
        return CHAIN_BROKEN;
    __s64 position = python_position(chain, fields);
    if (position < 0)
        return CHAIN_BROKEN;
    int is_old = python->minor <= 10;
    if (is_other_code && chain_is_new(chain, cursor->identity)) {
        python_copy_code(chain);
        if (is_old)
            python_copy_frame(chain, frame);
    }
    /* The outermost frame is the way to the thread's name. */
    chain->summary.thread = frame;
    return chain_add_frame(chain, (struct chain_frame){is_old ? frame : code, cursor->identity,
                                                       position, ANCHOR_NONE});
}

/* Recursion makes the deepest stacks, and a step for each of its frames would cost the most. */
PORTABLE void python_add_repeats(struct chain *chain)
{
    const struct python_layout *layout = &python_of(chain)->layout;
    struct python_cursor *cursor = &chain->cursor.python;
    for (int i = 0; i < PYTHON_REPEATS_AT_ONCE; i++) {
        __u64 frame = cursor->frame;
        const __u8 *fields = python_in_window(cursor, frame);
        __u64 previous = python_field(fields, layout->frame_previous);
        if (frame - cursor->window_start >= cursor->window_frame - cursor->window_start ||
            python_code_of(layout, fields) != cursor->code_address || fields[layout->frame_owner] ||
            !previous)
            return;
        __s64 position =
            python_offset_from(chain, fields, cursor->code_address + layout->code_size);
        struct chain_frame repeat = {cursor->code_address, cursor->identity, position, ANCHOR_NONE};
        if (position < 0 || chain_add_frame(chain, repeat) != CHAIN_GOES_ON)
            return;
        chain->summary.thread = frame;
        cursor->frame = previous;
    }
}

PORTABLE enum chain_outcome python_take_frame(struct chain *chain)
{
    const struct python_binary *python = python_of(chain);
    struct python_cursor *cursor = &chain->cursor.python;
    __u64 frame = cursor->frame;
    const __u8 *fields = frame % 8 ? 0 : python_read_frame(chain, frame);
    if (!fields)
        return CHAIN_BROKEN;
    cursor->frame = python_field(fields, python->layout.frame_previous);
    __u8 owner = fields[python->layout.frame_owner];
    int ends_run = python->minor <= 10 || owner >= (python->minor == 11 ? 1 : PYTHON_OWNED_BY_LOOP);
    if (python->minor >= 15 && ends_run && !cursor->frame)
        return CHAIN_WHOLE;
    enum chain_outcome outcome =
        python->minor >= 12 && ends_run ? CHAIN_GOES_ON : python_add_frame(chain, frame, fields);
    if (outcome == CHAIN_GOES_ON && ends_run)
        outcome = python->minor <= 10 ? python_leave_own_loop(chain, fields)
                                      : python_leave_loop_record(chain, frame, fields);
    if (outcome == CHAIN_GOES_ON && !ends_run)
        python_add_repeats(chain);
    if (outcome != CHAIN_GOES_ON || cursor->frame)
        return outcome;
    return ends_run ? CHAIN_WHOLE : CHAIN_BROKEN;
}

PORTABLE enum chain_outcome python_step_chain(struct chain *chain)
{
    struct python_cursor *cursor = &chain->cursor.python;
    if (chain->stage != PYTHON_IN_FRAMES)
        return python_search(chain);
    enum chain_outcome outcome = python_take_frame(chain);
    if (outcome == CHAIN_WHOLE)
        return python_leave_state(chain);
    if (outcome != CHAIN_BROKEN || !cursor->may_be_unfilled)
        return outcome;
    cursor->frame = python_skip_unfilled_record(chain);
    return CHAIN_GOES_ON;
}
