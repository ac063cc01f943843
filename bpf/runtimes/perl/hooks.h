/*
 * Perl's stacks of contexts. A call's context has the statement that its caller is in. One that has
 * no instruction to return to was made from C, and ends a run.
 */
#pragma once

#include "bpf/runtimes/perl/thread.h"

#define PERL_CONTEXT_TYPE(context) ((context)->type & 0xf)
#define PERL_IN_SORT_BLOCK 0
#define PERL_IN_BLOCK 2
#define PERL_IN_SUB 9
#define PERL_IN_FORMAT 10
#define PERL_IN_EVAL 11
/* On an eval, it is only a block or a `try`. On a sub, it is the code in a pattern. */
#define PERL_IS_INLINE 0xc0

enum perl_stage {
    PERL_AT_START,
    PERL_SEARCHING,
    PERL_IN_CALLS,
};

PORTABLE int perl_read_context(struct chain *chain, __s64 index)
{
    struct perl_cursor *cursor = &chain->cursor.perl;
    return chain_read(chain, cursor->stack.contexts + index * sizeof(cursor->context),
                      &cursor->context, sizeof(cursor->context));
}

PORTABLE enum chain_outcome perl_enter_stack(struct chain *chain, __u64 address)
{
    struct perl_cursor *cursor = &chain->cursor.perl;
    if (!chain_read(chain, address, &cursor->stack, sizeof(cursor->stack)))
        return CHAIN_BROKEN;
    cursor->call = cursor->stack.top_call;
    cursor->last_call = -1;
    return CHAIN_GOES_ON;
}

PORTABLE __u32 perl_running_op(struct chain *chain)
{
    return PERL_OP_TYPE(perl_read_op(chain, chain->cursor.perl.op));
}

PORTABLE int perl_is_returning(const struct chain *chain, __u32 op)
{
    return op == perl_of(chain)->leavesub || op == perl_of(chain)->returns;
}

PORTABLE enum chain_outcome perl_begin(struct chain *chain, __u64 interpreter)
{
    struct perl_cursor *cursor = &chain->cursor.perl;
    chain->stage = PERL_IN_CALLS;
    cursor->is_compiling = 0;
    cursor->op = chain_word(chain, interpreter + PERL_RUNNING_OP);
    cursor->statement = chain_word(chain, interpreter + PERL_RUNNING_STATEMENT);
    __u64 stack = chain_word(chain, interpreter + PERL_RUNNING_STACK);
    if (!stack)
        return CHAIN_WHOLE;
    enum chain_outcome outcome = perl_enter_stack(chain, stack);
    const struct perl_context *top = &cursor->context;
    if (cursor->stack.top < 0 || !perl_read_context(chain, cursor->stack.top))
        return outcome;
    /* A return or a `die` takes the call off first, and only then goes back to its statement. */
    if (PERL_CONTEXT_TYPE(top) == PERL_IN_SUB
            ? cursor->stack.top > cursor->call && perl_is_returning(chain, perl_running_op(chain))
            : PERL_CONTEXT_TYPE(top) == PERL_IN_EVAL && top->type & PERL_IS_INLINE &&
                  perl_is_in_other_code(chain, top->caller_statement))
        cursor->statement = top->caller_statement;
    return outcome;
}

/* Before a sub's first statement the caller's is still the running one. In recursion it can be
 * both. */
PORTABLE int perl_is_in_others_statement(struct chain *chain)
{
    const struct perl_cursor *cursor = &chain->cursor.perl;
    if (chain->summary.frame_count)
        return 0;
    int is_elsewhere = perl_is_in_other_code(chain, cursor->sub.start);
    if (is_elsewhere || cursor->statement != cursor->context.caller_statement)
        return is_elsewhere;
    __u32 op = perl_running_op(chain);
    return !op || op == perl_of(chain)->entersub || perl_is_statement(chain, &cursor->read_op) ||
           perl_is_returning(chain, op);
}

/* A sub's depth is raised once its context has been filled in, and lowered before it goes. */
PORTABLE int perl_is_running(struct chain *chain)
{
    const struct perl_cursor *cursor = &chain->cursor.perl;
    return perl_read_sub(chain, cursor->context.sub) &&
           (PERL_CONTEXT_TYPE(&cursor->context) == PERL_IN_FORMAT ||
            cursor->sub.depth > cursor->context.previous_depth);
}

