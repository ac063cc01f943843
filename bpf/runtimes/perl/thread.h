/*
 * Finds the sampled thread's interpreter. Perl keeps it in a thread-local variable and under a
 * pthread key, and every libc has one of those near the thread pointer.
 */
#pragma once

#include "bpf/runtimes/perl/code.h"

#define PERL_PROBES 512 /* words, half on each side */

/* Offsets in an interpreter. */
#define PERL_RUNNING_OP 8
#define PERL_RUNNING_STATEMENT 208
#define PERL_RUNNING_STACK 224
#define PERL_UNDEF 320
#define PERL_UNDEF_FLAGS 0x08010000

/* The probes are numbered from 1, and go outwards. 0 unless that word has an interpreter. */
PORTABLE __u64 perl_probe(struct chain *chain, __u64 probe)
{
    struct perl_value *undef = &chain->cursor.perl.value;
    __u64 distance = probe / 2 * sizeof(__u64);
    __u64 interpreter =
        chain_word(chain, chain->thread_pointer + (probe % 2 ? distance : -distance));
    return probe - 1 < PERL_PROBES && interpreter && interpreter % sizeof(__u64) == 0 &&
                   chain_read(chain, interpreter + PERL_UNDEF, undef, sizeof(*undef)) &&
                   !undef->body && undef->flags == PERL_UNDEF_FLAGS
               ? interpreter
               : 0;
}

/* Tries the hint, and then one word at a step. */
PORTABLE __u64 perl_search(struct chain *chain)
{
    __u64 probe = chain->cursor.perl.probes++;
    probe = probe ? probe : chain->hint;
    __u64 interpreter = perl_probe(chain, probe);
    if (interpreter)
        chain->hint = probe;
    return interpreter;
}
