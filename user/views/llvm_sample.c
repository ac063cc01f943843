#include "views/llvm_sample.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/table.h"
#include "base/text.h"
#include "profile/frame_kind.h"

#define NO_PARENT UINT32_MAX
#define NO_NAME UINT32_MAX

enum {
    DEEPEST_INLINING = 256
};

enum record_kind {
    RECORD_LINE,
    RECORD_TARGET,  /* what a line was seen to call */
    RECORD_INLINED, /* or, with no parent, a function itself */
};

struct record_key {
    uint32_t parent;
    uint32_t kind;
    uint32_t offset; /* of the line from its function's start */
    uint32_t discriminator;
    uint32_t name;
};

struct record {
    struct record_key key;
    uint32_t id;
    int64_t count;
};

struct writer {
    const struct profile *profile;
    FILE *stream;
    struct interner names;
    struct interner keys;
    VECTOR(struct record) records;
    struct table discriminators; /* from a location and the index of one of its lines */
};

static void writer_deinit(struct writer *writer)
{
    interner_deinit(&writer->names);
    interner_deinit(&writer->keys);
    vector_deinit(&writer->records);
    table_deinit(&writer->discriminators);
}

static bool is_describable(const struct profile *profile, const struct profile_location *location)
{
    for (uint32_t i = 0; i < location->line_count; i++)
        if (!location->lines[i].line ||
            !profile_function(profile, location->lines[i].function)->start_line)
            return false;
    return location->line_count && location->line_count <= DEEPEST_INLINING &&
           frame_kind(profile, location, location->line_count - 1) == FRAME_NATIVE;
}

bool llvm_sample_has_lines(const struct profile *profile)
{
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++)
        if (is_describable(profile, profile_location(profile, id)))
            return true;
    return false;
}

static void read_discriminators(struct writer *writer, struct sources *sources,
                                const u32_vector *locations)
{
    CLEANUP(machine_code_deinit) struct machine_code code = {0};
    struct error error;
    if (sources_read_code(sources, locations, CODE_PLACES, &code, &error) < 0) {
        log_warning("the sample profile lacks some discriminators: %s", error.message);
        return;
    }
    for (size_t i = 0; i < locations->count; i++) {
        const struct instruction *place = machine_code_find(&code, code.addresses.items[i]);
        uint32_t id = locations->items[i];
        if (!place || place->frame_count != profile_location(writer->profile, id)->line_count)
            continue;
        for (uint32_t line = 0; line < place->frame_count; line++)
            table_insert(&writer->discriminators, (uint64_t)id << 32 | line)->value =
                instruction_frames(&code, place)[line].discriminator;
    }
}

static void read_all_discriminators(struct writer *writer, struct sources *sources)
{
    const struct profile *profile = writer->profile;
    CLEANUP(interner_deinit) struct interner binaries = {0};
    AUTO_VECTOR VECTOR(u32_vector) groups = {0};
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct profile_location *location = profile_location(profile, id);
        if (location->mapping == PROFILE_NO_MAPPING || !is_describable(profile, location))
            continue;
        const struct profile_mapping *mapping = profile_mapping(profile, location->mapping);
        uint32_t key[] = {mapping->file, mapping->build_id};
        uint32_t group = interner_add(&binaries, key, sizeof(key));
        vector_resize(&groups, interner_count(&binaries));
        vector_push(&groups.items[group], id);
    }
    vector_for_each(locations, &groups) {
        read_discriminators(writer, sources, locations);
        vector_deinit(locations);
    }
}

/* LLVM packs three numbers into a discriminator, each in 1, 7 or 14 bits. */
static uint32_t take_component(uint32_t *packed)
{
    uint32_t bits = *packed;
    bool is_wide = bits & 0x40;
    *packed >>= bits & 1 ? 1 : is_wide ? 14 : 7;
    return bits & 1 ? 0 : (bits >> 1 & 0x1f) | (is_wide ? bits >> 2 & 0xfe0 : 0);
}

/* The linker's name, without what the compiler adds to a clone. */
static uint32_t name_of(struct writer *writer, struct profile_line line)
{
    static const char unique[] = ".__uniq.";
    const struct profile_function *function = profile_function(writer->profile, line.function);
    AUTO_FREE char *name = text_make_printable(
        must_strdup(profile_string(writer->profile, function->system_name ?: function->name)));
    for (char *at = name; *at; at++)
        if (strchr(" :", *at) || (at == name && strchr("#![0123456789", *at)))
            *at = '_';
    /* Rust's older names have dots of their own, in pairs. */
    char *end = strchrnul(name, '.');
    while (end[0] && end[1] == '.')
        end = strchrnul(end + 2, '.');
    if (starts_with(end, unique))
        end = strchrnul(end + strlen(unique), '.');
    return end > name ? interner_add(&writer->names, name, end - name)
                      : interner_add_text(&writer->names, "_");
}

static uint32_t add_record(struct writer *writer, struct record_key key)
{
    uint32_t id = interner_add(&writer->keys, &key, sizeof(key));
    vector_resize(&writer->records, interner_count(&writer->keys));
    writer->records.items[id].key = key;
    writer->records.items[id].id = id;
    return id;
}