PORTABLE enum chain_outcome perl_add_frame(struct chain *chain, enum perl_code_kind kind,
                                           __u64 anchor)
{
    struct perl_cursor *cursor = &chain->cursor.perl;
    struct chain_frame frame = {.object =
                                    kind == PERL_SUB ? cursor->context.sub : cursor->statement};
    if (kind != PERL_SUB || !perl_is_in_others_statement(chain))
        frame.position = perl_read_op(chain, cursor->statement)->line;
    /* The compiler's own statement is no instruction. */
    cursor->is_compiling = kind == PERL_FILE && !cursor->read_op.handler;
    frame.anchor = cursor->is_compiling ? ANCHOR_NONE : anchor;
    if (kind != PERL_SUB && !perl_read_file(chain, cursor->statement))
        return CHAIN_BROKEN;
    frame.identity = kind == PERL_SUB ? perl_identify_sub(chain) : perl_identify_file(chain, kind);
    if (chain_is_new(chain, frame.identity)) {
        if (kind == PERL_SUB)
            perl_copy_sub(chain, frame.object);
        __u64 statement = kind == PERL_SUB ? perl_first_statement(chain) : frame.object;
        if (statement)
            perl_copy_statement(chain, statement);
    }
    return chain_add_frame(chain, frame);
}

/* A call that is the last thing in a block has nowhere to return to either. */
PORTABLE void perl_join_run(struct chain *chain, __s64 block)
{
    struct chain_frame *callee = chain_frame_at(chain, chain->summary.frame_count - 1ULL);
    if (callee && chain->cursor.perl.last_call == block + 1)
        callee->anchor = ANCHOR_NONE;
}

#define PERL_NO_FRAME (-1)

/* Of the cursor's `context`, which is a call: a perl_code_kind, or PERL_NO_FRAME. */
PORTABLE int perl_kind_of_call(struct chain *chain)
{
    const struct perl_cursor *cursor = &chain->cursor.perl;
    const struct perl_context *context = &cursor->context;
    if (PERL_CONTEXT_TYPE(context) == PERL_IN_EVAL)
        return cursor->statement == context->caller_statement ? PERL_NO_FRAME : PERL_FILE;
    if (PERL_CONTEXT_TYPE(context) == PERL_IN_SUB && context->type & PERL_IS_INLINE)
        return PERL_PATTERN_BLOCK;
    return perl_is_running(chain) ? PERL_SUB : PERL_NO_FRAME;
}

/* Of the first context of a stack. The main program has a block, which no other root has. */
PORTABLE int perl_kind_of_root(struct chain *chain)
{
    const struct perl_cursor *cursor = &chain->cursor.perl;
    __u8 type = PERL_CONTEXT_TYPE(&cursor->context);
    if (cursor->stack.previous)
        return type == PERL_IN_SORT_BLOCK ? PERL_SORT_BLOCK : PERL_NO_FRAME;
    return type == PERL_IN_BLOCK ? PERL_FILE : PERL_NO_FRAME;
}

/* The next call of the cursor's stack, or after the last of them its first context. */
PORTABLE enum chain_outcome perl_take_context(struct chain *chain)
{
    struct perl_cursor *cursor = &chain->cursor.perl;
    const struct perl_context *context = &cursor->context;
    int is_call = cursor->call >= 0;
    __s64 index = is_call ? cursor->call : 0;
    if (!perl_read_context(chain, index) || (is_call && context->previous_call >= index))
        return CHAIN_BROKEN;
    cursor->call = is_call && context->previous_call >= 0 ? context->previous_call : -1;
    if (!index)
        cursor->stack.top = -1;
    __u8 type = PERL_CONTEXT_TYPE(context);
    if (is_call && (type < PERL_IN_SUB || type > PERL_IN_EVAL ||
                    (type == PERL_IN_EVAL && context->type & PERL_IS_INLINE)))
        return CHAIN_GOES_ON;
    int kind = is_call ? perl_kind_of_call(chain) : perl_kind_of_root(chain);
    if (kind == PERL_NO_FRAME && !is_call)
        return CHAIN_GOES_ON;
    if (kind == PERL_SORT_BLOCK || kind == PERL_PATTERN_BLOCK)
        perl_join_run(chain, index);
    __u64 anchor = is_call && context->return_op ? ANCHOR_NONE : ANCHOR_NEXT_LOOP;
    enum chain_outcome outcome = kind != PERL_NO_FRAME ? perl_add_frame(chain, kind, anchor)
                                 : anchor              ? chain_end_run(chain, anchor)
                                                       : CHAIN_GOES_ON;
    cursor->statement = context->caller_statement;
    cursor->last_call = index;
    return outcome;
}

PORTABLE enum chain_outcome perl_step_chain(struct chain *chain)
{
    struct perl_cursor *cursor = &chain->cursor.perl;
    if (chain->stage == PERL_AT_START) {
        chain->stage = PERL_SEARCHING;
        cursor->probes = 0;
    }
    if (chain->stage == PERL_SEARCHING) {
        __u64 interpreter = perl_search(chain);
        return interpreter                    ? perl_begin(chain, interpreter)
               : cursor->probes > PERL_PROBES ? CHAIN_WHOLE
                                              : CHAIN_GOES_ON;
    }
    if (cursor->stack.top >= 0)
        return perl_take_context(chain);
    if (cursor->stack.previous)
        return perl_enter_stack(chain, cursor->stack.previous);
    /* A host program has had a string compiled, and no loop runs it yet. */
    chain->summary.frame_count -= cursor->is_compiling && chain->summary.frame_count;
    return CHAIN_WHOLE;
}
