/*
 * Reads the objects that name a Ruby frame. In BPF, whatever is read through ruby_keep goes along
 * with the sample, so that user space can take the same path later.
 */
#pragma once

#include "bpf/runtimes/chain_tools.h"

/* Longer names and paths are cut. */
#define RUBY_MAX_TEXT 1024
#define RUBY_MAX_LINES_COPY (32 * 1024)

#define RUBY_TYPE(flags) ((flags)&0x1f)
#define RUBY_CLASS 0x02
#define RUBY_MODULE 0x03
#define RUBY_STRING 0x05
#define RUBY_ARRAY 0x07
/* A string with this flag has its contents elsewhere, and an array with it has them inside. */
#define RUBY_EMBEDDING (1 << 13)

#define RUBY_INTERNAL_TYPE(flags) ((flags)&0xf01f)
#define RUBY_SPECIAL_VARIABLES 0x201a
#define RUBY_METHOD_ENTRY 0x601a
#define RUBY_SEQUENCE 0x701a

#define RUBY_SYMBOL_PAGES 16
#define RUBY_SYMBOLS_IN_A_PAGE 512
#define RUBY_OPERATOR_IDS 256

/* Offsets in 3.1, where a class has a hash table of its instance variables. */
#define RUBY_CLASS_EXTENSION 24
#define RUBY_EXTENSION_VARIABLES 8
#define RUBY_TABLE_ENTRY_COUNT 40
#define RUBY_TABLE_ENTRIES 48
#define RUBY_TABLE_ENTRY_SIZE 24
#define RUBY_ENTRY_KEY 8
#define RUBY_ENTRY_VALUE 16

#define RUBY_LINE_ENTRY_SIZE 12
/* The index of a line table has a rank for each of the first positions, and a bit for the rest. */
#define RUBY_RANKED_POSITIONS 54
#define RUBY_RANKS_IN_A_WORD 9
#define RUBY_POSITIONS_IN_A_BLOCK 512
#define RUBY_BLOCK_SIZE 80

PORTABLE const struct ruby_binary *ruby_of(const struct chain *chain)
{
    return &chain->interpreter.binary.ruby;
}

PORTABLE __u64 ruby_keep(struct chain *chain, __u64 address)
{
    chain_copy(chain, address, sizeof(__u64));
    return chain_word(chain, address);
}

/* Leaves its first words in the cursor's `object`, and returns its type. */
PORTABLE __u32 ruby_keep_object(struct chain *chain, __u64 object)
{
    struct ruby_cursor *cursor = &chain->cursor.ruby;
    chain_copy(chain, object, sizeof(cursor->object));
    chain_read(chain, object, cursor->object, sizeof(cursor->object));
    return RUBY_TYPE(cursor->object[0]);
}

/* Of the array in the cursor's `object`. 0 past its end. */
PORTABLE __u64 ruby_keep_item(struct chain *chain, __u64 array, __u64 index)
{
    const __u64 *words = chain->cursor.ruby.object;
    int is_embedded = words[0] & RUBY_EMBEDDING;
    __u64 length = is_embedded ? words[0] >> 15 & 0x7f : words[2];
    __u64 items = is_embedded ? array + 16 : words[4];
    return RUBY_TYPE(words[0]) == RUBY_ARRAY && index < length ? ruby_keep(chain, items + 8 * index)
                                                               : 0;
}

/* Where its bytes are, which is nowhere if it is no string. */
PORTABLE struct address_range ruby_keep_string(struct chain *chain, __u64 string)
{
    const __u64 *words = chain->cursor.ruby.object;
    if (ruby_keep_object(chain, string) != RUBY_STRING)
        return (struct address_range){0, 0};
    __u64 length = words[2];
    __u64 start = words[0] & RUBY_EMBEDDING ? words[3] : string + 24;
    if (ruby_of(chain)->release == 31 && !(words[0] & RUBY_EMBEDDING)) {
        length = words[0] >> 14 & 0x1f;
        start = string + 16;
    }
    length = length < RUBY_MAX_TEXT ? length : RUBY_MAX_TEXT;
    chain_copy(chain, start, length);
    /* A constant is on a page of a file, which a forked child may not have touched. */
    if (!chain_word(chain, start))
        chain->is_urgent = 1;
    return (struct address_range){start, start + length};
}

