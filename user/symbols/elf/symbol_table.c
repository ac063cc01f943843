#include "symbols/elf/symbol_table.h"

#include <elf.h>
#include <libelf.h>
#include <sys/param.h>

static size_t entry_size(const struct binary *binary)
{
    return binary->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

size_t elf_symbol_count(const struct elf_symbol_table *table)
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

struct elf_symbol elf_symbol_table_peek(const struct elf_symbol_table *table, uint64_t index,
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
    struct elf_symbol symbol = elf_symbol_table_peek(table, index, &name_offset);
    struct span rest = span_from(table->names, name_offset);
    struct cursor cursor = cursor_at(span_slice(rest, 0, MIN(rest.size, ELF_SYMBOLS_MAX_NAME)), 0);
    symbol.name = cursor_string(&cursor);
    return symbol;
}

static bool defines(const struct elf_symbol_table *table, uint64_t index, struct span name,
                    struct elf_symbol *symbol)
{
    uint32_t name_offset;
    struct elf_symbol entry = elf_symbol_table_peek(table, index, &name_offset);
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
    for (size_t i = elf_symbol_count(&table); i-- > 0 && (!found || table.binary->type == ET_REL);)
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
    for (uint32_t link = 0; !(link & 1) && !cursor.failed && index < elf_symbol_count(&table);
         index++)
        if (((link = cursor_u32(&cursor)) | 1) == (hash | 1) &&
            defines(&table, index, wanted, symbol))
            return true;
    return false;
}

bool elf_variable_at(const struct binary *binary, uint64_t address, struct elf_symbol *variable)
{
    for (uint32_t section = 0; section < binary->sections.count; section++) {
        struct elf_symbol_table table = elf_symbol_table_at(binary, section);
        for (size_t i = 0; i < elf_symbol_count(&table); i++) {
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

struct elf_symbol_table elf_symbol_table_of_loader(const struct binary *binary)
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
