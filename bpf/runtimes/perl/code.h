/* Tells Perl's subs and files apart, and copies what names them. */
#pragma once

#include "bpf/runtimes/chain_tools.h"

#define PERL_SUB_TYPE 13
#define PERL_FORMAT_TYPE 14
#define PERL_SUB_HAS_NAME 0x8000 /* in place of a glob */
#define PERL_HASH_HAS_NAME 0x2000000
#define PERL_OP_TYPE(op) ((op)->type & 0x1ff)

#define PERL_OP_IS_IN_SLAB 0x400

/* Offsets in a slab of instructions. */
#define PERL_FIRST_SLAB 8
#define PERL_SLAB_SLOTS 40

/* Offsets in bodies. */
#define PERL_GLOB_NAME 32
#define PERL_GLOB_PACKAGE 40
#define PERL_PACKAGE_NAME 32
#define PERL_PACKAGE_NAME_COUNT 60

/* A name (a HEK) is a hash, a length, the text, a NUL and flags. */
#define PERL_NAME_LENGTH 4
#define PERL_NAME_TEXT 8
#define PERL_NAME_END 2

/* In the low bits of an identity. The object of any but a sub is one of its statements. */
enum perl_code_kind {
    PERL_SUB,
    PERL_FILE, /* or a string that is evaluated */
    PERL_SORT_BLOCK,
    PERL_PATTERN_BLOCK,
};

#define PERL_KIND_MASK 3ULL

struct perl_names {
    __u64 package;
    __u64 sub;
};

PORTABLE const struct perl_binary *perl_of(const struct chain *chain)
{
    return &chain->interpreter.binary.perl;
}

/* Into the cursor's `read_op`. */
PORTABLE struct perl_op *perl_read_op(struct chain *chain, __u64 address)
{
    struct perl_op *op = &chain->cursor.perl.read_op;
    chain_read(chain, address, op, sizeof(*op));
    return op;
}

PORTABLE int perl_is_statement(const struct chain *chain, const struct perl_op *op)
{
    return PERL_OP_TYPE(op) - perl_of(chain)->nextstate < 2;
}

/* The same for all instructions of one sub or file, or 0. Each says how far into its slab it is. */
PORTABLE __u64 perl_first_slab(struct chain *chain, __u64 op)
{
    __u64 slot = op - sizeof(__u64);
    if (!(perl_read_op(chain, op)->type & PERL_OP_IS_IN_SLAB))
        return 0;
    __u64 slab = slot - sizeof(__u64) * (__u16)(chain_word(chain, slot) >> 16) - PERL_SLAB_SLOTS;
    return chain_word(chain, slab + PERL_FIRST_SLAB);
}

/* After `goto &sub`, and while `die` unwinds, the running statement is of a sub that has gone. */
PORTABLE int perl_is_in_other_code(struct chain *chain, __u64 op)
{
    __u64 running = perl_first_slab(chain, chain->cursor.perl.statement);
    __u64 other = perl_first_slab(chain, op);
    return running && other && running != other;
}

/* Into the cursor's `value` and `sub`. */
PORTABLE int perl_read_sub(struct chain *chain, __u64 address)
{
    struct perl_cursor *cursor = &chain->cursor.perl;
    chain_read(chain, address, &cursor->value, sizeof(cursor->value));
    __u8 type = cursor->value.flags;
    return (type == PERL_SUB_TYPE || type == PERL_FORMAT_TYPE) &&
           chain_read(chain, cursor->value.body, &cursor->sub, sizeof(cursor->sub));
}

/* Of the cursor's `sub`, into its `read_op`; or 0. A method has one instruction before it. */
PORTABLE __u64 perl_first_statement(struct chain *chain)
{
    __u64 address = chain->cursor.perl.sub.start;
    const struct perl_op *op = perl_read_op(chain, address);
    if (perl_is_statement(chain, op))
        return address;
    address = op->next;
    return perl_is_statement(chain, perl_read_op(chain, address)) ? address : 0;
}

