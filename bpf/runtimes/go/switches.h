/*
 * The step over one of Go's stack switches, which both walkers take in the same way:
 *
 *   1. read the word at go_word_address(), if there is one;
 *   2. call go_switch(), which moves the position to where the function's frame is;
 *   3. if it says so, pop that frame as for RULE_OFFSETS, and call go_after_pop().
 *
 * These rules never recover the frame pointer, so `fp_offset` is free to be their operand.
 */
#pragma once

#include "records.h"
#include "tables.h"

#define GO_INLINE static inline __attribute__((always_inline))

enum go_rule_kind {
    RULE_GO_UNKNOWN =
        FIRST_RULE_OF(RUNTIME_go), /* the stack pointer is somewhere that no table describes */
    RULE_GO_SCHEDULER,             /* an ordinary frame, below which the thread changes goroutine */
    RULE_GO_CLONE,                 /* an ordinary frame in the parent, and the root in the child */
    RULE_GO_VFORK,                 /* the return address waits in register `operand` */
    RULE_GO_ALIGNED,               /* the frame is at the frame pointer plus `operand` */
    RULE_GO_INJECTED,              /* arm64: a signal handler faked the call, and pushed the link */
    RULE_GO_MOVED_LINK, /* arm64: the caller has no frame yet, and its link is in `operand` */
    /* The rest need the thread's state. */
    RULE_GO_SYSTEM_STACK,  /* the frame is where the goroutine stopped */
    RULE_GO_MORESTACK,     /* so is the caller's, whose PC is saved too */
    RULE_GO_C_CALL,        /* the frame's depth in the goroutine's stack is at SP plus `operand` */
    RULE_GO_CALLBACK,      /* the frame is at `system_sp`, with the next of those at `operand` */
    RULE_GO_CALLBACK_EDGE, /* the same function before and after, still on the system stack */
};

enum go_outcome {
    GO_POP_FRAME,
    GO_AT_CALLER,
    GO_AT_ROOT,
    GO_STUCK,
};

/* Room that a faked call makes for the link register, keeping the stack aligned. */
#define GO_INJECTED_SIZE 16

GO_INLINE int go_needs_thread(const struct rule *rule)
{
    return rule->kind >= RULE_GO_SYSTEM_STACK;
}

/* 0 if the step needs no word from the stack. */
GO_INLINE __u64 go_word_address(const struct walk_position *at, const struct rule *rule)
{
    __u64 sp = at->registers[REGISTER_SP];
    switch (rule->kind) {
    case RULE_GO_INJECTED:
    case RULE_GO_C_CALL:
    case RULE_GO_CALLBACK_EDGE:
        return sp + rule->fp_offset;
    case RULE_GO_CALLBACK:
        return at->runtimes.go.system_sp ? at->runtimes.go.system_sp + rule->fp_offset : 0;
    default:
        return 0;
    }
}

GO_INLINE void go_set_link(struct walk_position *at __attribute__((unused)),
                           __u64 link __attribute__((unused)))
{
#ifdef REGISTER_LINK
    at->registers[REGISTER_LINK] = link;
    at->known |= 1U << REGISTER_LINK;
#endif
}

GO_INLINE enum go_outcome go_return_to(struct walk_position *at, __u64 sp, __u64 return_address)
{
    at->registers[REGISTER_SP] = sp;
    at->known = 1U << REGISTER_SP;
    at->address = return_address - 1;
    at->is_exact = 0;
    return GO_AT_CALLER;
}

GO_INLINE enum go_outcome go_move_to(struct walk_position *at, __u64 sp)
{
    at->registers[REGISTER_SP] = sp;
    return GO_POP_FRAME;
}

GO_INLINE enum go_outcome go_return_with_link(struct walk_position *at, __u64 number)
{
#ifdef REGISTER_LINK
    if (at->known >> number & at->known >> REGISTER_LINK & 1) {
        go_return_to(at, at->registers[REGISTER_SP], at->registers[REGISTER_LINK]);
        go_set_link(at, at->registers[number]);
        return GO_AT_CALLER;
    }
#endif
    (void)at, (void)number;
    return GO_STUCK;
}

/* Preemption comes this way too. It lets go of the goroutine, and then the stack starts here. */
GO_INLINE enum go_outcome go_leave_morestack(struct walk_position *at)
{
    if (at->runtimes.go.is_in_scheduler ||
        (at->runtimes.go.is_known && !at->runtimes.go.stack_high))
        return GO_AT_ROOT;
    if (!at->runtimes.go.saved_sp)
        return GO_STUCK;
    go_return_to(at, at->runtimes.go.saved_sp, at->runtimes.go.saved_pc);
    go_set_link(at, at->runtimes.go.saved_link);
    return GO_AT_CALLER;
}

GO_INLINE enum go_outcome go_switch(struct walk_position *at, const struct rule *rule, __u64 word)
{
    struct go_position *go = &at->runtimes.go;
    __u64 sp = at->registers[REGISTER_SP];
    __u64 system_sp = go->system_sp;
    __u64 number = (__u32)rule->fp_offset % REGISTER_COUNT;
    switch (rule->kind) {
    case RULE_GO_SCHEDULER:
        go->is_in_scheduler = 1;
        return GO_POP_FRAME;
    case RULE_GO_CLONE:
        return (at->known & 1) && at->registers[0] == 0 ? GO_AT_ROOT : GO_POP_FRAME;
    case RULE_GO_VFORK:
        return at->known >> number & 1 ? go_return_to(at, sp, at->registers[number]) : GO_STUCK;
    case RULE_GO_ALIGNED:
        if (!(at->known >> REGISTER_FP & 1))
            return GO_STUCK;
        return go_move_to(at, at->registers[REGISTER_FP] + rule->fp_offset);
    case RULE_GO_INJECTED:
        return GO_POP_FRAME;
    case RULE_GO_MOVED_LINK:
        return go_return_with_link(at, number);
    case RULE_GO_SYSTEM_STACK:
        return go->saved_sp ? go_move_to(at, go->saved_sp) : GO_STUCK;
    case RULE_GO_MORESTACK:
        return go_leave_morestack(at);
    case RULE_GO_C_CALL:
        if (word - 1 >= go->stack_high - go->stack_low)
            return GO_STUCK;
        return go_move_to(at, go->stack_high - word);
    case RULE_GO_CALLBACK:
        go->system_sp = word;
        return system_sp ? go_move_to(at, system_sp) : GO_STUCK;
    case RULE_GO_CALLBACK_EDGE:
        if (system_sp == sp)
            go->system_sp = word;
        return GO_POP_FRAME;
    default:
        return GO_STUCK;
    }
}

GO_INLINE void go_after_pop(struct walk_position *at, const struct rule *rule, __u64 word)
{
    if (rule->kind != RULE_GO_INJECTED)
        return;
    at->registers[REGISTER_SP] += GO_INJECTED_SIZE;
    go_set_link(at, word);
}
