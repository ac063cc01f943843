/* The ways to get from a frame to its caller. Each returns a walk_outcome. */
#pragma once

#include "bpf/core/maps.h"

#define BIT(number) (1U << (number))
/* Many stacks end within this, and memory that is not in the cache is slow to copy. */
#define FIRST_WINDOW_SIZE 1024

/* The stack is read a block at a time, since a read costs more than the bytes in it. */
GLOBAL int fill_window(__u32 slot, __u64 address)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    /* Starting a little lower catches the saved frame pointer, but an unread page may be absent. */
    __u64 page = address & ~(COPY_PAGE_SIZE - 1ULL);
    __u64 start = (address & ~7ULL) - 64;
    if (start < page && start - walk->window_address >= walk->window_size)
        start = page;
    __u64 size = page + COPY_PAGE_SIZE - start;
    __u64 most = walk->window_size ? WINDOW_SIZE : FIRST_WINDOW_SIZE;
    size = (size < most ? size : most) - 1;
    OPAQUE(size);
    size = size % WINDOW_SIZE + 1;
    walk->window_address = start;
    walk->window_size = 0;
    if (bpf_probe_read_user(walk->window, size, (void *)start) < 0)
        return 0;
    walk->window_size = size;
    return 1;
}

/* Whether the word, which must be aligned, could be read. */
INLINE int read_stack(__u32 slot, struct walk *walk, __u64 address, __u64 *value)
{
    if (address % 8 ||
        (address - walk->window_address >= walk->window_size && !fill_window(slot, address)))
        return 0;
    *value = walk->window[(address - walk->window_address) % WINDOW_SIZE / sizeof(__u64)];
    return 1;
}

INLINE void push_frame(struct walk *walk, __u64 address)
{
    __u64 index = walk->first_user_frame + walk->depth;
    OPAQUE(index);
    if (index < sizeof(walk->frames) / sizeof(walk->frames[0]))
        walk->frames[index] = address;
    walk->depth++;
    walk->stack_hash = mix(walk->stack_hash, address);
}

INLINE int give_to_general_walker(struct walk *walk)
{
    walk->needs_leaf_registers = 1;
    return WALK_MISSED;
}

/* The frames so far led through memory that no copy will have. A walk starts over from here. */
INLINE void settle_frames(struct walk *walk)
{
    walk->settled_depth = walk->depth;
    walk->miss.position = walk->at;
}

/* Changes the position only on success, so that the general walker can start from it. */
INLINE int step_by_offsets(__u32 slot, struct walk *walk, const struct rule *rule)
{
    struct walk_position *at = &walk->at;
    __u64 base = rule->cfa_register % REGISTER_COUNT;
    __u8 flags = rule->flags;
    if (!(at->known >> base & 1))
        return give_to_general_walker(walk);
    __u64 cfa = at->registers[base] + rule->cfa_offset;
    if (flags & RULE_CFA_IS_LOADED) {
        if (!read_stack(slot, walk, cfa, &cfa) ||
            (rule->cfa_addend & CFA_IS_LOADED_TWICE && !read_stack(slot, walk, cfa, &cfa)))
            return WALK_MISSED;
        cfa += rule->cfa_addend & ~CFA_IS_LOADED_TWICE;
    }

    __u64 caller;
#ifdef REGISTER_LINK
    if (flags & RULE_RETURN_IN_LINK) {
        if (!(at->known & BIT(REGISTER_LINK)))
            return give_to_general_walker(walk);
        caller = at->registers[REGISTER_LINK];
    } else
#endif
        if (!may_be_caller_frame(rule, cfa, at->registers[REGISTER_SP], at->is_exact) ||
            !read_stack(slot, walk, cfa + rule->return_offset, &caller))
        return WALK_MISSED;

    __u32 known = flags & RULE_FP_IS_LOST ? 0 : at->known & BIT(REGISTER_FP);
    if (flags & (RULE_FP_AT_CFA | RULE_FP_AT_FP)) {
        __u64 saved_at = flags & RULE_FP_AT_CFA ? cfa : at->registers[REGISTER_FP];
        if (!(flags & RULE_FP_AT_CFA) && !known)
            return give_to_general_walker(walk);
        if (!read_stack(slot, walk, saved_at + rule->fp_offset, &at->registers[REGISTER_FP]))
            return WALK_MISSED;
        known = BIT(REGISTER_FP);
    }
    if (rule->base_slot > 0 &&
        read_stack(slot, walk, cfa - 8LL * rule->base_slot, &at->registers[REGISTER_BASE]))
        known |= BIT(REGISTER_BASE);
    at->known = known | BIT(REGISTER_SP) | kept_registers(rule, at->known);
    walk->has_changed_stack |= (cfa - at->registers[REGISTER_SP]) / MAX_STACK_COPY;
    at->registers[REGISTER_SP] = cfa;
    at->is_exact = !!(flags & RULE_CALLER_IS_EXACT);
    at->address = (caller & CODE_ADDRESS_MASK) - !at->is_exact;
    return WALK_GOES_ON;
}

/* Signal frames are rare, and going through the window would take much of BPF's own stack. */
INLINE int read_context_word(__u64 address, __u64 *value)
{
    return address % 8 == 0 && bpf_probe_read_user(value, sizeof(*value), (void *)address) == 0;
}

/* To the code that a signal interrupted, given the address of its ucontext_t. */
GLOBAL int step_through_context(__u32 slot, __u64 context)
{
    struct walk *walk = walk_of(slot);
    __u64 pc;
    __u64 sp;
    __u64 fp;
    if (!walk || !read_context_word(context + SIGNAL_CONTEXT_FP, &fp) ||
        !read_context_word(context + SIGNAL_CONTEXT_SP, &sp) ||
        !read_context_word(context + SIGNAL_CONTEXT_PC, &pc))
        return WALK_MISSED;
    struct walk_position *at = &walk->at;
    at->known = BIT(REGISTER_SP) | BIT(REGISTER_FP);
#ifdef REGISTER_LINK
    if (read_context_word(context + SIGNAL_CONTEXT_LINK, &at->registers[REGISTER_LINK]))
        at->known |= BIT(REGISTER_LINK);
#endif
    at->registers[REGISTER_SP] = sp;
    at->registers[REGISTER_FP] = fp;
    at->address = pc;
    at->is_exact = 1;
    return WALK_GOES_ON;
}

GLOBAL int step_by_frame_pointer(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return WALK_MISSED;
    struct walk_position *at = &walk->at;
    __u64 code = 0;
    if (at->is_exact || LOADED_RUNTIMES & ALL_INTERPRETERS)
        bpf_probe_read_user(&code, sizeof(code), (void *)at->address);
    /* The page is being faulted in, most likely for a function's first instruction. */
    if (at->is_exact && !code)
        return WALK_MISSED;
    enum frame_progress progress = at->is_exact ? frame_progress(code) : caller_progress(code);
    __u64 fp = at->registers[REGISTER_FP];
    if (progress == FRAME_IS_SET && (at->known & BIT(REGISTER_FP)) &&
        (fp % 8 || fp - at->registers[REGISTER_SP] > MAX_FRAME_POINTER_DISTANCE))
        return WALK_NO_FRAME_POINTER;
    struct rule rule = frame_pointer_rule(progress);
    return step_by_offsets(slot, walk, &rule);
}
