#include "symbols/elf/variants.h"

#include "symbols/elf/alias.h"
#include "unwind/code/references.h"

enum {
    MOST_VARIANTS = 16384,
    LONGEST_NAME = 1024,
};

void elf_name_variants(struct elf_symbols *symbols, const struct binary *binary,
                       struct table *names)
{
    vector_for_each(resolver, &symbols->resolvers) {
        AUTO_REFERENCES struct code_references references =
            code_references_of(binary, resolver->address, resolver->address + resolver->size);
        const char *name = elf_symbols_covering(symbols, resolver->address);
        /* One that calls another function may be handing it a pointer that it never returns. */
        if (!name || strlen(name) > LONGEST_NAME || references.calls.count ||
            references.tail_call || names->count > MOST_VARIANTS)
            continue;
        vector_for_each(address, &references.data) {
            struct table_entry *entry = table_insert(names, *address);
            if (entry->pointer && !alias_is_better((struct alias){.name = name},
                                                   (struct alias){.name = entry->pointer}))
                continue;
            free(entry->pointer);
            entry->pointer = must_strdup(name);
        }
    }
}
