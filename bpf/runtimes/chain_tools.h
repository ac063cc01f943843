/* What an interpreter's step has to work with. It is compiled both for BPF and for user space. */
#pragma once

#include "chain.h"

#define PORTABLE static inline __attribute__((always_inline))

#ifdef __bpf__

#include "bpf/core/attachments.h"

/* Past this in one sample, functions are left for user space to read from the process. */
#define MAX_CHAIN_COPY (128 * 1024)
#define COST_OF_A_COPY 64

#define HAS_INTERPRETER (LOADED_RUNTIMES & ALL_INTERPRETERS)

SHARED_ARRAY(interpreter_chains, struct chain); /* by slot */

/* Without an interpreter the maps do not exist, so every global function here starts with this. */
INLINE struct chain *chain_of(__u32 slot)
{
    return HAS_INTERPRETER ? element(&interpreter_chains, slot) : NULL;
}

/* Gives zeroes on failure. The verifier must be able to see that `size` fits. */
PORTABLE int chain_read(struct chain *chain, __u64 address, void *bytes, __u32 size)
{
    return bpf_probe_read_user(bytes, size, (void *)address) == 0;
}

/* Up to a NUL, and cut to fit. Returns the size with that NUL, or 0. */
PORTABLE __u32 chain_read_text(struct chain *chain, __u64 address, char *text, __u32 size)
{
    long read = bpf_probe_read_user_str(text, size, (void *)address);
    return read > 0 ? read : 0;
}

/* True the first time that a process shows a function. Then copy all that naming it reads. */
PORTABLE int chain_is_new(struct chain *chain, __u64 identity)
{
    __u64 key = mix(chain->process_key, identity);
    if (was_sent(key) || chain->copied_bytes > MAX_CHAIN_COPY)
        return 0;
    mark_sent(key);
    return 1;
}

PORTABLE void chain_copy(struct chain *chain, __u64 address, __u64 size)
{
    /* A page more than is left, so that a function of ordinary size is never cut. */
    __s64 left = MAX_CHAIN_COPY - (__s64)chain->copied_bytes;
    __u64 most = COPY_PAGE_SIZE + (left > 0 ? left : 0);
    size = size < most ? size : most;
    chain->copied_bytes += size + COST_OF_A_COPY;
    /* A page is absent while a forked child gets its own copy, and this is the only attempt. */
    chain->is_urgent |= copy_memory(chain->header.slot, address, address + size);
}

#else

#include "process/target_memory.h"

#define OPAQUE(value) (void)(value)

PORTABLE int chain_read(struct chain *chain, __u64 address, void *bytes, __u32 size)
{
    return target_memory_read(chain->memory, address, bytes, size);
}

/* A byte at a time, since what BPF copied ends with the text. */
PORTABLE __u32 chain_read_text(struct chain *chain, __u64 address, char *text, __u32 size)
{
    for (__u32 length = 0; length < size - 1; length++) {
        if (!chain_read(chain, address + length, &text[length], 1))
            return 0;
        if (!text[length])
            return length + 1;
    }
    text[size - 1] = '\0';
    return size;
}

PORTABLE int chain_is_new(struct chain *chain, __u64 identity)
{
    (void)chain, (void)identity;
    return 0;
}

PORTABLE void chain_copy(struct chain *chain, __u64 address, __u64 size)
{
    (void)chain, (void)address, (void)size;
}

#endif

/* 0 if it cannot be read. */
PORTABLE __u64 chain_word(struct chain *chain, __u64 address)
{
    __u64 word = 0;
    chain_read(chain, address, &word, sizeof(word));
    return word;
}

/* NULL past the last that there is room for. */
PORTABLE struct chain_frame *chain_frame_at(struct chain *chain, __u64 index)
{
    __u64 word = chain->summary.native_count + index * CHAIN_FRAME_WORDS;
    OPAQUE(word);
    if (index >= MAX_CHAIN_FRAMES || word > MAX_CHAIN_WORDS - CHAIN_FRAME_WORDS)
        return 0;
    OPAQUE(word); /* or the address is worked out before the check, which the verifier refuses */
    return (struct chain_frame *)&chain->words[word];
}

PORTABLE enum chain_outcome chain_add_frame(struct chain *chain, struct chain_frame frame)
{
    struct chain_frame *added = chain_frame_at(chain, chain->summary.frame_count);
    if (!added)
        return CHAIN_TOO_DEEP;
    *added = frame;
    chain->summary.frame_count++;
    return CHAIN_GOES_ON;
}

/* For an anchor that is found only after its run's frames. The run may have none. */
PORTABLE enum chain_outcome chain_end_run(struct chain *chain, __u64 anchor)
{
    __u64 count = chain->summary.frame_count;
    struct chain_frame *last = count ? chain_frame_at(chain, count - 1) : 0;
    if (!last || last->anchor)
        return chain_add_frame(chain, (struct chain_frame){.anchor = anchor});
    last->anchor = anchor;
    return CHAIN_GOES_ON;
}

/* For when the frames so far turn out not to be true. */
PORTABLE enum chain_outcome chain_discard(struct chain *chain)
{
    chain->summary.frame_count = 0;
    return CHAIN_BROKEN;
}
