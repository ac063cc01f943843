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

/* The loop publishes its record before it has filled it in, so the two chains must agree. */
PORTABLE enum chain_outcome python_leave_loop_record(struct chain *chain)
{
    struct python_cursor *cursor = &chain->cursor.python;
    __u64 record = cursor->loop_record;
    cursor->loop_record = chain_word(chain, record + 16);
    if (chain_word(chain, cursor->loop_record + 8) != cursor->frame)
        return chain_discard(chain);
    return chain_end_run(chain, record);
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
    return chain_add_frame(chain,
                           (struct chain_frame){is_old ? frame : code, cursor->identity, position,
                                                is_old ? ANCHOR_NEXT_LOOP : ANCHOR_NONE});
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

PORTABLE enum chain_outcome python_step_chain(struct chain *chain)
{
    if (chain->stage != PYTHON_IN_FRAMES)
        return python_search(chain);
    const struct python_binary *python = python_of(chain);
    struct python_cursor *cursor = &chain->cursor.python;
    __u64 frame = cursor->frame;
    const __u8 *fields = frame % 8 ? 0 : python_read_frame(chain, frame);
    if (!fields)
        return CHAIN_BROKEN;
    cursor->frame = python_field(fields, python->layout.frame_previous);
    __u8 owner = fields[python->layout.frame_owner];
    int ends_run = python->minor <= 10 || owner >= (python->minor == 11 ? 1 : PYTHON_OWNED_BY_LOOP);
    enum chain_outcome outcome;
    if (python->minor >= 12 && ends_run) {
        int is_base_frame = python->minor >= 15 && !cursor->frame;
        outcome = is_base_frame ? CHAIN_WHOLE : chain_end_run(chain, frame);
    } else {
        outcome = python_add_frame(chain, frame, fields);
    }
    if (outcome == CHAIN_GOES_ON && python->minor == 11 && ends_run)
        outcome = python_leave_loop_record(chain);
    if (outcome == CHAIN_GOES_ON && !ends_run)
        python_add_repeats(chain);
    if (outcome != CHAIN_GOES_ON || cursor->frame)
        return outcome;
    return ends_run ? CHAIN_WHOLE : CHAIN_BROKEN;
}
