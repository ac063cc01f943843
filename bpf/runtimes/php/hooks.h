/*
 * PHP's chain of calls. Builtins are in it too. A call that has a native call of the loop to itself
 * is flagged, and ends a run.
 */
#pragma once

#include "bpf/runtimes/php/function.h"

#define PHP_CALL_ENDS_RUN (1U << 17)
#define PHP_CALL_IS_GENERATOR (1U << 24)
#define PHP_IS_TRAMPOLINE (1U << 18) /* of a function: it is about to become __call */
#define PHP_HOLDS_OBJECT 8           /* the low byte of a call's flags */

#define PHP_OP_SIZE 32
#define PHP_OP_LINE 24
#define PHP_OP_CODE 28
#define PHP_IS_A_CALL(code) ((code) == 60 || (code) == 130 || (code) == 131)
#define PHP_STACK_TOP (-32) /* from the pointer to the current call */

#define PHP_GENERATOR_CALL 56
#define PHP_GENERATOR_VALUES_TYPE 144
#define PHP_GENERATOR_DELEGATE 152

enum php_stage {
    PHP_AT_START,
    PHP_AT_LEAF,
    PHP_IN_CALLS,
    PHP_IN_DELEGATORS,
    PHP_REVERSING,
};

PORTABLE int php_has_op(const struct chain *chain, __u64 op)
{
    const struct php_layout *layout = php_layout_of(chain);
    const union php_function *function = &chain->cursor.php.function;
    __u64 offset = op - php_field(function, layout->ops);
    return offset % PHP_OP_SIZE == 0 &&
           offset / PHP_OP_SIZE < php_int_field(function, layout->op_count);
}

/* The loop keeps its place in a register, and saves it only before what could call or fail. */
PORTABLE __u32 php_line(struct chain *chain, int is_leaf)
{
    const struct php_cursor *cursor = &chain->cursor.php;
    __u64 op = is_leaf && php_has_op(chain, chain->last_preserved_register)
                   ? chain->last_preserved_register
                   : cursor->call.op;
    return cursor->function.type != PHP_BUILTIN && php_has_op(chain, op)
               ? chain_word(chain, op + PHP_OP_LINE)
               : 0;
}

/* A generator that yields from an array or an iterator does that outside the loop. */
PORTABLE int php_ends_run(struct chain *chain)
{
    const struct php_cursor *cursor = &chain->cursor.php;
    return chain->stage != PHP_IN_DELEGATORS && cursor->function.type != PHP_BUILTIN &&
           cursor->call.flags & PHP_CALL_ENDS_RUN &&
           !(cursor->call.flags & PHP_CALL_IS_GENERATOR &&
             (__u8)chain_word(chain, cursor->call.result + PHP_GENERATOR_VALUES_TYPE));
}

/* For the cursor's `call` and `function`. */
PORTABLE enum chain_outcome php_add_frame(struct chain *chain, int is_leaf)
{
    struct php_cursor *cursor = &chain->cursor.php;
    __u64 anchor = php_ends_run(chain) ? ANCHOR_NEXT_LOOP : ANCHOR_NONE;
    if (cursor->function.type == PHP_BUILTIN ? !cursor->function.name
                                             : cursor->function.flags & PHP_IS_TRAMPOLINE)
        return anchor ? chain_end_run(chain, anchor) : CHAIN_GOES_ON;
    __u64 identity = php_identify(chain);
    if (chain_is_new(chain, identity)) {
        php_copy_function(chain, cursor->call.function);
        chain->is_urgent |= identity & PHP_BY_ADDRESS;
    }
    return chain_add_frame(chain, (struct chain_frame){cursor->call.function, identity,
                                                       php_line(chain, is_leaf), anchor});
}

/* One call without a function stands for all the generators that yield from the running one. */
PORTABLE enum chain_outcome php_begin_delegators(struct chain *chain)
{
    struct php_cursor *cursor = &chain->cursor.php;
    struct chain_frame *running = chain_frame_at(chain, chain->summary.frame_count - 1ULL);
    /* One that is returning has been taken off already. */
    cursor->anchor = running ? running->anchor : ANCHOR_NONE;
    if (running)
        running->anchor = ANCHOR_NONE;
    cursor->generator = cursor->call.object;
    cursor->first_delegator = chain->summary.frame_count;
    chain->stage = PHP_IN_DELEGATORS;
    return CHAIN_GOES_ON;
}

/* The call of the next of them, outermost first. 0 once the running one is reached. */
PORTABLE __u64 php_next_delegator(struct chain *chain)
{
    struct php_cursor *cursor = &chain->cursor.php;
    __u64 generator = cursor->generator;
    cursor->generator = chain_word(chain, generator + PHP_GENERATOR_DELEGATE);
    if (cursor->generator)
        return chain_word(chain, generator + PHP_GENERATOR_CALL);
    cursor->last_delegator = chain->summary.frame_count - 1ULL;
    chain->stage = PHP_REVERSING;
    return 0;
}

