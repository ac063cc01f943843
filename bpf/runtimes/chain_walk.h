/*
 * Walks an interpreter's chain of frames after the native walk, and sends it ahead of the sample.
 * The hooks.h of an interpreter NAME defines only this, with the tools of chain_tools.h:
 *
 *   enum chain_outcome NAME_step_chain(chain)
 */
#pragma once

#include "bpf/core/arch.h"
#include "bpf/runtimes/chain_tools.h"
#include "bpf/runtimes/dispatch.h"
#include "bpf/runtimes/recall.h"

#define CHAIN_STEPS_AT_ONCE 64
#define THREAD_HINTS 4096

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, THREAD_HINTS);
    __type(key, __u32);
    __type(value, __u64);
} interpreter_hints SEC(".maps");

/* Anchors are placed by these. */
INLINE void note_stack_pointer(__u32 slot, const struct walk *walk)
{
    struct chain *chain = chain_of(slot);
    if (chain)
        chain->words[walk->depth % MAX_USER_FRAMES] = walk->at.registers[REGISTER_SP];
}

GLOBAL int step_chain(__u32 slot)
{
    struct chain *chain = chain_of(slot);
    if (!chain)
        return CHAIN_BROKEN;
#define STEP_CHAIN(name)                                                               \
    if (is_runtime_loaded(RUNTIME_##name) && chain->summary.runtime == RUNTIME_##name) \
        return name##_step_chain(chain);
    EACH_INTERPRETER(STEP_CHAIN)
    return CHAIN_WHOLE;
}

GLOBAL int take_chain_steps(__u32 slot)
{
    for (int i = 0; HAS_INTERPRETER && i < CHAIN_STEPS_AT_ONCE; i++) {
        int outcome = step_chain(slot);
        if (outcome != CHAIN_GOES_ON)
            return outcome;
    }
    return CHAIN_GOES_ON;
}

/* Of the interpreter that is in the chain already. Returns whether the thread is running in it. */
GLOBAL int walk_chain(__u32 slot)
{
    struct chain *chain = chain_of(slot);
    struct walk *walk = walk_of(slot);
    if (!chain || !walk)
        return 0;
    __u32 runtime = chain->interpreter.binary.runtime;
    __u64 process = mix(mix(walk->miss.start_time, walk->miss.exec_count), walk->sample.pid);
    __u64 *hint = element(&interpreter_hints, (walk->sample.tid + runtime * 1021) % THREAD_HINTS);
    if (!hint)
        return 0;
    chain->thread_pointer = thread_pointer(walk->task);
    chain->arguments[0] = first_argument(&walk->saved);
    chain->arguments[1] = second_argument(&walk->saved);
    chain->leaf_address = program_counter(&walk->saved);
    chain->last_preserved_register = last_preserved_register(&walk->saved);
    chain->hint = *hint;
    chain->is_urgent = 0;
    chain->stage = 0;
    chain->process_key = mix(process, stack_epoch);
    /*
     * A process with long chains of ever new functions must leave room for the others' stacks. One
     * that has used up a whole sample's allowance is not walked at all while room is short.
     */
    int is_crowded = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > settings.ring_size / 3;
    __u64 greed = mix(chain->process_key, MAX_CHAIN_COPY);
    if (is_crowded && was_sent(greed))
        return 1;
    chain->copied_bytes = is_crowded ? MAX_CHAIN_COPY - MAX_CHAIN_COPY / 32 : 0;
    chain->header = walk->sample.header;
    chain->header.type = RECORD_CHAIN;
    chain->summary = chain_summary_at_start(&chain->interpreter);
    chain->summary.native_count = walk->depth < MAX_USER_FRAMES ? walk->depth : MAX_USER_FRAMES;
    int outcome = CHAIN_GOES_ON;
    for (int i = 0; i < MAX_CHAIN_STEPS / CHAIN_STEPS_AT_ONCE && outcome == CHAIN_GOES_ON; i++)
        outcome = take_chain_steps(slot);
    if (!is_crowded && chain->copied_bytes > MAX_CHAIN_COPY)
        mark_sent(greed);
    __u64 wakeup =
        chain->is_urgent || chain->hint != *hint ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
    *hint = outcome == CHAIN_BROKEN ? 0 : chain->hint;
    chain->summary.outcome = outcome;
    if (outcome == CHAIN_WHOLE && !chain->summary.frame_count)
        return 0;
    __u64 count = chain->summary.native_count + chain->summary.frame_count * CHAIN_FRAME_WORDS;
    if (is_crowded && count > MAX_CHAIN_WORDS / 4)
        return 1;
    OPAQUE(count);
    if (count <= MAX_CHAIN_WORDS)
        bpf_ringbuf_output(&records, &chain->header,
                           sizeof(chain->header) + sizeof(chain->summary) + count * sizeof(__u64),
                           wakeup);
    return 1;
}

/* `space` is NULL in a process that has none yet. A sample has at most one interpreter's frames. */
INLINE void walk_interpreters(__u32 slot, const struct walk *walk, const struct space *space,
                              int has_missed)
{
    struct chain *chain = chain_of(slot);
    if (!chain)
        return;
    __u64 attached = space ? READ_ONCE(space->runtimes.attached) & ALL_INTERPRETERS : 0;
    /* Until it is attached, a stack that passes through an interpreter is bound to miss. */
    int is_walked = !attached && has_missed && recall_interpreter(slot) && walk_chain(slot);
#pragma unroll
    for (int id = FIRST_INTERPRETER; id < RUNTIME_COUNT; id++) {
        if (is_walked || !space || !is_runtime_loaded(id) || !(attached >> id & 1))
            continue;
        chain->interpreter = space->runtimes.interpreters[id - FIRST_INTERPRETER];
        is_walked = walk_chain(slot);
    }
    if (is_walked && has_missed)
        remember_address_layout(walk, chain);
}