/* Closures of one sub share their instructions, and each statement compiled has a new number. */
PORTABLE __u64 perl_identify_sub(struct chain *chain)
{
    const struct perl_cursor *cursor = &chain->cursor.perl;
    __u64 identity = mix(cursor->sub.start, cursor->sub.glob);
    if (perl_first_statement(chain))
        identity = mix(identity, (__u64)cursor->read_op.sequence << 32 | cursor->read_op.line);
    return identity & ~PERL_KIND_MASK;
}

/* Leaves the path of a statement's file in the cursor's `text`. Returns its size, or 0. */
PORTABLE __u32 perl_read_file(struct chain *chain, __u64 statement)
{
    struct perl_cursor *cursor = &chain->cursor.perl;
    __builtin_memset(cursor->text, 0, sizeof(cursor->text));
    return chain_read_text(chain, perl_read_op(chain, statement)->file, (char *)cursor->text,
                           sizeof(cursor->text));
}

/* Of the file in the cursor's `text`. */
PORTABLE __u64 perl_identify_file(struct chain *chain, enum perl_code_kind kind)
{
    __u64 identity = 0;
    for (int i = 0; i < PERL_MAX_TEXT / 8; i++)
        identity = mix(identity, chain->cursor.perl.text[i]);
    return (identity & ~PERL_KIND_MASK) | kind;
}

/* What BPF reads with this, user space can read later. */
PORTABLE __u64 perl_follow(struct chain *chain, __u64 address)
{
    chain_copy(chain, address, sizeof(__u64));
    return chain_word(chain, address);
}

/* Of the cursor's `sub`. A package that has been deleted has no name. */
PORTABLE struct perl_names perl_find_names(struct chain *chain)
{
    const struct perl_sub *sub = &chain->cursor.perl.sub;
    struct perl_names names = {0, sub->glob};
    __u64 package = sub->package;
    if (!(sub->flags & PERL_SUB_HAS_NAME)) {
        __u64 glob = perl_follow(chain, sub->glob);
        names.sub = perl_follow(chain, glob + PERL_GLOB_NAME);
        package = perl_follow(chain, glob + PERL_GLOB_PACKAGE);
    }
    if (!package || !(perl_follow(chain, package + 8) >> 32 & PERL_HASH_HAS_NAME))
        return names;
    __u64 body = perl_follow(chain, package);
    names.package = perl_follow(chain, body + PERL_PACKAGE_NAME);
    if ((__u32)perl_follow(chain, body + PERL_PACKAGE_NAME_COUNT))
        names.package = perl_follow(chain, names.package);
    return names;
}

PORTABLE void perl_copy_name(struct chain *chain, __u64 name)
{
    __u32 length = chain_word(chain, name + PERL_NAME_LENGTH);
    if (name && length)
        chain_copy(chain, name,
                   PERL_NAME_TEXT + (length < PERL_MAX_TEXT ? length : PERL_MAX_TEXT) +
                       PERL_NAME_END);
}

PORTABLE void perl_copy_statement(struct chain *chain, __u64 statement)
{
    __u32 size = perl_read_file(chain, statement);
    chain_copy(chain, statement, sizeof(struct perl_op));
    if (size)
        chain_copy(chain, chain->cursor.perl.read_op.file, size);
}

PORTABLE void perl_copy_sub(struct chain *chain, __u64 address)
{
    const struct perl_cursor *cursor = &chain->cursor.perl;
    chain_copy(chain, address, sizeof(cursor->value));
    chain_copy(chain, cursor->value.body, sizeof(cursor->sub));
    chain_copy(chain, cursor->sub.start, sizeof(struct perl_op));
    struct perl_names names = perl_find_names(chain);
    perl_copy_name(chain, names.package);
    perl_copy_name(chain, names.sub);
}
