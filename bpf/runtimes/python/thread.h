/*
 * Finds the PyThreadState of the sampled thread in the interpreters' lists of threads. The
 * thread-local pointer will not do: it is null while the GIL is released.
 */
#pragma once

#include "bpf/runtimes/python/code.h"

/* A pthread_t is the thread pointer, or on arm64 a little below it. */
#define PYTHON_THREAD_ID_REACH 4096
#define PYTHON_GIL_SIZE 208
/* Within so many bytes of its start, the loop publishes its record and then fills it in. */
#define PYTHON_LOOP_PROLOGUE 192
#define PYTHON_WAS_ENTERED_LAST 8 /* bound_gilstate, in a state's status */
#define FUTEX_COMMAND(operation) ((operation)&0x7f)
#define FUTEX_WAKE_COMMAND 1

enum python_stage {
    PYTHON_AT_START,
    PYTHON_SEARCHING,
    PYTHON_IN_FRAMES,
};

struct python_gil_state {
    __u64 is_enabled; /* only a free-threaded build has this */
    __u64 interval;
    __u64 last_holder;
    __u32 is_locked;
};

/* Of the thread state in the cursor's `block`. */
PORTABLE enum python_gil python_gil_of(struct chain *chain, __u64 thread)
{
    const struct python_binary *python = python_of(chain);
    const __u8 *fields = chain->cursor.python.block;
    __u16 bit = python->layout.thread_gil_bit;
    if (bit && python_field(fields, bit / 8) >> bit % 64 & 1)
        return PYTHON_GIL_HELD;
    __u64 interpreter = python_field(fields, python->layout.thread_interpreter);
    __u64 gil = python->layout.runtime_gil
                    ? chain->interpreter.bias + python->runtime + python->layout.runtime_gil
                    : chain_word(chain, interpreter + python->layout.interpreter_gil);
    struct python_gil_state *state = (struct python_gil_state *)chain->cursor.python.text;
    if (!chain_read(chain, python->is_free_threaded ? gil : gil - 8, state, sizeof(*state)) ||
        (python->is_free_threaded && !(__u32)state->is_enabled))
        return PYTHON_NO_GIL;
    if (state->is_locked && state->last_holder == thread)
        return PYTHON_GIL_HELD;
    return chain->arguments[0] - gil < PYTHON_GIL_SIZE &&
                   FUTEX_COMMAND(chain->arguments[1]) != FUTEX_WAKE_COMMAND
               ? PYTHON_GIL_WAITING
               : PYTHON_GIL_RELEASED;
}

/* In 3.11 and 3.12. */
PORTABLE __u64 python_frame_of_record(struct chain *chain, __u64 record)
{
    return chain_word(chain, record + (python_of(chain)->minor == 11 ? 8 : 0));
}

PORTABLE __u64 python_outer_record(struct chain *chain, __u64 record)
{
    return chain_word(chain, record + (python_of(chain)->minor == 11 ? 16 : 8));
}

/* Leaves out a run that has not begun. Returns the frame that is calling it. */
PORTABLE __u64 python_skip_unfilled_record(struct chain *chain)
{
    struct python_cursor *cursor = &chain->cursor.python;
    chain->summary.frame_count = 0;
    cursor->may_be_unfilled = 0;
    cursor->loop_record = python_outer_record(chain, cursor->loop_record);
    return python_frame_of_record(chain, cursor->loop_record);
}

PORTABLE int python_is_in_leaf_frame(const struct chain *chain, __u64 address)
{
    return address - chain->words[0] < chain->words[1] - chain->words[0];
}

/* Of the thread state in the cursor's `block`. 0 if it runs no Python code. */
PORTABLE __u64 python_first_frame(struct chain *chain)
{
    const struct python_binary *python = python_of(chain);
    struct python_cursor *cursor = &chain->cursor.python;
    __u64 frame = python_field(cursor->block, python->layout.thread_frame);
    cursor->loop_record = frame;
    cursor->may_be_unfilled = 0;
    if (python->minor == 11 || python->minor == 12) {
        cursor->may_be_unfilled =
            chain->leaf_address - chain->summary.code_address < PYTHON_LOOP_PROLOGUE &&
            python_is_in_leaf_frame(chain, frame);
        frame = python_frame_of_record(chain, frame);
        return !frame && cursor->may_be_unfilled ? python_skip_unfilled_record(chain) : frame;
    }
    /* From 3.15 every thread has a base frame, to which the next field points. */
    return python->minor >= 15 &&
                   frame == python_field(cursor->block, python->layout.thread_frame + 8)
               ? 0
               : frame;
}

