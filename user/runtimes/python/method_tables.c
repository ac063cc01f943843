#include "runtimes/python/method_tables.h"

#include <elf.h>

/* In words. Those that lead to a name are counted back from the pointer to the table. */
enum {
    METHOD_SIZE = 4,
    MODULE_NAME = 3,
    TYPE_NAME = 26,
    SPECIFICATION_NAME = 3,
};

enum {
    METHODS_SLOT = 64,
    LAST_SLOT = 128,
    BINDING_FLAGS = 0x70, /* class, static, coexisting */
    LONGEST_NAME = 128,
    LARGEST_DATA = 64 << 20,
};

/* A writable segment as it is once loaded at its own address. */
struct data {
    const struct binary *binary;
    uint64_t address;
    u64_vector words;
};

static void relocate(struct data *data)
{
    vector_for_each(section, &data->binary->sections) {
        struct cursor cursor = cursor_at(section->bytes, 0);
        for (Elf64_Rela entry;
             section->type == SHT_RELA && cursor_copy(&cursor, &entry, sizeof(entry));) {
            uint64_t index = (entry.r_offset - data->address) / sizeof(uint64_t);
            uint32_t type = ELF64_R_TYPE(entry.r_info);
            if (index < data->words.count &&
                (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE))
                data->words.items[index] = entry.r_addend;
        }
    }
}

static uint64_t word_at(const struct data *data, size_t index)
{
    return index < data->words.count ? data->words.items[index] : 0;
}

/* NULL unless the word points to a name, which may have dots. */
static const char *name_at(const struct data *data, size_t index)
{
    uint64_t address = word_at(data, index);
    struct span bytes = address ? binary_bytes_at(data->binary, address) : (struct span){0};
    struct cursor cursor =
        cursor_at(span_slice(bytes, 0, bytes.size < LONGEST_NAME ? bytes.size : LONGEST_NAME), 0);
    const char *name = cursor_string(&cursor);
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.");
    return length && !name[length] ? name : NULL;
}

/* A PyMethodDef has a name, a function, flags for how to call it, and a docstring. */
static bool is_method(const struct data *data, size_t index)
{
    static const uint64_t conventions[] = {0x1, 0x3, 0x4, 0x8, 0x80, 0x82, 0x282};
    for (size_t i = 0; i < ARRAY_COUNT(conventions); i++)
        if ((word_at(data, index + 2) & ~(uint64_t)BINDING_FLAGS) == conventions[i])
            return name_at(data, index);
    return false;
}

/* A type that is made at run time has an array of slots, to which its specification points. */
static const char *name_by_slot(const struct data *data, const struct table *pointers, size_t index)
{
    for (size_t slot = index - 1;
         word_at(data, slot) - 1 < LAST_SLOT && index - slot < 2 * (size_t)LAST_SLOT; slot -= 2) {
        const struct table_entry *pointer = table_find(pointers, slot);
        if (pointer)
            return name_at(data, pointer->value - SPECIFICATION_NAME);
    }
    return NULL;
}

static const char *find_owner(const struct data *data, const struct table *pointers, size_t index)
{
    if (word_at(data, index - 1) == METHODS_SLOT && !name_at(data, index - MODULE_NAME))
        return name_by_slot(data, pointers, index);
    /* A module's size comes just before its methods, where a type has a function or nothing. */
    if (word_at(data, index - 1) + 1 <= UINT16_MAX && name_at(data, index - MODULE_NAME))
        return word_at(data, index - MODULE_NAME - 2) ? NULL : name_at(data, index - MODULE_NAME);
    return name_at(data, index - TYPE_NAME);
}

/* One function behind two names gets neither. */
static void add_methods(const struct data *data, size_t index, const char *owner,
                        struct table *names)
{
    for (; is_method(data, index); index += METHOD_SIZE) {
        const char *method = name_at(data, index);
        char *name = strcmp(owner, "builtins") == 0 ? must_strdup(method)
                                                    : must_format("%s.%s", owner, method);
        struct table_entry *entry = table_insert(names, word_at(data, index + 1));
        if (entry->pointer && strcmp(entry->pointer, name) != 0)
            *name = '\0';
        free(TAKE(entry->pointer, name));
    }
}

static void name_methods_in(const struct data *data, struct table *names)
{
    CLEANUP(table_deinit)
    struct table pointers = {0}; /* to a table, from the last word that has it */
    for (size_t i = 0; i < data->words.count; i++) {
        uint64_t target = (data->words.items[i] - data->address) / sizeof(uint64_t);
        if (target < data->words.count &&
            (word_at(data, target) - 1 < LAST_SLOT || is_method(data, target)))
            table_insert(&pointers, target)->value = i;
    }
    table_for_each(pointer, &pointers) {
        bool is_first =
            is_method(data, pointer->key) && !is_method(data, pointer->key - METHOD_SIZE);
        const char *owner = is_first ? find_owner(data, &pointers, pointer->value) : NULL;
        if (owner)
            add_methods(data, pointer->key, owner, names);
    }
}

void python_name_methods(const struct binary *binary, struct table *names)
{
    const struct binary_section *strings = binary_find_section(binary, ".dynstr");
    if (!binary->is_64_bit || !strings || !strings->bytes.data ||
        !memmem(strings->bytes.data, strings->bytes.size, "PyInit_", strlen("PyInit_")))
        return;
    size_t room = LARGEST_DATA;
    vector_for_each(segment, &binary->segments) {
        uint64_t address = (segment->address + 7) & ~7ULL;
        struct span bytes = binary_bytes_at(binary, address);
        if (segment->type != PT_LOAD || !(segment->flags & PF_W) || !bytes.size ||
            bytes.size > room)
            continue;
        room -= bytes.size;
        struct data data = {binary, .address = address};
        vector_append(&data.words, bytes.data, bytes.size / sizeof(uint64_t));
        relocate(&data);
        name_methods_in(&data, names);
        vector_deinit(&data.words);
    }
}
