#include "symbols/elf/statics.h"

#include <elf.h>

#include "base/hash.h"

enum {
    MOST_STATICS_COMPARED = 100000
};

static uint64_t hash_of_name(struct elf_symbol symbol)
{
    return hash_bytes(symbol.name, strcspn(symbol.name, "."));
}

/* How many source files begin before the function. */
static size_t count_sources(const struct elf_symbols *symbols, size_t rank)
{
    return vector_count_up_to(&symbols->sources, number, symbols->sized.symbols.items[rank].number);
}

/* A function's clones and cold parts have its name too, but in the same source. */
static void find_shared_names(struct elf_symbols *symbols)
{
    CLEANUP(table_deinit) struct table first_sources = {0};
    for (size_t rank = 0; rank < symbols->sized.symbols.count; rank++) {
        struct elf_symbol symbol = symbol_order_get(&symbols->sized, rank);
        if (symbol.binding != STB_LOCAL || first_sources.count >= MOST_STATICS_COMPARED)
            continue;
        size_t source = 1 + count_sources(symbols, rank);
        struct table_entry *first = table_insert(&first_sources, hash_of_name(symbol));
        if (first->value && first->value != source)
            table_insert(&symbols->shared_names, first->key);
        first->value = source;
    }
}

const char *elf_symbols_source(struct elf_symbols *symbols, uint64_t address)
{
    size_t rank = SIZE_MAX;
    if (!symbols->sources.count || !symbol_order_next_covering(&symbols->sized, address, &rank))
        return "";
    struct elf_symbol function = symbol_order_get(&symbols->sized, rank);
    size_t next = count_sources(symbols, rank);
    if (!next || function.binding != STB_LOCAL)
        return "";
    if (!TAKE(symbols->has_compared_statics, true))
        find_shared_names(symbols);
    uint32_t source = symbols->sources.items[next - 1].number;
    uint32_t table = SYMBOL_TABLE(source);
    return table == SYMBOL_TABLE(symbols->sized.symbols.items[rank].number) &&
                   table_find(&symbols->shared_names, hash_of_name(function))
               ? elf_symbol_table_get(&symbols->tables.items[table], SYMBOL_INDEX(source)).name
               : "";
}
