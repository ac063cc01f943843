/*
 * A virtual thread that resumes gets only its innermost frames back. The others stay frozen in a
 * chain of chunks on the heap, and the last on the stack returns to a barrier. Frozen frames hold
 * distances in words where others hold pointers into the stack.
 */
#pragma once

#include "bpf/runtimes/hotspot/steps.h"

/* Bytes under the frame pointer of the entry, which is the carrier's call of the continuation. */
#define HOTSPOT_ENTRY_SIZE 64
#define HOTSPOT_CONTINUATION_SLOT 48
#define HOTSPOT_ENTRY_FLAG_SLOT 32 /* 0 or 1, and in the upper half the words of arguments */
#define HOTSPOT_MOST_STACK_ARGUMENTS 32
#define HOTSPOT_MOST_EMPTY_CHUNKS 2
/* "StubRout", with which the name of each blob of the JVM's routines begins. */
#define HOTSPOT_NAME_OF_ROUTINES 0x74756f5262757453ULL

/* A word of the heap is of the sample's moment only if it is read as the stack is. */
HOTSPOT_SHARED __u32 hotspot_heap_int(struct hotspot_walker *walker, __u64 address)
{
    return hotspot_stack(walker, address & ~7ULL) >> (address & 4) * 8;
}

HOTSPOT_SHARED __u64 hotspot_heap_reference(struct hotspot_walker *walker, __u64 address)
{
    return hotspot_decode_reference(&walker->vm->references,
                                    hotspot_stack(walker, address & ~7ULL) >> (address & 4) * 8);
}

/* `link` is where the frame pointer of the frame at `sp` was saved, under its return address. */
HOTSPOT_SHARED int hotspot_land_in_chunk(struct hotspot_walker *walker, __u64 link, __u64 sp)
{
    __u64 fp = link + 8 * hotspot_stack(walker, link);
    walker->at->registers[REGISTER_SP] = sp;
    return hotspot_return_to(walker, hotspot_stack(walker, link + 8), sp, fp);
}

/* Goes to the first frame of the position's chunk, or after the last back to the thread's stack. */
HOTSPOT_SHARED int hotspot_enter_chunk(struct hotspot_walker *walker)
{
    const struct hotspot_chunk_layout *layout = &walker->vm->chunk;
    struct hotspot_position *state = &walker->at->runtimes.hotspot;
    for (int i = 0; i <= HOTSPOT_MOST_EMPTY_CHUNKS && state->chunk; i++) {
        __u64 start = state->chunk + layout->frames;
        __u64 sp = start + 8ULL * hotspot_heap_int(walker, state->chunk + layout->sp);
        state->chunk_end = start + 8ULL * hotspot_heap_int(walker, state->chunk + layout->bottom);
        if (state->chunk_end == start) /* it could not be read */
            return 0;
        if (layout->argument_size)
            state->chunk_end -=
                8ULL * hotspot_heap_int(walker, state->chunk + layout->argument_size);
        /* A thread that is yielding may have frozen the frames that were just walked. */
        if (sp < state->chunk_end)
            return hotspot_land_in_chunk(walker, sp - 16, sp) &&
                   walker->at->address != state->wrapper_caller;
        state->chunk = hotspot_heap_reference(walker, state->chunk + layout->parent);
    }
    __u64 fp = state->entry_fp;
    walker->at->registers[REGISTER_SP] = fp;
    return !state->chunk && hotspot_return_to(walker, hotspot_stack(walker, fp + 8), fp + 16,
                                              hotspot_stack(walker, fp));
}

/*
 * Java returns to only two of the JVM's routines. This is no taught rule, which the cache may drop:
 * a copy of the stack lacks the chunks, so a sample that misses here has lost its callers.
 */
HOTSPOT_SHARED int hotspot_is_at_barrier(struct hotspot_walker *walker,
                                         const struct hotspot_blob *blob)
{
    const struct walk_position *at = walker->at;
    if (blob->is_method || at->is_exact || hotspot_callee(at) != HOTSPOT_CALLEE_JAVA ||
        at->address + 1 == walker->vm->call_stub_return)
        return 0;
    __u64 name = hotspot_read(walker, blob->block + walker->vm->blob.name.offset, 8);
    return hotspot_read(walker, name, 8) == HOTSPOT_NAME_OF_ROUTINES;
}

