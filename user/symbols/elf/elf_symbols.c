#include "symbols/elf/elf_symbols.h"

#include <elf.h>
#include <sys/param.h>

#include "base/text.h"
#include "symbols/elf/alias.h"
#include "symbols/worker/demangle.h"

enum {
    MOST_TABLES_OF_A_FILE = 2,
    MOST_ALIASES = 256,
    MOST_LABELS_IN_A_FUNCTION = 4096,
    MOST_RESOLVERS = 4096,
    HIDDEN_VERSION = 0x8000,
};

static bool is_code(const struct binary *binary, const struct elf_symbol *symbol)
{
    if (symbol->section == SHN_UNDEF)
        return false;
    if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
        return true;
    /* Assembly often leaves the type out. */
    return symbol->type == STT_NOTYPE && symbol->section < binary->sections.count &&
           (binary->sections.items[symbol->section].flags & SHF_EXECINSTR);
}

static void add_table(struct elf_symbols *symbols, uint32_t which, struct range_index *sized,
                      struct range_index *sizeless)
{
    const struct elf_symbol_table *table = &symbols->tables.items[which];
    for (size_t i = 0, count = elf_symbol_count(table); i < count; i++) {
        uint32_t name_offset;
        struct elf_symbol symbol = elf_symbol_table_peek(table, i, &name_offset);
        if (name_offset && is_code(table->binary, &symbol))
            range_index_add(symbol.size ? sized : sizeless, symbol.address,
                            symbol.address + MAX(symbol.size, 1), SYMBOL_NUMBER(which, i));
        if (symbol.type == STT_GNU_IFUNC && symbol.section != SHN_UNDEF &&
            symbols->resolvers.count < MOST_RESOLVERS)
            vector_push(&symbols->resolvers, symbol);
        if (symbol.type == STT_FILE)
            vector_push(&symbols->sources, {SYMBOL_NUMBER(which, i)});
        if ((i + 1) % (1 << 18) == 0)
            image_trim(&table->binary->image);
    }
}

static void find_tables(struct elf_symbols *symbols, const struct binary *binary)
{
    const struct binary_section *versions = binary_find_section(binary, ".gnu.version");
    size_t found = 0;
    for (size_t i = 0; i < binary->sections.count && found < MOST_TABLES_OF_A_FILE; i++) {
        struct elf_symbol_table table = elf_symbol_table_at(binary, i);
        if (!table.entries.size)
            continue;
        if (versions && versions->link == i)
            table.versions = versions->bytes;
        vector_push(&symbols->tables, table);
        found++;
    }
    if (!found)
        vector_push(&symbols->tables, elf_symbol_table_of_loader(binary));
}

void elf_symbols_init(struct elf_symbols *symbols, const struct binary *binary,
                      const struct binary *debug)
{
    *symbols = (struct elf_symbols){0};
    find_tables(symbols, binary);
    if (debug)
        find_tables(symbols, debug);
    struct range_index sized = {0};
    struct range_index sizeless = {0};
    size_t total = 0;
    vector_for_each(table, &symbols->tables)
        total += elf_symbol_count(table);
    /* Growing moves its pages again and again, and room that is not used takes none. */
    vector_reserve(&sized.ranges, MIN(total, RANGE_INDEX_MAX_COUNT));
    for (uint32_t which = 0; which < symbols->tables.count; which++)
        add_table(symbols, which, &sized, &sizeless);
    symbol_order_init(&symbols->sized, symbols->tables.items, &sized);
    symbol_order_init(&symbols->sizeless, symbols->tables.items, &sizeless);
}

void elf_symbols_deinit(struct elf_symbols *symbols)
{
    vector_deinit(&symbols->tables);
    vector_deinit(&symbols->name);
    vector_deinit(&symbols->sources);
    vector_deinit(&symbols->resolvers);
    table_deinit(&symbols->shared_names);
    symbol_order_deinit(&symbols->sized);
    symbol_order_deinit(&symbols->sizeless);
}

size_t elf_symbols_memory(const struct elf_symbols *symbols)
{
    return symbol_order_memory(&symbols->sized) + symbol_order_memory(&symbols->sizeless);
}

/* Copies the name, less its version, to `name`. */
static struct alias read_alias(const struct symbol_order *order, size_t rank, byte_vector *name)
{
    uint32_t number = order->symbols.items[rank].number;
    struct elf_symbol symbol = symbol_order_get(order, rank);
    size_t length = strnlen(symbol.name, ELF_SYMBOLS_MAX_NAME);
    const char *version = memchr(symbol.name, '@', length);
    struct cursor versions =
        cursor_at(order->tables[SYMBOL_TABLE(number)].versions, 2ULL * SYMBOL_INDEX(number));
    name->count = 0;
    vector_append(name, symbol.name, version ? (size_t)(version - symbol.name) : length);
    vector_push(name, '\0');
    return (struct alias){
        .name = (const char *)name->items,
        .is_local = symbol.binding == STB_LOCAL,
        .is_weak = symbol.binding == STB_WEAK,
        .is_obsolete = symbol.binding != STB_LOCAL &&
                       ((version && version[1] != '@') || (cursor_u16(&versions) & HIDDEN_VERSION)),
    };
}