/* The string that an ID stands for. */
PORTABLE __u64 ruby_keep_id(struct chain *chain, __u64 id)
{
    __u32 serial = id < RUBY_OPERATOR_IDS ? id : id >> 4;
    __u64 pages =
        ruby_keep(chain, chain->interpreter.bias + ruby_of(chain)->symbols + RUBY_SYMBOL_PAGES);
    ruby_keep_object(chain, pages);
    __u64 page = ruby_keep_item(chain, pages, serial / RUBY_SYMBOLS_IN_A_PAGE);
    ruby_keep_object(chain, page);
    return ruby_keep_item(chain, page, serial % RUBY_SYMBOLS_IN_A_PAGE * 2ULL);
}

/* A sequence has its path as it was given, alone or with the real one, which may be nil. */
PORTABLE __u64 ruby_keep_path(struct chain *chain, __u64 path)
{
    if (ruby_keep_object(chain, path) != RUBY_ARRAY)
        return path;
    __u64 real = ruby_keep_item(chain, path, 1);
    return real > 0xff ? real : ruby_keep_item(chain, path, 0);
}

/* In 3.1, the first entry of a class's table. */
PORTABLE __u64 ruby_keep_variables(struct chain *chain, __u64 class, __u64 *count)
{
    __u64 extension = ruby_keep(chain, class + RUBY_CLASS_EXTENSION);
    __u64 table = ruby_keep(chain, extension + RUBY_EXTENSION_VARIABLES);
    *count = ruby_keep(chain, table + RUBY_TABLE_ENTRY_COUNT);
    return ruby_keep(chain, table + RUBY_TABLE_ENTRIES);
}

PORTABLE int ruby_is_singleton(const struct chain *chain, __u64 flags)
{
    return RUBY_TYPE(flags) == RUBY_CLASS &&
           flags >> (ruby_of(chain)->layout.singleton_bit & 63) & 1;
}

/* Of the body in the cursor. */
PORTABLE const struct ruby_line_table *ruby_line_table_of(const struct chain *chain)
{
    const __u8 *body = (const __u8 *)&chain->cursor.ruby.body;
    return (const struct ruby_line_table *)(body + (ruby_of(chain)->layout.body_lines & 0x78));
}

PORTABLE __u64 ruby_line_index_size(__u64 positions)
{
    if (positions < RUBY_RANKED_POSITIONS)
        return (positions + RUBY_RANKS_IN_A_WORD - 1) / RUBY_RANKS_IN_A_WORD * sizeof(__u64);
    return RUBY_RANKED_POSITIONS / RUBY_RANKS_IN_A_WORD * sizeof(__u64) +
           (positions - RUBY_RANKED_POSITIONS + RUBY_POSITIONS_IN_A_BLOCK - 1) /
               RUBY_POSITIONS_IN_A_BLOCK * RUBY_BLOCK_SIZE;
}

/* Leaves its body in the cursor, and returns a hash that tells it from others there; or 0. */
PORTABLE __u64 ruby_read_sequence(struct chain *chain, __u64 sequence)
{
    struct ruby_cursor *cursor = &chain->cursor.ruby;
    const struct ruby_body *body = &cursor->body;
    chain_read(chain, sequence, cursor->sequence, sizeof(cursor->sequence));
    if (RUBY_INTERNAL_TYPE(cursor->sequence[0]) != RUBY_SEQUENCE ||
        !chain_read(chain, cursor->sequence[2], &cursor->body, sizeof(cursor->body)))
        return 0;
    __u64 hash = mix(mix(mix(sequence, cursor->sequence[2]), body->instructions), body->size);
    hash = mix(mix(mix(hash, body->path), body->label), body->first_line);
    return mix(mix(hash, body->rest[0]), ruby_line_table_of(chain)->entries);
}

/* The same for the method entry in the cursor, and its definition. */
PORTABLE __u64 ruby_read_definition(struct chain *chain)
{
    struct ruby_cursor *cursor = &chain->cursor.ruby;
    if (!cursor->method_address || !chain_read(chain, cursor->method.definition,
                                               &cursor->definition, sizeof(cursor->definition)))
        return 0;
    return mix(mix(mix(cursor->method_address, cursor->method.owner), cursor->definition.id),
               cursor->definition.serial);
}

PORTABLE void ruby_copy_sequence(struct chain *chain, __u64 sequence)
{
    const struct ruby_cursor *cursor = &chain->cursor.ruby;
    const struct ruby_line_table *table = ruby_line_table_of(chain);
    chain_copy(chain, sequence, sizeof(cursor->sequence));
    chain_copy(chain, cursor->sequence[2], sizeof(cursor->body));
    __u64 size = (__u64)table->count * RUBY_LINE_ENTRY_SIZE;
    chain_copy(chain, table->entries, size < RUBY_MAX_LINES_COPY ? size : RUBY_MAX_LINES_COPY);
    chain_copy(chain, table->index, ruby_line_index_size(cursor->body.size & 0xffff));
}
