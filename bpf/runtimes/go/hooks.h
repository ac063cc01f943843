/* Go's stack switches: crossing them, and copying both sides of them at a miss. */
#pragma once

#include "bpf/core/step.h"
#include "bpf/runtimes/go/labels.h"

/* Threads that Go starts without libc have a system stack of at most this size. */
#define GO_OWN_SYSTEM_STACK (32 * 1024)
/* A goroutine's stack up to this size is copied whole when it is not the one in use. */
#define GO_SMALL_STACK (32 * 1024)
#define GO_VDSO_FRAMES 3

INLINE void go_begin(struct walk *walk, const struct go_process *process)
{
    walk->runtimes.go = (struct go_scratch){};
    if (process)
        walk->runtimes.go.process = *process;
}

/* Labels take five nested calls, for which there is no room while a miss is being sent. */
INLINE void go_finish(__u32 slot, struct walk *walk, int is_missed)
{
    go_send_labels(slot);
    if (!is_missed || walk->runtimes.go.process.layout.label_format != GO_LABELS_NONE)
        return;
    go_find_thread(slot);
    if (walk->runtimes.go.goroutine)
        go_guess_labels(slot);
}

INLINE int go_step(__u32 slot, struct walk *walk, const struct rule *rule)
{
    struct walk_position *at = &walk->at;
    if (go_needs_thread(rule))
        go_read_thread(slot);
    __u64 word = go_read(go_word_address(at, rule), 0);
    enum go_outcome outcome = go_switch(at, rule, word);
    if (outcome == GO_AT_CALLER)
        return WALK_GOES_ON;
    if (outcome == GO_AT_ROOT)
        return WALK_WHOLE;
    /* The position may have moved by now, so the general walker has to start over. */
    if (outcome == GO_STUCK || step_by_offsets(slot, walk, rule) != WALK_GOES_ON)
        return give_to_general_walker(walk);
    go_after_pop(at, rule, word);
    return WALK_GOES_ON;
}

/* The runtime only estimates the bounds of a system stack that libc made. */
INLINE __u64 go_system_stack_top(struct walk *walk, __u64 sp)
{
    __u64 low = go_read(walk->runtimes.go.g0, GO_G_STACK_LOW);
    __u64 high = go_read(walk->runtimes.go.g0, GO_G_STACK_HIGH);
    return high - low <= GO_OWN_SYSTEM_STACK && sp - low <= high - low ? high : stack_top(walk, sp);
}

/*
 * Where the goroutine's frames begin while its thread is on the system stack. A call of the vDSO
 * saves nothing in the goroutine, but leaves a short chain of frame pointers that leads back to it.
 */
INLINE __u64 go_idle_stack_start(const struct walk_position *at)
{
    const struct go_position *state = &at->runtimes.go;
    __u64 size = state->stack_high - state->stack_low;
    if (size <= GO_SMALL_STACK)
        return state->stack_low;
    __u64 start = state->saved_sp - state->stack_low < size ? state->saved_sp : state->stack_high;
    __u64 fp = at->registers[REGISTER_FP];
    for (int i = 0; i < GO_VDSO_FRAMES && fp - state->stack_low >= size; i++)
        fp = go_read(fp, 0);
    return fp - state->stack_low < size && fp < start ? fp : start;
}

/*
 * At a miss in a Go thread, which may be in a process that has no space yet, copies the stack that
 * `sp` is not in. Returns the top of the one that it is in, or 0 if the thread is not Go's.
 */
INLINE __u64 go_copy_stacks(__u32 slot, struct walk *walk, __u64 sp)
{
    go_read_thread(slot);
    const struct go_position *state = &walk->at.runtimes.go;
    if (!state->is_known)
        return 0;
    walk->miss.position.runtimes.go = *state;
    if (sp - state->stack_low < state->stack_high - state->stack_low) {
        __u64 system_sp = state->system_sp;
        if (system_sp)
            copy_memory(slot, system_sp, go_system_stack_top(walk, system_sp));
        return state->stack_high;
    }
    if (state->stack_high)
        copy_memory(slot, go_idle_stack_start(&walk->at), state->stack_high);
    return go_system_stack_top(walk, sp);
}
