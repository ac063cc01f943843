/* Walks V8's code: its builtins, and all that is generated in a process that has it. */
#pragma once

#include "bpf/core/attachments.h"
#include "bpf/core/generated.h"

struct v8_walker {
    const struct v8_process *vm;
    struct walk_position *at;
    struct v8_memo *memo;
    struct walk *walk;
    __u32 slot;
};

INLINE __u64 v8_stack(struct v8_walker *walker, __u64 address)
{
    __u64 value;
    return read_stack(walker->slot, walker->walk, address, &value) ? value : 0;
}

INLINE void v8_read(struct v8_walker *walker, __u64 address, void *bytes, __u32 size)
{
    bpf_probe_read_user(bytes, size, (void *)address);
}

INLINE __u32 v8_type_in_map(struct v8_walker *walker, __u64 map);
INLINE void v8_note_function(struct v8_walker *walker);

#include "bpf/runtimes/v8/steps.h"

/* The type may be stale. But only that of bytecodes matters here, and their map never moves. */
INLINE __u32 v8_type_in_map(struct v8_walker *walker, __u64 map)
{
    __u32 type = recall(walker->walk, mix(1, map));
    if (!type)
        remember(walker->walk, mix(1, map), type = v8_read_type(walker, map));
    return type;
}

GLOBAL int v8_remember_if_lasting(__u32 slot, __u64 key);

/*
 * A function that is freed often leaves all its places to the next of its kind, so its identity is
 * read each time. Node.js's own are never freed, and many of a stack's frames are theirs. Should
 * one be moved, no other gets both its record's place and its feedback cell's.
 */
INLINE void v8_note_function(struct v8_walker *walker)
{
    struct v8_memo *memo = walker->memo;
    struct v8_scratch *scratch = &walker->walk->runtimes.v8;
    struct {
        __u64 shared, context, feedback_cell;
    } closure;
    v8_read(walker, memo->closure - 1 + walker->vm->shared_offset, &closure, sizeof(closure));
    memo->shared = closure.shared;
    __u64 key = mix(mix(closure.shared, closure.feedback_cell), walker->at->address);
    scratch->is_lasting = memo->identity = recall(walker->walk, key);
    if (memo->identity)
        return;
    memo->identity = v8_identify(walker, memo->shared);
    if (!walker->at->is_exact && memo->script_id && memo->script != scratch->own_script)
        v8_remember_if_lasting(walker->slot, key);
}

#define V8_MOST_COPIED_CLOSURES 128
#define V8_REPEATS_AT_ONCE 24
#define V8_KNOWN_AT_ONCE 12
#define V8_SECOND_SHIFT 30
#define V8_KNOWN_FRAMES 1024

/* An interpreted frame of Node.js's own, as an earlier walk described it. */
struct v8_known_frame {
    __u64 seal;
    __u64 identity;
    __u64 position;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, V8_KNOWN_FRAMES);
    __type(key, __u32);
    __type(value, struct v8_known_frame);
} v8_known_frames SEC(".maps");

/* Starts each global function. */
#define V8_WALKER(walker, failure)                                  \
    ONLY_IF_LOADED(v8);                                             \
    struct walk *walk = walk_of(slot);                              \
    const struct runtime_processes *processes = processes_of(walk); \
    if (!walk || !processes)                                        \
        return failure;                                             \
    struct v8_walker walker = {&processes->v8, &walk->at, &walk->runtimes.v8.memo, walk, slot}

INLINE void v8_begin(struct walk *walk, const struct v8_process *process)
{
    struct v8_scratch *scratch = &walk->runtimes.v8;
    scratch->builtins_size = 0;
    if (process)
        *scratch = (struct v8_scratch){process->builtins, .builtins_size = process->builtins_size};
}

INLINE int v8_claims(const struct walk *walk, int is_generated)
{
    const struct v8_scratch *scratch = &walk->runtimes.v8;
    __u64 address = walk->at.address;
    return scratch->builtins_size && (is_generated || address == scratch->last_caller ||
                                      address - scratch->builtins < scratch->builtins_size);
}

/* Whether the memo's script is part of Node.js itself, whose names start with "node:". */
INLINE int v8_is_script_lasting(struct v8_walker *walker)
{
    const __u64 prefix = 0x3a65646f6eULL;
    const __u64 characters_offset = 16;
    __u64 key = mix(walker->memo->script, walker->memo->script_id);
    __u32 answer = recall(walker->walk, key);
    if (!answer) {
        __u64 name = v8_word(walker, walker->memo->script - 1 + V8_SCRIPT_NAME_OFFSET);
        __u64 start = v8_is_reference(name) ? v8_word(walker, name - 1 + characters_offset) : 0;
        answer = 1 + (start << 24 == prefix << 24);
        remember(walker->walk, key, answer);
    }
    return answer - 1;
}