/* arm64's "$x" and "$d" say where code and data begin. Assemblers leave "..@1.end". */
static bool is_mere_mark(const char *name, bool has_size)
{
    return !name[0] || name[0] == '$' || (name[0] == '.' && !has_size);
}

static const char *best_alias(struct elf_symbols *symbols, const struct symbol_order *order,
                              uint64_t address)
{
    AUTO_VECTOR byte_vector candidate_name = {0};
    struct alias best = {0};
    uint64_t best_start = 0;
    size_t seen = 0;
    symbol_order_for_each_covering(rank, order, address) {
        uint64_t start = symbol_order_peek(order, rank).address;
        if ((best.name && start != best_start) || ++seen > MOST_ALIASES)
            break;
        struct alias candidate = read_alias(order, rank, &candidate_name);
        if (is_mere_mark(candidate.name, order == &symbols->sized) ||
            (best.name && !alias_is_better(candidate, best)))
            continue;
        best = read_alias(order, rank, &symbols->name);
        best_start = start;
    }
    return best.name;
}

const char *elf_symbols_covering(struct elf_symbols *symbols, uint64_t address)
{
    return best_alias(symbols, &symbols->sized, address);
}

/* DWARF may have only the plain name of a static C++ function. */
static bool is_spelling_of(const char *symbol, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(symbol, name, length) == 0 && (!symbol[length] || symbol[length] == '.'))
        return true;
    AUTO_FREE char *mangled_part = must_format("%zu%s", length, name);
    return starts_with(symbol, "_Z") && strstr(symbol, mangled_part);
}

/* As `__libc_malloc` and `je_malloc` are of `malloc`. */
static bool is_inner_name_of(const char *symbol, const char *name)
{
    const char *ending = name + strlen(name) - MIN(strlen(name), strlen(symbol) + 1);
    return (name[0] == '_' && !is_mangled(name)) ||
           (ending[0] == '_' && strcmp(ending + 1, symbol) == 0);
}

const char *elf_symbols_covering_as(struct elf_symbols *symbols, uint64_t address, const char *name)
{
    const char *best = elf_symbols_covering(symbols, address);
    if (!best || !name[0] || is_spelling_of(best, name) || is_inner_name_of(best, name))
        return best;
    AUTO_VECTOR byte_vector other = {0};
    size_t seen = 0;
    symbol_order_for_each_covering(rank, &symbols->sized, address) {
        if (++seen > MOST_ALIASES)
            break;
        if (is_spelling_of(read_alias(&symbols->sized, rank, &other).name, name))
            return read_alias(&symbols->sized, rank, &symbols->name).name;
    }
    return best;
}

/* Goes back through the first `count` labels to one with a name, and leaves it out of the count. */
static const char *previous_label(struct elf_symbols *symbols, size_t first, size_t *count)
{
    const char *name = NULL;
    while (!name && *count > first)
        name = best_alias(symbols, &symbols->sizeless,
                          symbol_order_peek(&symbols->sizeless, --*count).address);
    return name;
}

const char *elf_symbols_sizeless(struct elf_symbols *symbols, uint64_t start, uint64_t address,
                                 uint64_t *label)
{
    size_t sized_count = symbol_order_count_up_to(&symbols->sized, address);
    if (sized_count)
        start = MAX(start, symbol_order_peek(&symbols->sized, sized_count - 1).address);
    size_t count = symbol_order_count_up_to(&symbols->sizeless, address);
    size_t first = start ? symbol_order_count_up_to(&symbols->sizeless, start - 1) : 0;
    first = MAX(first, count - MIN(count, MOST_LABELS_IN_A_FUNCTION));
    const char *name = previous_label(symbols, first, &count);
    if (!name)
        return NULL;
    *label = symbol_order_peek(&symbols->sizeless, count).address;
    size_t length = strcspn(name, ".");
    if (!name[length])
        return name;
    /* NASM calls the label ".loop" in a function "function.loop". */
    AUTO_FREE char *function = must_have(strndup(name, length));
    while ((name = previous_label(symbols, first, &count)) && strncmp(name, function, length) == 0)
        if (!name[length])
            return name;
    return best_alias(symbols, &symbols->sizeless, *label);
}
