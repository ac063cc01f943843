#include "symbols/elf/elf_symbols.h"

#include <elf.h>
#include <libelf.h>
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

static size_t entry_size(const struct binary *binary)
{
    return binary->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static size_t entry_count(const struct elf_symbol_table *table)
{
    return MIN(table->entries.size / entry_size(table->binary), ELF_SYMBOLS_MAX_TABLE);
}

struct elf_symbol_table elf_symbol_table_at(const struct binary *binary, uint32_t section)
{
    struct elf_symbol_table table = {.binary = binary};
    if (section >= binary->sections.count)
        return table;
    const struct binary_section *header = &binary->sections.items[section];
    if ((header->type != SHT_SYMTAB && header->type != SHT_DYNSYM) ||
        header->link >= binary->sections.count)
        return table;
    table.entries = header->bytes;
    table.names = binary->sections.items[header->link].bytes;
    return table;
}

/* Leaves the name unread, because touching every name would page in the whole string table. */
static struct elf_symbol read_entry(const struct elf_symbol_table *table, uint64_t index,
                                    uint32_t *name_offset)
{
    size_t size = entry_size(table->binary);
    struct span bytes = span_slice(table->entries, index * size, size);
    Elf64_Sym entry = {0};
    if (bytes.data && table->binary->is_64_bit) {
        memcpy(&entry, bytes.data, sizeof(entry));
    } else if (bytes.data) {
        Elf32_Sym narrow;
        memcpy(&narrow, bytes.data, sizeof(narrow));
        entry = (Elf64_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                            narrow.st_shndx, narrow.st_value, narrow.st_size};
    }
    if (table->binary->type == ET_REL)
        entry.st_value += object_section_address(entry.st_shndx);
    *name_offset = entry.st_name;
    return (struct elf_symbol){.name = "",
                               .address = entry.st_value,
                               .size = entry.st_size,
                               .section = entry.st_shndx,
                               .type = ELF64_ST_TYPE(entry.st_info),
                               .binding = ELF64_ST_BIND(entry.st_info)};
}

struct elf_symbol elf_symbol_table_get(const struct elf_symbol_table *table, uint64_t index)
{
    uint32_t name_offset;
    struct elf_symbol symbol = read_entry(table, index, &name_offset);
    struct span rest = span_from(table->names, name_offset);
    struct cursor cursor = cursor_at(span_slice(rest, 0, MIN(rest.size, ELF_SYMBOLS_MAX_NAME)), 0);
    symbol.name = cursor_string(&cursor);
    return symbol;
}

static bool defines(const struct elf_symbol_table *table, uint64_t index, struct span name,
                    struct elf_symbol *symbol)
{
    uint32_t name_offset;
    struct elf_symbol entry = read_entry(table, index, &name_offset);
    struct span found = span_slice(table->names, name_offset, name.size + 1);
    if (entry.section == SHN_UNDEF || !found.data ||
        memcmp(found.data, name.data, name.size + 1) != 0)
        return false;
    *symbol = entry;
    return true;
}

static struct elf_symbol_table table_called(const struct binary *binary, const char *section)
{
    const struct binary_section *header = binary_find_section(binary, section);
    return elf_symbol_table_at(binary, header ? header - binary->sections.items : UINT32_MAX);
}

static bool scan(struct elf_symbol_table table, const char *name, struct elf_symbol *symbol)
{
    struct span wanted = {(const uint8_t *)name, strlen(name)};
    size_t found = 0;
    /* In an object file, a name has to tell by itself which function was sampled. */
    for (size_t i = entry_count(&table); i-- > 0 && (!found || table.binary->type == ET_REL);)
        found += defines(&table, i, wanted, symbol);
    return found == 1;
}

/* The loader's own index. Each runtime asks this of every file. */
static bool look_up(struct elf_symbol_table table, struct span gnu_hash, const char *name,
                    struct elf_symbol *symbol)
{
    struct span wanted = {(const uint8_t *)name, strlen(name)};
    uint32_t hash = elf_gnu_hash(name);
    struct cursor cursor = cursor_at(gnu_hash, 0);
    uint64_t bucket_count = cursor_u32(&cursor);
    uint32_t first_hashed = cursor_u32(&cursor);
    uint64_t buckets = 16 + (uint64_t)cursor_u32(&cursor) * (table.binary->is_64_bit ? 8 : 4);
    if (!bucket_count)
        return false;
    cursor = cursor_at(gnu_hash, buckets + hash % bucket_count * 4);
    uint64_t index = cursor_u32(&cursor);
    if (!index || index < first_hashed)
        return false;
    cursor = cursor_at(gnu_hash, buckets + (bucket_count + index - first_hashed) * 4);
    for (uint32_t link = 0; !(link & 1) && !cursor.failed && index < entry_count(&table); index++)
        if (((link = cursor_u32(&cursor)) | 1) == (hash | 1) &&
            defines(&table, index, wanted, symbol))
            return true;
    return false;
}

bool elf_variable_at(const struct binary *binary, uint64_t address, struct elf_symbol *variable)
{
    for (uint32_t section = 0; section < binary->sections.count; section++) {
        struct elf_symbol_table table = elf_symbol_table_at(binary, section);
        for (size_t i = 0; i < entry_count(&table); i++) {
            *variable = elf_symbol_table_get(&table, i);
            if (variable->type == STT_OBJECT && variable->section != SHN_UNDEF &&
                variable->name[0] && address - variable->address < variable->size)
                return true;
        }
    }
    return false;
}

bool elf_find_symbol(const struct binary *binary, const char *name, struct elf_symbol *symbol)
{
    return scan(table_called(binary, ".symtab"), name, symbol);
}

bool elf_symbol_address(const struct binary *binary, const char *name, uint64_t *address)
{
    struct elf_symbol symbol;
    if (!elf_find_symbol(binary, name, &symbol))
        return false;
    *address = symbol.address;
    return true;
}

bool elf_find_export(const struct binary *binary, const char *name, struct elf_symbol *symbol)
{
    struct elf_symbol_table table = table_called(binary, ".dynsym");
    const struct binary_section *index = binary_find_section(binary, ".gnu.hash");
    return index ? look_up(table, index->bytes, name, symbol) : scan(table, name, symbol);
}

bool elf_export_address(const struct binary *binary, const char *name, uint64_t *address)
{
    struct elf_symbol symbol;
    if (!elf_find_export(binary, name, &symbol))
        return false;
    *address = symbol.address;
    return true;
}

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

static void add_table(struct elf_symbols *symbols, struct elf_symbol_table table)
{
    uint64_t number = symbols->tables.count;
    vector_push(&symbols->tables, table);
    /* Growing moves its pages again and again, and room that is not used takes none. */
    vector_reserve(&symbols->sized.ranges,
                   MIN(symbols->sized.ranges.count + entry_count(&table), RANGE_INDEX_MAX_COUNT));
    for (size_t i = 0, count = entry_count(&table); i < count; i++) {
        uint32_t name_offset;
        struct elf_symbol symbol = read_entry(&table, i, &name_offset);
        if (name_offset && is_code(table.binary, &symbol))
            range_index_add(symbol.size ? &symbols->sized : &symbols->sizeless, symbol.address,
                            symbol.address + MAX(symbol.size, 1), number << 32 | i);
        if (symbol.type == STT_GNU_IFUNC && symbol.section != SHN_UNDEF &&
            symbols->resolvers.count < MOST_RESOLVERS)
            vector_push(&symbols->resolvers, symbol);
        if (symbol.type == STT_FILE)
            vector_push(&symbols->sources, {number << 32 | i});
        if ((i + 1) % (1 << 18) == 0)
            image_trim(&table.binary->image);
    }
}

/* The hash tables are the only record of how many dynamic symbols there are. */
static uint64_t count_from_gnu_hash(const struct binary *binary, struct span hash)
{
    struct cursor cursor = cursor_at(hash, 0);
    uint32_t bucket_count = cursor_u32(&cursor);
    uint32_t first_hashed = cursor_u32(&cursor);
    uint64_t filter_words = cursor_u32(&cursor);
    cursor_bytes(&cursor, 4 + filter_words * (binary->is_64_bit ? 8 : 4));
    uint64_t last = first_hashed;
    for (uint32_t i = 0; i < MIN(bucket_count, ELF_SYMBOLS_MAX_TABLE) && !cursor.failed; i++) {
        uint32_t bucket = cursor_u32(&cursor);
        last = MAX(last, bucket);
    }
    cursor_bytes(&cursor, (last - first_hashed) * 4);
    while (last < ELF_SYMBOLS_MAX_TABLE && !(cursor_u32(&cursor) & 1) && !cursor.failed)
        last++;
    return cursor.failed ? 0 : last + 1;
}

/* For a file whose section headers were removed: the loader's own way to the symbols. */
static struct elf_symbol_table table_from_dynamic_segment(const struct binary *binary)
{
    struct elf_symbol_table table = {.binary = binary};
    const struct binary_segment *segment = binary_find_segment(binary, PT_DYNAMIC);
    if (!segment)
        return table;
    struct cursor cursor =
        cursor_at(span_slice(binary->image.bytes, segment->offset, segment->file_size), 0);
    size_t word = binary->is_64_bit ? 8 : 4;
    uint64_t count = 0;
    struct span gnu_hash = {0};
    for (uint64_t tag, seen = 0; (tag = cursor_unsigned(&cursor, word)) && seen < 65536; seen++) {
        struct span bytes = binary_bytes_at(binary, cursor_unsigned(&cursor, word));
        struct cursor second_word = cursor_at(bytes, 4);
        if (tag == DT_SYMTAB)
            table.entries = bytes;
        else if (tag == DT_STRTAB)
            table.names = bytes;
        else if (tag == DT_VERSYM)
            table.versions = bytes;
        else if (tag == DT_GNU_HASH)
            gnu_hash = bytes;
        else if (tag == DT_HASH)
            count = cursor_u32(&second_word);
    }
    count = count ? count : count_from_gnu_hash(binary, gnu_hash);
    table.entries = span_slice(table.entries, 0, count * entry_size(binary));
    return table;
}

void elf_symbols_add(struct elf_symbols *symbols, const struct binary *binary)
{
    if (!binary)
        return;
    const struct binary_section *versions = binary_find_section(binary, ".gnu.version");
    size_t added = 0;
    for (size_t i = 0; i < binary->sections.count && added < MOST_TABLES_OF_A_FILE; i++) {
        struct elf_symbol_table table = elf_symbol_table_at(binary, i);
        if (!table.entries.size)
            continue;
        if (versions && versions->link == i)
            table.versions = versions->bytes;
        add_table(symbols, table);
        added++;
    }
    if (!added)
        add_table(symbols, table_from_dynamic_segment(binary));
}

void elf_symbols_deinit(struct elf_symbols *symbols)
{
    vector_deinit(&symbols->tables);
    vector_deinit(&symbols->name);
    vector_deinit(&symbols->sources);
    vector_deinit(&symbols->resolvers);
    table_deinit(&symbols->shared_names);
    range_index_deinit(&symbols->sized);
    range_index_deinit(&symbols->sizeless);
}

size_t elf_symbols_memory(const struct elf_symbols *symbols)
{
    return range_index_memory(&symbols->sized) + range_index_memory(&symbols->sizeless);
}

/* Copies the name, less its version, to `name`. */
static struct alias read_alias(const struct elf_symbols *symbols, uint64_t value, byte_vector *name)
{
    const struct elf_symbol_table *table = &symbols->tables.items[value >> 32];
    uint32_t index = value;
    struct elf_symbol symbol = elf_symbol_table_get(table, index);
    size_t length = strnlen(symbol.name, ELF_SYMBOLS_MAX_NAME);
    const char *version = memchr(symbol.name, '@', length);
    struct cursor versions = cursor_at(table->versions, 2ULL * index);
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

static const char *best_alias(struct elf_symbols *symbols, struct range_index *index,
                              uint64_t address)
{
    AUTO_VECTOR byte_vector candidate_name = {0};
    struct alias best = {0};
    uint64_t best_start = 0;
    size_t seen = 0;
    range_index_for_each(range, index, address) {
        if ((best.name && range->start != best_start) || ++seen > MOST_ALIASES)
            break;
        struct alias candidate = read_alias(symbols, range->value, &candidate_name);
        if (is_mere_mark(candidate.name, index == &symbols->sized) ||
            (best.name && !alias_is_better(candidate, best)))
            continue;
        best = read_alias(symbols, range->value, &symbols->name);
        best_start = range->start;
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
    range_index_for_each(range, &symbols->sized, address) {
        if (++seen > MOST_ALIASES)
            break;
        if (is_spelling_of(read_alias(symbols, range->value, &other).name, name))
            return read_alias(symbols, range->value, &symbols->name).name;
    }
    return best;
}

/* Goes back through the first `count` labels to one with a name, and leaves it out of the count. */
static const char *previous_label(struct elf_symbols *symbols, size_t first, size_t *count)
{
    const char *name = NULL;
    while (!name && *count > first)
        name =
            best_alias(symbols, &symbols->sizeless, symbols->sizeless.ranges.items[--*count].start);
    return name;
}

const char *elf_symbols_sizeless(struct elf_symbols *symbols, uint64_t start, uint64_t address,
                                 uint64_t *label)
{
    size_t sized_count = range_index_count_up_to(&symbols->sized, address);
    if (sized_count)
        start = MAX(start, symbols->sized.ranges.items[sized_count - 1].start);
    size_t count = range_index_count_up_to(&symbols->sizeless, address);
    size_t first = start ? range_index_count_up_to(&symbols->sizeless, start - 1) : 0;
    first = MAX(first, count - MIN(count, MOST_LABELS_IN_A_FUNCTION));
    const char *name = previous_label(symbols, first, &count);
    if (!name)
        return NULL;
    *label = symbols->sizeless.ranges.items[count].start;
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
