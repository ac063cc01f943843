/*
 * Finds the execution context of the sampled thread, which is in a thread-local variable. Each
 * module's block of those is tried, for a word that leads to a Ruby thread with this one's ID.
 */
#pragma once

#include "bpf/runtimes/ruby/objects.h"

/* A pthread_t is the thread pointer, or on arm64 a little below it. */
#define RUBY_THREAD_ID_REACH 4096
/* Where glibc and musl point to the table of blocks. On arm64, only glibc. */
#define RUBY_MODULE_TABLE (CALL_PUSHES ? 8 : 0)
#define RUBY_MODULE_TABLE_SIZE 512

enum ruby_stage {
    RUBY_AT_START,
    RUBY_SEARCHING,
    RUBY_AT_FRAME,
    RUBY_AT_ENVIRONMENT,
    RUBY_COPYING_SEQUENCE,
    RUBY_COPYING_DEFINITION,
    RUBY_COPYING_OWNER,
    RUBY_COPYING_ATTACHED,
};

PORTABLE int ruby_is_pointer(__u64 word)
{
    return word > 0xffff && !(word & 0xff00000000000007ULL);
}

PORTABLE int ruby_try_context(struct chain *chain, __u64 address)
{
    const struct ruby_layout *layout = &ruby_of(chain)->layout;
    struct ruby_cursor *cursor = &chain->cursor.ruby;
    const struct ruby_context *context = &cursor->context;
    if (!ruby_is_pointer(address) ||
        !chain_read(chain, address, &cursor->context, sizeof(*context)) ||
        context->frame - context->stack > context->stack_words * 8 ||
        !ruby_is_pointer(context->thread) ||
        chain_word(chain, context->thread + layout->thread_context) != address)
        return 0;
    __u64 native = layout->thread_native
                       ? chain_word(chain, context->thread + layout->thread_native)
                       : context->thread;
    if (chain->thread_pointer - chain_word(chain, native + layout->thread_id) >=
        RUBY_THREAD_ID_REACH)
        return 0;
    cursor->frame = context->frame;
    cursor->frames_end = context->stack + context->stack_words * 8;
    cursor->c_methods = 0;
    chain->stage = RUBY_AT_FRAME;
    return 1;
}

PORTABLE enum chain_outcome ruby_try_hint(struct chain *chain)
{
    struct ruby_cursor *cursor = &chain->cursor.ruby;
    if (chain->hint && ruby_try_context(chain, chain_word(chain, chain->hint)))
        return CHAIN_GOES_ON;
    chain->stage = RUBY_SEARCHING;
    cursor->next_module = chain_word(chain, chain->thread_pointer + RUBY_MODULE_TABLE);
    cursor->modules_end = cursor->next_module + RUBY_MODULE_TABLE_SIZE;
    cursor->next_local = RUBY_MOST_LOCALS;
    return cursor->next_module ? CHAIN_GOES_ON : CHAIN_WHOLE;
}

/* Tries one word, or moves on to the next block. */
PORTABLE enum chain_outcome ruby_search(struct chain *chain)
{
    struct ruby_cursor *cursor = &chain->cursor.ruby;
    __u64 count = ruby_of(chain)->local_count;
    __u64 index = cursor->next_local++;
    OPAQUE(index);
    if (index < RUBY_MOST_LOCALS && index < count) {
        if (ruby_try_context(chain, cursor->locals[index]))
            chain->hint = cursor->locals_address + 8 * index;
        return CHAIN_GOES_ON;
    }
    if (cursor->next_module >= cursor->modules_end)
        return CHAIN_WHOLE;
    __u64 block = chain_word(chain, cursor->next_module);
    cursor->next_module += 8;
    cursor->locals_address = block + ruby_of(chain)->first_local;
    OPAQUE(count);
    if (ruby_is_pointer(block) && count <= RUBY_MOST_LOCALS &&
        chain_read(chain, cursor->locals_address, cursor->locals, 8 * count))
        cursor->next_local = 0;
    return CHAIN_GOES_ON;
}
