/*
 * Symbols in order of address. They stay in their tables, which are files' pages that the kernel
 * can take back, so this holds five bytes for each. All zeroes is an empty one.
 */
#pragma once

#include "base/range_index.h"
#include "symbols/elf/symbol_table.h"

/* A symbol's number says where it is among several tables. */
#define SYMBOL_NUMBER(table, index) ((table)*ELF_SYMBOLS_MAX_TABLE + (index))
#define SYMBOL_TABLE(number) ((number) / ELF_SYMBOLS_MAX_TABLE)
#define SYMBOL_INDEX(number) ((number) % ELF_SYMBOLS_MAX_TABLE)

struct ordered_symbol {
    uint32_t number : 31;
    uint32_t is_overlapped : 1; /* one before it reaches past its start */
};

struct symbol_order {
    const struct elf_symbol_table *tables;
    VECTOR(struct ordered_symbol) symbols;
    VECTOR(struct { uint64_t address; }) milestones; /* of every few symbols */
};

/* The ranges' values are numbers of symbols. Empties `ranges`, and borrows `tables`. */
void symbol_order_init(struct symbol_order *order, const struct elf_symbol_table *tables,
                       struct range_index *ranges);
void symbol_order_deinit(struct symbol_order *order);
size_t symbol_order_memory(const struct symbol_order *order);

struct elf_symbol symbol_order_get(const struct symbol_order *order, size_t rank);
/* The same without its name. */
struct elf_symbol symbol_order_peek(const struct symbol_order *order, size_t rank);
/* How many start at or before the address. */
size_t symbol_order_count_up_to(const struct symbol_order *order, uint64_t address);
/*
 * Moves `rank` back to the next symbol that covers the address: the one that starts last and, among
 * those, has the least number. Set it to SIZE_MAX to begin.
 */
bool symbol_order_next_covering(const struct symbol_order *order, uint64_t address, size_t *rank);

/* NOLINTBEGIN(bugprone-macro-parentheses): `rank` is a name being declared */
#define symbol_order_for_each_covering(rank, order, address) \
    for (size_t rank = SIZE_MAX; symbol_order_next_covering(order, address, &rank);)
/* NOLINTEND(bugprone-macro-parentheses) */
