#include "capture/kernel/kernel_types.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/interner.h"
#include "base/table.h"

enum {
    LARGEST_FILE = 256 << 20,
    /* They are spread over megabytes, so each would be a wait for memory. */
    NAMES_AHEAD = 16,
    USUAL_TYPE_SIZE = 24,
};

/* The words that follow a type's common part: some of its own, and some for each of its items. */
static const struct {
    uint8_t own_words;
    uint8_t item_words;
} layouts[] = {
    [BTF_KIND_INT] = {1, 0},    [BTF_KIND_ARRAY] = {3, 0},   [BTF_KIND_STRUCT] = {0, 3},
    [BTF_KIND_UNION] = {0, 3},  [BTF_KIND_ENUM] = {0, 2},    [BTF_KIND_FUNC_PROTO] = {0, 2},
    [BTF_KIND_VAR] = {1, 0},    [BTF_KIND_DATASEC] = {0, 3}, [BTF_KIND_DECL_TAG] = {1, 0},
    [BTF_KIND_ENUM64] = {0, 3},
};

struct named_type {
    uint32_t id;
    const char *name;
};

struct selection {
    struct span types;
    struct span strings; /* the last byte is NUL */
    u32_vector offsets;  /* of each type, by its ID */
    VECTOR(struct named_type) named;
    u32_vector chosen; /* IDs; a type's new one is its place here, from 1 */
    struct table new_ids;
    u32_vector new_types;
    byte_vector new_strings;
};

static void selection_deinit(struct selection *selection)
{
    vector_deinit(&selection->offsets);
    vector_deinit(&selection->named);
    vector_deinit(&selection->chosen);
    table_deinit(&selection->new_ids);
    vector_deinit(&selection->new_types);
    vector_deinit(&selection->new_strings);
}

static size_t size_of(const struct btf_type *type)
{
    return sizeof(*type) + sizeof(uint32_t) * (layouts[btf_kind(type)].own_words +
                                               layouts[btf_kind(type)].item_words * btf_vlen(type));
}

static bool can_be_relocated(const struct btf_type *type)
{
    return type->name_off && (btf_is_composite(type) || btf_is_any_enum(type));
}

static const char *name_at(const struct selection *selection, uint32_t offset)
{
    return offset < selection->strings.size ? (const char *)selection->strings.data + offset : "";
}

static uint32_t choose(struct selection *selection, uint32_t id)
{
    if (!id)
        return 0;
    struct table_entry *entry = table_insert(&selection->new_ids, id);
    if (!entry->value) {
        vector_push(&selection->chosen, id);
        entry->value = selection->chosen.count;
    }
    return entry->value;
}

/* "task_struct___before_5_14" stands for "task_struct". */
static void list_names(const struct btf *own, struct interner *names)
{
    for (uint32_t id = 1; id < btf__type_cnt(own); id++) {
        const struct btf_type *type = btf__type_by_id(own, id);
        const char *name = btf__name_by_offset(own, type->name_off);
        const char *flavour = strstr(name, "___");
        if (can_be_relocated(type))
            interner_add(names, name, flavour ? (size_t)(flavour - name) : strlen(name));
    }
}

static const struct btf_type *type_of(const struct selection *selection, uint32_t id)
{
    return (const void *)(selection->types.data + selection->offsets.items[id]);
}

/* Lists each type's offset, and the names of those that can be relocated. */
static bool list_types(struct selection *selection)
{
    vector_reserve(&selection->offsets, selection->types.size / USUAL_TYPE_SIZE);
    vector_push(&selection->offsets, 0);
    for (size_t offset = 0; offset < selection->types.size;) {
        const struct btf_type *type = (const void *)(selection->types.data + offset);
        size_t left = selection->types.size - offset;
        if (left < sizeof(*type) || btf_kind(type) >= ARRAY_COUNT(layouts) || left < size_of(type))
            return false;
        if (can_be_relocated(type))
            vector_push(&selection->named,
                        {selection->offsets.count, name_at(selection, type->name_off)});
        vector_push(&selection->offsets, offset);
        offset += size_of(type);
    }
    return true;
}

static void choose_by_name(struct selection *selection, const struct interner *names)
{
    size_t count = selection->named.count;
    for (size_t i = 0; i < count; i++) {
        const char *name = selection->named.items[i].name;
        __builtin_prefetch(selection->named.items[MIN(i + NAMES_AHEAD, count - 1)].name);
        if (interner_find(names, name, strlen(name), &(uint32_t){0}))
            choose(selection, selection->named.items[i].id);
    }
}

