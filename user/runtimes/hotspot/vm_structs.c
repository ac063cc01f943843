#include "runtimes/hotspot/vm_structs.h"

enum {
    MOST_ENTRIES = 4096,
    LONGEST_NAME = 127,
};

static uint32_t size_of_type(const char *type)
{
    static const struct {
        const char *name;
        uint32_t size;
    } narrow[] = {
        {"bool", 1},    {"u1", 1},       {"CompLevel", 1},      {"u2", 2},
        {"short", 2},   {"int16_t", 2},  {"unsigned short", 2}, {"uint16_t", 2},
        {"int", 4},     {"unsigned", 4}, {"unsigned int", 4},   {"uint", 4},
        {"int32_t", 4}, {"uint32_t", 4},
    };
    for (size_t i = 0; i < ARRAY_COUNT(narrow); i++)
        if (strcmp(type, narrow[i].name) == 0)
            return narrow[i].size;
    return sizeof(uint64_t);
}

static void add(struct vm_structs *structs, const char *name, struct vm_entry entry)
{
    if (interner_add_text(&structs->names, name) == structs->entries.count)
        vector_push(&structs->entries, entry);
}

static bool read_name(struct target_memory *memory, uint64_t place, char name[LONGEST_NAME + 1])
{
    return target_memory_text(memory, target_memory_pointer(memory, place), name, LONGEST_NAME + 1);
}

static void add_field(struct vm_structs *structs, struct target_memory *memory, uint64_t entry,
                      const uint64_t *layout)
{
    char owner[LONGEST_NAME + 1];
    char field[LONGEST_NAME + 1];
    char type[LONGEST_NAME + 1];
    if (!read_name(memory, entry + layout[HOTSPOT_FIELD_TYPE_NAME], owner) ||
        !read_name(memory, entry + layout[HOTSPOT_FIELD_NAME], field))
        return;
    bool has_type = read_name(memory, entry + layout[HOTSPOT_FIELD_TYPE_STRING], type);
    bool is_static = target_memory_number(memory, entry + layout[HOTSPOT_FIELD_IS_STATIC], 4);
    uint64_t place = entry + layout[is_static ? HOTSPOT_FIELD_ADDRESS : HOTSPOT_FIELD_OFFSET];
    AUTO_FREE char *name = must_format("%s::%s", owner, field);
    add(structs, name,
        (struct vm_entry){target_memory_pointer(memory, place),
                          size_of_type(has_type ? type : "")});
}

bool vm_structs_read(struct vm_structs *structs, struct target_memory *memory,
                     const struct hotspot_binary *binary, uint64_t bias)
{
    uint64_t layout[HOTSPOT_EXPORT_COUNT];
    for (size_t i = 0; i < HOTSPOT_EXPORT_COUNT; i++)
        layout[i] = target_memory_pointer(memory, binary->exports[i] + bias);
    if (!layout[HOTSPOT_FIELD_STRIDE] || !layout[HOTSPOT_TYPE_STRIDE])
        return false;
    uint64_t entry = layout[HOTSPOT_FIELDS];
    for (int i = 0;
         i < MOST_ENTRIES && target_memory_pointer(memory, entry + layout[HOTSPOT_FIELD_TYPE_NAME]);
         i++, entry += layout[HOTSPOT_FIELD_STRIDE])
        add_field(structs, memory, entry, layout);

    char name[LONGEST_NAME + 1];
    entry = layout[HOTSPOT_TYPES];
    for (int i = 0; i < MOST_ENTRIES && read_name(memory, entry + layout[HOTSPOT_TYPE_NAME], name);
         i++, entry += layout[HOTSPOT_TYPE_STRIDE])
        add(structs, name,
            (struct vm_entry){target_memory_pointer(memory, entry + layout[HOTSPOT_TYPE_SIZE]), 0});
    return structs->entries.count;
}

void vm_structs_deinit(struct vm_structs *structs)
{
    interner_deinit(&structs->names);
    vector_deinit(&structs->entries);
}

const struct vm_entry *vm_structs_find(const struct vm_structs *structs, const char *names)
{
    while (*names) {
        size_t length = strcspn(names, " ");
        uint32_t id;
        if (interner_find(&structs->names, names, length, &id))
            return &structs->entries.items[id];
        names += length + (names[length] == ' ');
    }
    return NULL;
}

struct vm_entry vm_structs_need(struct vm_structs *structs, const char *names)
{
    const struct vm_entry *entry = vm_structs_find(structs, names);
    if (!entry && !structs->missing)
        structs->missing = names;
    return entry ? *entry : (struct vm_entry){0};
}
