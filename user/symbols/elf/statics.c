#include "symbols/elf/statics.h"

#include <elf.h>

#include "base/hash.h"

enum {
    MOST_STATICS_COMPARED = 100000
};

static struct elf_symbol symbol_at(const struct elf_symbols *symbols, uint64_t entry)
{
    return elf_symbol_table_get(&symbols->tables.items[entry >> 32], (uint32_t)entry);
}

static uint64_t hash_of_name(struct elf_symbol symbol)
{
    return hash_bytes(symbol.name, strcspn(symbol.name, "."));
}

/* A function's clones and cold parts have its name too, but in the same source. */
static void find_shared_names(struct elf_symbols *symbols)
{
    CLEANUP(table_deinit) struct table first_sources = {0};
    vector_for_each(range, &symbols->sized.ranges) {
        struct elf_symbol symbol = symbol_at(symbols, range->value);
        if (symbol.binding != STB_LOCAL || first_sources.count >= MOST_STATICS_COMPARED)
            continue;
        size_t source = 1 + vector_count_up_to(&symbols->sources, entry, range->value);
        struct table_entry *first = table_insert(&first_sources, hash_of_name(symbol));
        if (first->value && first->value != source)
            table_insert(&symbols->shared_names, first->key);
        first->value = source;
    }
}

const char *elf_symbols_source(struct elf_symbols *symbols, uint64_t address)
{
    const struct indexed_range *function = range_index_find(&symbols->sized, address);
    size_t next = function ? vector_count_up_to(&symbols->sources, entry, function->value) : 0;
    if (!next || symbol_at(symbols, function->value).binding != STB_LOCAL)
        return "";
    if (!TAKE(symbols->has_compared_statics, true))
        find_shared_names(symbols);
    uint64_t source = symbols->sources.items[next - 1].entry;
    return source >> 32 == function->value >> 32 &&
                   table_find(&symbols->shared_names,
                              hash_of_name(symbol_at(symbols, function->value)))
               ? symbol_at(symbols, source).name
               : "";
}