PORTABLE enum chain_outcome php_reverse_delegators(struct chain *chain)
{
    struct php_cursor *cursor = &chain->cursor.php;
    struct chain_frame *first = chain_frame_at(chain, cursor->first_delegator++);
    struct chain_frame *last = chain_frame_at(chain, cursor->last_delegator--);
    if (first && last && cursor->first_delegator <= cursor->last_delegator + 1) {
        struct chain_frame spare = *first;
        *first = *last;
        *last = spare;
        return CHAIN_GOES_ON;
    }
    chain->stage = PHP_IN_CALLS;
    return cursor->anchor ? chain_end_run(chain, cursor->anchor) : CHAIN_GOES_ON;
}

/* Builtins that no PHP code called, such as at shutdown, have no loop to stand in. */
PORTABLE enum chain_outcome php_finish(struct chain *chain)
{
    struct chain_frame *last = chain_frame_at(chain, chain->summary.frame_count - 1ULL);
    if (chain->cursor.php.awaits_resumer)
        return chain_discard(chain);
    if (!last || last->anchor)
        return CHAIN_WHOLE;
    if (chain->cursor.php.function.type != PHP_BUILTIN)
        return CHAIN_BROKEN;
    chain->summary.frame_count--;
    return CHAIN_GOES_ON;
}

/*
 * A generator becomes the current call just before it is told who resumes it. Until then it has no
 * caller, or the last one: that has returned, or has called another. Of the cursor's `call`.
 */
PORTABLE int php_can_be_resuming(struct chain *chain, __u64 address)
{
    const struct php_cursor *cursor = &chain->cursor.php;
    __u64 current = chain->interpreter.bias + chain->interpreter.binary.php.current_call;
    if (!(cursor->call.flags & PHP_CALL_IS_GENERATOR) &&
        address >= chain_word(chain, current + PHP_STACK_TOP))
        return 0;
    __u8 code = chain_word(chain, cursor->call.op + PHP_OP_CODE);
    return cursor->function.type == PHP_BUILTIN || !PHP_IS_A_CALL(code);
}

PORTABLE enum chain_outcome php_take_call(struct chain *chain, __u64 address)
{
    struct php_cursor *cursor = &chain->cursor.php;
    int is_leaf = chain->stage == PHP_AT_LEAF;
    if (is_leaf)
        chain->stage = PHP_IN_CALLS;
    if (!chain_read(chain, address, &cursor->call, sizeof(cursor->call)))
        return CHAIN_BROKEN;
    if (chain->stage == PHP_IN_CALLS)
        cursor->next_call = cursor->call.caller;
    if (!cursor->call.function)
        return (__u8)cursor->call.flags == PHP_HOLDS_OBJECT && chain->stage == PHP_IN_CALLS
                   ? php_begin_delegators(chain)
                   : CHAIN_GOES_ON;
    /* An included file's code is freed before its call is taken off. */
    if (!php_read_function(chain, cursor->call.function))
        return is_leaf ? CHAIN_GOES_ON : CHAIN_BROKEN;
    if (chain->stage == PHP_IN_CALLS) {
        if (cursor->awaits_resumer && !php_can_be_resuming(chain, address))
            return chain_discard(chain);
        cursor->awaits_resumer = is_leaf && cursor->call.flags & PHP_CALL_IS_GENERATOR;
    }
    /* Below a fiber's first call are the calls that resumed it, which have another stack. */
    if (cursor->function.type == PHP_BUILTIN && !cursor->function.name &&
        !php_field(&cursor->function, php_layout_of(chain)->handler))
        cursor->next_call = 0;
    return php_add_frame(chain, is_leaf);
}

PORTABLE enum chain_outcome php_step_chain(struct chain *chain)
{
    struct php_cursor *cursor = &chain->cursor.php;
    if (chain->stage == PHP_AT_START) {
        chain->stage = PHP_AT_LEAF;
        cursor->awaits_resumer = 0;
        cursor->file = cursor->class = (struct php_print){0};
        cursor->next_call =
            chain_word(chain, chain->interpreter.bias + chain->interpreter.binary.php.current_call);
    }
    if (chain->stage == PHP_REVERSING)
        return php_reverse_delegators(chain);
    int is_delegator = chain->stage == PHP_IN_DELEGATORS;
    __u64 call = is_delegator ? php_next_delegator(chain) : cursor->next_call;
    if (!call && !is_delegator)
        return php_finish(chain);
    enum chain_outcome outcome =
        chain->stage == PHP_REVERSING ? CHAIN_GOES_ON : php_take_call(chain, call);
    if (is_delegator && outcome != CHAIN_GOES_ON)
        chain->summary.frame_count = cursor->first_delegator;
    return outcome;
}
