#include "runtimes/go/binary/data.h"

#include <elf.h>
#include <sys/param.h>

/* The largest real programs have about a million. */
enum {
    MAX_RELOCATIONS = 1 << 23,
    MAX_DYNAMIC_ENTRIES = 4096
};

void go_data_init(struct go_data *data, struct binary *binary)
{
    *data = (struct go_data){.binary = binary_retain(binary)};
}

void go_data_deinit(struct go_data *data)
{
    vector_deinit(&data->relocations);
    binary_release(data->binary);
}

uint64_t go_data_number(const struct go_data *data, uint64_t address, size_t size)
{
    struct cursor cursor = cursor_at(binary_bytes_at(data->binary, address), 0);
    return cursor_unsigned(&cursor, size);
}

static uint64_t dynamic_value(const struct binary *binary, uint64_t wanted)
{
    const struct binary_segment *segment = binary_find_segment(binary, PT_DYNAMIC);
    if (!segment)
        return 0;
    struct cursor cursor = cursor_at(binary_bytes_at(binary, segment->address), 0);
    for (int i = 0; i < MAX_DYNAMIC_ENTRIES; i++) {
        uint64_t tag = cursor_u64(&cursor);
        uint64_t value = cursor_u64(&cursor);
        if (tag == wanted)
            return value;
        if (tag == DT_NULL)
            break;
    }
    return 0;
}

static int compare_relocations(const void *left, const void *right)
{
    return COMPARE(((const struct go_relocation *)left)->address,
                   ((const struct go_relocation *)right)->address);
}

static void read_relocations(struct go_data *data)
{
    const struct binary *binary = data->binary;
    uint64_t symbols = dynamic_value(binary, DT_SYMTAB);
    struct cursor cursor = cursor_at(binary_bytes_at(binary, dynamic_value(binary, DT_RELA)), 0);
    uint64_t count = MIN(dynamic_value(binary, DT_RELASZ) / sizeof(Elf64_Rela), MAX_RELOCATIONS);
    for (uint64_t i = 0; i < count && !cursor.failed; i++) {
        uint64_t address = cursor_u64(&cursor);
        uint32_t type = cursor_u32(&cursor);
        uint64_t symbol = symbols + cursor_u32(&cursor) * sizeof(Elf64_Sym);
        uint64_t addend = cursor_u64(&cursor);
        if (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE) {
            vector_push(&data->relocations, {address, addend});
        } else if (type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_AARCH64_ABS64 ||
                   type == R_AARCH64_GLOB_DAT) {
            /* Plug-ins refer to their own functions and types by symbol. */
            uint64_t value = go_data_number(data, symbol + offsetof(Elf64_Sym, st_value), 8);
            if (value)
                vector_push(&data->relocations, {address, value + addend});
        }
    }
    vector_sort(&data->relocations, compare_relocations);
}

uint64_t go_data_relocate(struct go_data *data, uint64_t address, uint64_t stored)
{
    if (data->binary->type != ET_DYN)
        return stored;
    if (!data->has_read_relocations)
        read_relocations(data);
    data->has_read_relocations = true;
    size_t count = vector_count_up_to(&data->relocations, address, address);
    if (count == 0 || data->relocations.items[count - 1].address != address)
        return stored;
    return data->relocations.items[count - 1].value;
}

uint64_t go_data_pointer(struct go_data *data, uint64_t address)
{
    return go_data_relocate(data, address, go_data_number(data, address, 8));
}