static void copy_name(struct selection *selection, uint32_t *offset)
{
    const char *name = name_at(selection, *offset);
    *offset = name[0] ? selection->new_strings.count : 0;
    if (name[0])
        vector_append(&selection->new_strings, (const uint8_t *)name, strlen(name) + 1);
}

/* What it refers to is chosen in turn. */
static void copy_type(struct selection *selection, const struct btf_type *original)
{
    size_t start = selection->new_types.count;
    vector_append(&selection->new_types, (const uint32_t *)original,
                  size_of(original) / sizeof(uint32_t));
    struct btf_type *type = (struct btf_type *)(selection->new_types.items + start);
    copy_name(selection, &type->name_off);
    if (btf_is_ptr(type)) {
        type->type = 0;
    } else if (btf_is_typedef(type) || btf_is_mod(type)) {
        type->type = choose(selection, type->type);
    } else if (btf_is_array(type)) {
        btf_array(type)->type = choose(selection, btf_array(type)->type);
        btf_array(type)->index_type = choose(selection, btf_array(type)->index_type);
    }
    /* A member and an enumerator both start with their names, and a member's type comes next. */
    size_t item_words = layouts[btf_kind(type)].item_words;
    for (size_t i = 0; item_words && i < btf_vlen(type); i++) {
        uint32_t *item = (uint32_t *)(type + 1) + i * item_words;
        copy_name(selection, &item[0]);
        if (btf_is_composite(type))
            item[1] = choose(selection, item[1]);
    }
}

bool kernel_types_select(struct span all, const struct btf *own, byte_vector *selected)
{
    struct cursor cursor = cursor_at(all, 0);
    struct btf_header header;
    if (!cursor_copy(&cursor, &header, sizeof(header)) || header.magic != BTF_MAGIC ||
        (header.hdr_len | header.type_off) % sizeof(uint32_t))
        return false;
    CLEANUP(selection_deinit)
    struct selection selection = {
        .types = span_slice(all, (uint64_t)header.hdr_len + header.type_off, header.type_len),
        .strings = span_slice(all, (uint64_t)header.hdr_len + header.str_off, header.str_len),
    };
    CLEANUP(interner_deinit) struct interner names = {0};
    list_names(own, &names);
    if (!selection.strings.size || selection.strings.data[selection.strings.size - 1] ||
        !list_types(&selection))
        return false;
    choose_by_name(&selection, &names);
    if (!selection.chosen.count)
        return false;

    vector_push(&selection.new_strings, 0);
    for (size_t i = 0; i < selection.chosen.count; i++) {
        uint32_t id = selection.chosen.items[i];
        if (id >= selection.offsets.count)
            return false;
        copy_type(&selection, type_of(&selection, id));
    }
    uint32_t types_size = selection.new_types.count * sizeof(uint32_t);
    header = (struct btf_header){BTF_MAGIC,
                                 BTF_VERSION,
                                 .hdr_len = sizeof(header),
                                 .type_len = types_size,
                                 .str_off = types_size,
                                 .str_len = selection.new_strings.count};
    vector_append(selected, (const uint8_t *)&header, sizeof(header));
    vector_append(selected, (const uint8_t *)selection.new_types.items, types_size);
    vector_append(selected, selection.new_strings.items, selection.new_strings.count);
    return true;
}

int kernel_types_write(const char *path, const struct btf *own, int descriptor)
{
    AUTO_CLOSE int file = file_open_regular(path);
    struct stat status;
    int result = file < 0 ? file : file_status(file, &status);
    if (result < 0)
        return result;
    /* The kernel's own can be mapped from Linux 6.16 on, which takes no memory. */
    void *mapped = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    AUTO_VECTOR byte_vector contents = {0};
    if (mapped == MAP_FAILED)
        file_read_all(file, LARGEST_FILE, &contents);
    struct span all = mapped == MAP_FAILED ? (struct span){contents.items, contents.count}
                                           : (struct span){mapped, status.st_size};
    AUTO_VECTOR byte_vector selected = {0};
    bool is_selected = kernel_types_select(all, own, &selected);
    if (mapped != MAP_FAILED)
        munmap(mapped, status.st_size);
    if (is_selected)
        return file_write_all(descriptor, selected.items, selected.count);
    return dup3(file, descriptor, O_CLOEXEC) < 0 ? -errno : 0;
}
