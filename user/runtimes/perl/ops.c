#include "runtimes/perl/ops.h"

#include <elf.h>

#include "symbols/elf/symbol_table.h"

enum {
    MOST_OPS = 512
};

static u64_vector read_pointers(const struct binary *binary, const char *name)
{
    u64_vector pointers = {0};
    struct address_range table;
    if (!binary->is_64_bit || !interpreter_find_export(binary, name, &table))
        return pointers;
    struct cursor words = cursor_at(binary_bytes_at(binary, table.start), 0);
    while (pointers.count < MIN((table.end - table.start) / sizeof(uint64_t), MOST_OPS))
        vector_push(&pointers, cursor_u64(&words));
    vector_for_each(section, &binary->sections) {
        if (section->type != SHT_RELA)
            continue;
        struct elf_symbol_table symbols = elf_symbol_table_at(binary, section->link);
        struct cursor cursor = cursor_at(section->bytes, 0);
        for (Elf64_Rela entry; cursor_copy(&cursor, &entry, sizeof(entry));) {
            uint64_t index = (entry.r_offset - table.start) / sizeof(uint64_t);
            if (index < pointers.count)
                pointers.items[index] =
                    elf_symbol_table_get(&symbols, ELF64_R_SYM(entry.r_info)).address +
                    entry.r_addend;
        }
    }
    return pointers;
}

struct perl_ops perl_ops_read(const struct binary *binary)
{
    struct perl_ops ops = {binary, read_pointers(binary, "PL_op_name"),
                           read_pointers(binary, "PL_ppaddr")};
    ops.names.count = ops.handlers.count = MIN(ops.names.count, ops.handlers.count);
    return ops;
}

void perl_ops_deinit(struct perl_ops *ops)
{
    vector_deinit(&ops->names);
    vector_deinit(&ops->handlers);
}

static const char *name_of(const struct perl_ops *ops, size_t number)
{
    struct cursor cursor = cursor_at(binary_bytes_at(ops->binary, ops->names.items[number]), 0);
    return cursor_string(&cursor);
}

size_t perl_ops_find(const struct perl_ops *ops, const char *name)
{
    for (size_t number = 0; number < ops->names.count; number++)
        if (strcmp(name_of(ops, number), name) == 0)
            return number;
    return 0;
}

/* A function that serves several instructions does not say which it is named for, so it gets none.
 */
void perl_name_handlers(const struct binary *binary, struct table *names)
{
    CLEANUP(perl_ops_deinit) struct perl_ops ops = perl_ops_read(binary);
    for (size_t number = 0; number < ops.names.count; number++) {
        struct table_entry *entry = table_insert(names, ops.handlers.items[number]);
        char *name =
            entry->pointer ? must_strdup("") : must_format("Perl_pp_%.32s", name_of(&ops, number));
        free(TAKE(entry->pointer, name));
    }
}