GLOBAL int v8_remember_if_lasting(__u32 slot, __u64 key)
{
    V8_WALKER(walker, 0);
    if (v8_is_script_lasting(&walker))
        remember(walk, key, walker.memo->identity);
    else
        walk->runtimes.v8.own_script = walker.memo->script;
    return 0;
}

/* These three leave their results in the walk's planned frame and rule. */
GLOBAL int v8_plan_bare_leaf(__u32 slot)
{
    V8_WALKER(walker, 0);
    return v8_describe_bare_leaf(&walker, &walk->planned_frame, &walk->planned_rule);
}

GLOBAL int v8_plan_leaf(__u32 slot)
{
    V8_WALKER(walker, 0);
    v8_describe_frame(&walker, &walk->planned_frame);
    walk->planned_rule = v8_frame_rule(&walker);
    return 0;
}

GLOBAL int v8_push_leaf_and_plan_twin(__u32 slot)
{
    V8_WALKER(walker, 0);
    struct generated_frame leaf = walk->planned_frame;
    v8_describe_twin(&walker, &leaf, &walk->planned_frame);
    push_generated_frame(walk, RUNTIME_v8, &leaf);
    return 0;
}

INLINE int v8_follow(__u32 slot, struct walk *walk, const struct rule *rule)
{
    if (step_by_offsets(slot, walk, rule) != WALK_GOES_ON)
        return give_up_in_generated_code(walk);
    push_generated_frame(walk, RUNTIME_v8, &walk->planned_frame);
    return WALK_GOES_ON;
}

GLOBAL int v8_walk_leaf(__u32 slot)
{
    ONLY_IF_LOADED(v8);
    struct walk *walk = walk_of(slot);
    if (!walk)
        return WALK_MISSED;
    if (!v8_plan_bare_leaf(slot)) {
        if (!v8_has_frame_pointer(&walk->at))
            return give_up_in_generated_code(walk);
        v8_plan_leaf(slot);
        v8_push_leaf_and_plan_twin(slot);
    }
    return v8_follow(slot, walk, &walk->planned_rule);
}

/* A function's frame, from its bytecode offset up. */
struct v8_frame {
    __u64 offset, bytecodes, argument_count, closure, context, caller_fp, return_address;
};

/* NULL unless all of the walk's frame is in the window. */
INLINE const struct v8_frame *v8_frame_in_window(const struct walk *walk)
{
    __u64 fp = walk->at.registers[REGISTER_FP];
    __u64 offset = fp - V8_OFFSET_SLOT - walk->window_address;
    if (fp - V8_CLOSURE_SLOT < walk->at.registers[REGISTER_SP] || offset & ~(WINDOW_SIZE - 8ULL) ||
        offset + sizeof(struct v8_frame) > walk->window_size)
        return NULL;
    OPAQUE(offset);
    return (const void *)&walk->window[offset % WINDOW_SIZE / sizeof(__u64)];
}

INLINE void v8_leave_frame(struct walk *walk, const struct v8_frame *frame)
{
    struct walk_position *at = &walk->at;
    at->registers[REGISTER_SP] = at->registers[REGISTER_FP] - V8_OFFSET_SLOT + sizeof(*frame);
    at->registers[REGISTER_FP] = frame->caller_fp;
    at->address = (frame->return_address & CODE_ADDRESS_MASK) - 1;
}

/* Deep stacks are mostly recursion. This takes the frames in the window that are like the last. */
GLOBAL int v8_repeat_frame(__u32 slot)
{
    ONLY_IF_LOADED(v8);
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    const struct v8_scratch *scratch = &walk->runtimes.v8;
    __u64 bytecode = V8_BYTECODE_OFFSET(walk->planned_frame.identity);
    for (int i = 0; i < V8_REPEATS_AT_ONCE && walk->at.address == scratch->last_caller; i++) {
        const struct v8_frame *frame = v8_frame_in_window(walk);
        if (!frame || frame->closure != scratch->memo.closure || !v8_is_reference(frame->context) ||
            (bytecode && frame->offset != bytecode << 32) || walk->frames_left <= 1)
            break;
        walk->frames_left--;
        push_generated_frame(walk, RUNTIME_v8, &walk->planned_frame);
        v8_leave_frame(walk, frame);
    }
    return 0;
}

/*
 * A script runs under a dozen interpreted frames of Node.js's own, which need no read of the heap:
 * no other function gets the places of their closure, context and bytecodes within a second.
 */
INLINE __u64 v8_frame_key(const struct walk *walk, const struct v8_frame *frame)
{
    __u64 key = mix(walk->sample.space_version, walk->sample.header.time >> V8_SECOND_SHIFT);
    key = mix(mix(key, walk->at.address), frame->closure);
    return mix(mix(mix(key, frame->context), frame->bytecodes), frame->offset);
}