/* The words of arguments that an entry with this frame pointer states, or -1 if there is none. */
HOTSPOT_SHARED __s64 hotspot_entry_arguments(struct hotspot_walker *walker, __u64 fp)
{
    __u64 flag = hotspot_stack(walker, fp - HOTSPOT_ENTRY_FLAG_SLOT);
    __u64 caller = hotspot_stack(walker, fp + 8) & CODE_ADDRESS_MASK;
    return (__u32)flag <= 1 && hotspot_is_in(&walker->vm->code, caller) ? (__s64)(flag >> 32) : -1;
}

/*
 * The entry lies above the last frame's arguments. The frame pointer does not lead to it: a frame
 * that was thawed by a plain copy has kept the one of its earlier carrier.
 */
HOTSPOT_SHARED int hotspot_find_entry(struct hotspot_walker *walker)
{
    __u64 sp = walker->at->registers[REGISTER_SP];
    for (__s64 words = 0; words <= HOTSPOT_MOST_STACK_ARGUMENTS; words += 2) {
        __u64 fp = sp + 8 * words + HOTSPOT_ENTRY_SIZE;
        __s64 stated = hotspot_entry_arguments(walker, fp);
        /* Deoptimization leaves the arguments where they are, and states none. */
        if (stated < 0 || (stated && stated != words && stated != words - 1))
            continue;
        /* What pads an odd number of arguments, right under the entry, can look like its end. */
        __u64 next_fp = fp + 16 + HOTSPOT_ENTRY_SIZE;
        int is_padding = hotspot_entry_arguments(walker, next_fp) == (__s64)((fp + 8 - sp) / 8);
        walker->at->runtimes.hotspot.entry_fp = is_padding ? next_fp : fp;
        return 1;
    }
    return 0;
}

/* Finds the first chunk, by the entry that has been found. Then it is to be entered. */
HOTSPOT_SHARED int hotspot_cross_barrier(struct hotspot_walker *walker)
{
    struct hotspot_position *state = &walker->at->runtimes.hotspot;
    __u64 continuation = hotspot_stack(walker, state->entry_fp - HOTSPOT_CONTINUATION_SLOT);
    state->chunk = hotspot_heap_reference(walker, continuation + walker->vm->chunk.tail);
    return state->chunk && walker->vm->chunk.frames;
}

enum hotspot_thaw {
    HOTSPOT_FROZEN_STUCK,
    HOTSPOT_FROZEN_STEPPED,
    HOTSPOT_CHUNK_ENDED, /* the next is to be entered */
};

/* `frame_size` is 0 for an interpreted frame, and only then is `found` set. */
HOTSPOT_SHARED enum hotspot_thaw hotspot_step_frozen(struct hotspot_walker *walker,
                                                     __u64 frame_size,
                                                     struct hotspot_activation *found)
{
    const struct hotspot_process *vm = walker->vm;
    struct hotspot_position *state = &walker->at->runtimes.hotspot;
    __u64 sender_sp = walker->at->registers[REGISTER_SP] + frame_size;
    __u64 link = sender_sp - 16;
    __u64 reach = sender_sp + 16;
    if (!frame_size) {
        link = walker->at->registers[REGISTER_FP];
        found->bytecode = hotspot_stack(walker, link - vm->bytecode_slot);
        /* Its first local is the furthest word of it. */
        reach = link + 8 * hotspot_stack(walker, link - vm->bytecode_slot + 8) + 8;
        found->method = hotspot_stack(walker, link - HOTSPOT_METHOD_SLOT);
        sender_sp = link + 8 * hotspot_stack(walker, link - HOTSPOT_SENDER_SP_SLOT);
    }
    if (link >= state->chunk_end)
        return HOTSPOT_FROZEN_STUCK;
    if (reach < state->chunk_end)
        return hotspot_land_in_chunk(walker, link, sender_sp) ? HOTSPOT_FROZEN_STEPPED
                                                              : HOTSPOT_FROZEN_STUCK;
    state->chunk = hotspot_heap_reference(walker, state->chunk + vm->chunk.parent);
    return HOTSPOT_CHUNK_ENDED;
}