/* The first is a part of the runtime, and no other is suspended for its sake. */
PORTABLE int python_is_first_interpreter(const struct chain *chain, __u64 interpreter)
{
    const struct python_binary *python = python_of(chain);
    return interpreter - chain->interpreter.bias - python->runtime < python->runtime_size;
}

/* A thread has a state in each interpreter that it has entered. Only those with frames count. */
PORTABLE int python_try_thread(struct chain *chain, __u64 thread)
{
    const struct python_layout *layout = &python_of(chain)->layout;
    struct python_cursor *cursor = &chain->cursor.python;
    chain_read(chain, thread, cursor->block, layout->thread_id + sizeof(__u64));
    cursor->next_thread = python_field(cursor->block, layout->thread_next);
    if (chain->thread_pointer - python_field(cursor->block, layout->thread_id) >=
        PYTHON_THREAD_ID_REACH)
        return 0;
    __u32 is_suspended =
        layout->thread_status && !(cursor->block[layout->thread_status] & PYTHON_WAS_ENTERED_LAST);
    cursor->may_have_suspended |= is_suspended;
    if (is_suspended != cursor->wants_suspended || !(cursor->frame = python_first_frame(chain)))
        return 0;
    cursor->may_have_suspended =
        layout->thread_status &&
        !python_is_first_interpreter(chain,
                                     python_field(cursor->block, layout->thread_interpreter));
    if (!is_suspended) {
        chain->hint = thread;
        chain->summary.state = python_gil_of(chain, thread);
    }
    chain->stage = PYTHON_IN_FRAMES;
    return 1;
}

/* The list has the newest interpreter first, which is the order in which they are left. */
PORTABLE enum chain_outcome python_begin_search(struct chain *chain, __u32 wants_suspended)
{
    const struct python_binary *python = python_of(chain);
    struct python_cursor *cursor = &chain->cursor.python;
    chain->stage = PYTHON_SEARCHING;
    cursor->wants_suspended = wants_suspended;
    cursor->next_thread = 0;
    cursor->next_interpreter = chain_word(chain, chain->interpreter.bias + python->runtime +
                                                     python->layout.runtime_interpreters);
    return CHAIN_GOES_ON;
}

/* After a state's outermost frame. Another interpreter's may have called it. */
PORTABLE enum chain_outcome python_leave_state(struct chain *chain)
{
    struct python_cursor *cursor = &chain->cursor.python;
    if (!cursor->may_have_suspended)
        return CHAIN_WHOLE;
    chain->stage = PYTHON_SEARCHING;
    return cursor->wants_suspended ? CHAIN_GOES_ON : python_begin_search(chain, 1);
}

/* Tries the hint, and then one thread or interpreter at a step. */
PORTABLE enum chain_outcome python_search(struct chain *chain)
{
    const struct python_layout *layout = &python_of(chain)->layout;
    struct python_cursor *cursor = &chain->cursor.python;
    int is_first = chain->stage == PYTHON_AT_START;
    __u64 thread = is_first ? chain->hint : cursor->next_thread;
    cursor->file = cursor->code_address = cursor->window_start = cursor->window_frame = 0;
    if (is_first)
        cursor->may_have_suspended = cursor->wants_suspended = 0;
    if (thread && python_try_thread(chain, thread))
        return CHAIN_GOES_ON;
    if (is_first)
        return python_begin_search(chain, 0);
    if (thread)
        return CHAIN_GOES_ON;
    __u64 interpreter = cursor->next_interpreter;
    if (!interpreter)
        return cursor->wants_suspended ? CHAIN_WHOLE : python_leave_state(chain);
    cursor->next_thread = chain_word(chain, interpreter + layout->interpreter_threads);
    cursor->next_interpreter = chain_word(chain, interpreter + layout->interpreter_next);
    return CHAIN_GOES_ON;
}