/* It covers the whole entry, which another CPU may be writing. */
INLINE __u64 v8_seal(__u64 key, const struct generated_frame *frame)
{
    return key ^ mix(frame->identity, frame->position);
}

GLOBAL int v8_keep_planned_frame(__u32 slot)
{
    ONLY_IF_LOADED(v8);
    struct walk *walk = walk_of(slot);
    const struct v8_frame *frame = walk ? v8_frame_in_window(walk) : NULL;
    if (!frame)
        return 0;
    __u64 key = v8_frame_key(walk, frame);
    const struct generated_frame *planned = &walk->planned_frame;
    struct v8_known_frame *known = element(&v8_known_frames, key % V8_KNOWN_FRAMES);
    if (known)
        *known =
            (struct v8_known_frame){v8_seal(key, planned), planned->identity, planned->position};
    return 0;
}

GLOBAL int v8_pass_known_frames(__u32 slot)
{
    ONLY_IF_LOADED(v8);
    struct walk *walk = walk_of(slot);
    for (int i = 0; walk && i < V8_KNOWN_AT_ONCE && walk->frames_left > 1; i++) {
        const struct v8_frame *frame = v8_frame_in_window(walk);
        if (!frame)
            break;
        __u64 key = v8_frame_key(walk, frame);
        const struct v8_known_frame *known = element(&v8_known_frames, key % V8_KNOWN_FRAMES);
        if (!known)
            break;
        struct generated_frame described = {walk->at.address, READ_ONCE(known->identity),
                                            READ_ONCE(known->position)};
        if (known->seal != v8_seal(key, &described))
            break;
        walk->frames_left--;
        push_generated_frame(walk, RUNTIME_v8, &described);
        v8_leave_frame(walk, frame);
    }
    return 0;
}

/* All in one, since a call costs as much as the rest where returns are guarded. */
GLOBAL int v8_walk_caller(__u32 slot)
{
    V8_WALKER(walker, WALK_MISSED);
    if (walk->at.is_exact || !v8_has_frame_pointer(&walk->at))
        return give_up_in_generated_code(walk);
    struct v8_scratch *scratch = &walk->runtimes.v8;
    scratch->last_caller = walk->at.address;
    v8_describe_frame(&walker, &walk->planned_frame);
    if (scratch->is_lasting && V8_BYTECODE_OFFSET(walk->planned_frame.identity))
        v8_keep_planned_frame(slot);
    struct rule rule = v8_frame_rule(&walker);
    int outcome = v8_follow(slot, walk, &rule);
    if (outcome != WALK_GOES_ON || !walk->planned_frame.identity)
        return outcome;
    if (walk->at.address == scratch->last_caller &&
        v8_stack(&walker, walk->at.registers[REGISTER_FP] - V8_CLOSURE_SLOT) ==
            walker.memo->closure)
        v8_repeat_frame(slot);
    if (V8_BYTECODE_OFFSET(walk->planned_frame.identity))
        v8_pass_known_frames(slot);
    return outcome;
}

INLINE int v8_walk_frame(__u32 slot, const struct walk *walk)
{
    return walk->at.is_exact ? v8_walk_leaf(slot) : v8_walk_caller(slot);
}

INLINE int v8_step(__u32 slot, struct walk *walk, const struct rule *rule)
{
    return give_to_general_walker(walk);
}

INLINE void v8_finish(__u32 slot, struct walk *walk, int is_missed)
{
}

/* Takes `copy_next` from one frame to the next, and returns whether there is one. */
GLOBAL int v8_copy_closure(__u32 slot)
{
    V8_WALKER(walker, 0);
    __u64 fp = walk->copy_next;
    __u64 closure = v8_stack(&walker, fp - V8_CLOSURE_SLOT);
    __u64 field = closure - 1 + walker.vm->shared_offset;
    if (v8_is_reference(closure) && closure != walk->copy_end &&
        bpf_probe_read_user(walk->attachment_bytes, sizeof(__u64), (void *)field) == 0) {
        walk->copy_end = closure;
        send_attachment(walk, RECORD_MEMORY, field, sizeof(__u64));
    }
    walk->copy_next = v8_stack(&walker, fp);
    return walk->copy_next > fp;
}

GLOBAL int v8_copy_closures(__u32 slot)
{
    V8_WALKER(walker, 0);
    walk->copy_next = v8_register(walker.at, REGISTER_FP);
    walk->copy_end = 0;
    for (int i = 0; i < V8_MOST_COPIED_CLOSURES && v8_copy_closure(slot); i++)
        continue;
    return 0;
}

/* A young closure may have moved within a millisecond, so the general walker needs it copied. */
INLINE __u64 v8_copy_stacks(__u32 slot, struct walk *walk, __u64 sp)
{
    if (is_runtime_loaded(RUNTIME_v8) && walk->runtimes.v8.builtins_size)
        v8_copy_closures(slot);
    return 0;
}