/* Returns the record of its innermost line. An unrolled loop's instruction stands for `copies`. */
static uint32_t add_location(struct writer *writer, uint32_t id, uint32_t *copies)
{
    const struct profile_location *location = profile_location(writer->profile, id);
    struct record_key key = {.parent = NO_PARENT, .kind = RECORD_INLINED};
    for (uint32_t i = location->line_count; i-- > 0;) {
        struct profile_line line = location->lines[i];
        key.name = name_of(writer, line);
        key.parent = add_record(writer, key);
        const struct table_entry *entry =
            table_find(&writer->discriminators, (uint64_t)id << 32 | i);
        uint32_t packed = entry ? entry->value : 0;
        key.offset =
            (uint16_t)(line.line - profile_function(writer->profile, line.function)->start_line);
        key.discriminator = take_component(&packed);
        *copies = take_component(&packed) ?: 1;
    }
    key.kind = RECORD_LINE;
    key.name = NO_NAME;
    return add_record(writer, key);
}

static void add_call(struct writer *writer, struct profile_stack stack, int64_t count)
{
    const struct profile_location *callee = profile_location(writer->profile, stack.locations[0]);
    if (stack.count < 2 ||
        !is_describable(writer->profile, profile_location(writer->profile, stack.locations[1])))
        return;
    uint32_t copies;
    struct record_key key = {add_location(writer, stack.locations[1], &copies), RECORD_TARGET,
                             .name = name_of(writer, callee->lines[callee->line_count - 1])};
    uint32_t target = add_record(writer, key);
    value_add(&writer->records.items[target].count, count);
}

/* A line's count is how often it ran, which its hottest instruction tells best. */
static void add_samples(struct writer *writer, const struct view *view)
{
    const struct profile *profile = writer->profile;
    AUTO_FREE struct weight *weights = view_weights_by_stack(view);
    CLEANUP(table_deinit) struct table of_instructions = {0};
    for (uint32_t id = 0; id < interner_count(&profile->stacks); id++) {
        struct profile_stack stack = profile_stack(profile, id);
        const struct profile_location *leaf =
            stack.count ? profile_location(profile, stack.locations[0]) : NULL;
        if (weights[id].value <= 0 || !leaf || !is_describable(profile, leaf))
            continue;
        uint32_t copies = 1;
        uint32_t line = add_location(writer, stack.locations[0], &copies);
        /* Processes load a binary at different addresses. */
        uint32_t offset = leaf->mapping == PROFILE_NO_MAPPING ? leaf->address
                                                              : profile_file_offset(profile, leaf);
        int64_t *sum =
            (int64_t *)&table_insert(&of_instructions, (uint64_t)line << 32 | offset)->value;
        value_add(sum, MIN(weights[id].value, INT64_MAX / copies) * copies);
        writer->records.items[line].count = MAX(writer->records.items[line].count, *sum);
        add_call(writer, stack, weights[id].value);
    }
}

/* Children come after their parents. A line that only calls did run, so it is not left at 0. */
static void add_up(struct writer *writer)
{
    for (size_t id = writer->records.count; id-- > 0;) {
        struct record *record = &writer->records.items[id];
        record->count = MAX(record->count, 1);
        if (record->key.parent != NO_PARENT && record->key.kind != RECORD_TARGET)
            value_add(&writer->records.items[record->key.parent].count, record->count);
    }
}

static int compare_records(const void *first, const void *second)
{
    const struct record *left = first;
    const struct record *right = second;
    return COMPARE(left->key.parent, right->key.parent) ?: COMPARE(left->key.kind, right->key.kind)
               ?: COMPARE(left->key.offset, right->key.offset) ?: COMPARE(left->key.discriminator, right->key.discriminator)
               ?: COMPARE(right->count, left->count) ?: COMPARE(left->id, right->id);
}

static void write_record(const struct writer *writer, const struct record *record, int depth)
{
    struct record_key key = record->key;
    const char *name = key.kind == RECORD_LINE ? NULL : interner_data(&writer->names, key.name);
    if (key.kind != RECORD_TARGET && depth) {
        fprintf(writer->stream, "\n%*s%u", depth, "", key.offset);
        if (key.discriminator)
            fprintf(writer->stream, ".%u", key.discriminator);
        fputc(':', writer->stream);
    }
    /* How often a function was entered is not known, which its last number says. */
    fprintf(writer->stream, "%s%s%s%" PRId64 "%s", depth ? " " : "", name ?: "", name ? ":" : "",
            record->count, depth ? "" : ":0");
}

static void write_children(const struct writer *writer, uint32_t parent, int depth)
{
    size_t first = parent ? vector_count_up_to(&writer->records, key.parent, parent - 1) : 0;
    for (size_t i = first;
         i < writer->records.count && writer->records.items[i].key.parent == parent; i++) {
        write_record(writer, &writer->records.items[i], depth);
        write_children(writer, writer->records.items[i].id, depth + 1);
        if (!depth)
            fputc('\n', writer->stream);
    }
}

int llvm_sample_write(const struct view *view, struct sources *sources, FILE *stream)
{
    CLEANUP(writer_deinit) struct writer writer = {.profile = view->profile, .stream = stream};
    read_all_discriminators(&writer, sources);
    add_samples(&writer, view);
    add_up(&writer);
    vector_sort(&writer.records, compare_records);
    write_children(&writer, NO_PARENT, 0);
    return 0;
}
