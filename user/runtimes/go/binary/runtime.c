#include "runtimes/go/binary/runtime.h"

#include <elf.h>

#include "runtimes/go/binary/types.h"

enum {
    MAX_NESTING = 4,
    FIRST_RELEASE_WITH_LABEL_SLICE = 24
};

static bool has_field_at(struct go_data *data, uint64_t type, const char *name, uint64_t offset)
{
    struct go_field field = go_type_field(data, type, name);
    return field.type && field.offset == offset;
}

static bool is_g(struct go_data *data, uint64_t type)
{
    struct go_field stack = go_type_field(data, type, "stack");
    struct go_field saved = go_type_field(data, type, "sched");
    return has_field_at(data, stack.type, "lo", GO_G_STACK_LOW - stack.offset) &&
           has_field_at(data, stack.type, "hi", GO_G_STACK_HIGH - stack.offset) &&
           has_field_at(data, type, "m", GO_G_M) &&
           has_field_at(data, saved.type, "sp", GO_G_SAVED_SP - saved.offset) &&
           has_field_at(data, saved.type, "pc", GO_G_SAVED_PC - saved.offset);
}

/* 0 for a field that is missing, or too far in to be true. */
static uint16_t offset_of(struct go_data *data, uint64_t type, const char *name)
{
    uint64_t offset = go_type_field(data, type, name).offset;
    return offset < 4096 && offset % 8 == 0 ? offset : 0;
}

/* A slice of key and value strings, perhaps wrapped in structs that add nothing. */
static bool is_label_slice(struct go_data *data, uint64_t type)
{
    if (go_type_size(data, type) != 24)
        return false;
    for (int i = 0; i < MAX_NESTING && go_type_kind(data, type) == GO_KIND_STRUCT; i++)
        type = go_type_field_at(data, type, 0).type;
    uint64_t label = go_type_element(data, type);
    return go_type_kind(data, type) == GO_KIND_SLICE && go_type_size(data, label) == 32 &&
           go_type_kind(data, go_type_field_at(data, label, 0).type) == GO_KIND_STRING &&
           go_type_kind(data, go_type_field_at(data, label, 1).type) == GO_KIND_STRING;
}

static void read_label_format(struct go_table *table, struct go_runtime *runtime)
{
    unsigned release = go_find_release(&table->data);
    if (table->format < GO_FORMAT_1_20 || (release && release < FIRST_RELEASE_WITH_LABEL_SLICE)) {
        runtime->layout.label_format = GO_LABELS_MAP;
        return;
    }
    if (release && release <= GO_NEWEST_KNOWN_RELEASE) {
        runtime->layout.label_format = GO_LABELS_SLICE;
        return;
    }
    /* This search may go through every function, which is why known releases skip it. */
    struct go_function function;
    uint32_t index = 0;
    if (!go_table_find(table, "runtime/pprof.WithLabels", &index, UINT32_MAX, &function))
        return;
    if (go_type_used_by(table, &function, is_label_slice))
        runtime->layout.label_format = GO_LABELS_SLICE;
    else
        runtime->has_unknown_labels = true;
}

bool go_runtime_read(struct go_table *table, struct go_runtime *runtime)
{
    struct go_data *data = &table->data;
    struct go_function function;
    *runtime = (struct go_runtime){0};
    bool is_arm64 = data->binary->machine == EM_AARCH64;
    if (!go_table_find_in_runtime(table, is_arm64 ? "runtime.load_g" : "runtime.stackcheck",
                                  &function) ||
        !go_decode_tls_slot(data->binary, function.entry, &runtime->tls) ||
        !go_table_find_in_runtime(table, "runtime.malg", &function))
        return false;

    uint64_t g = go_type_used_by(table, &function, is_g);
    uint64_t m = go_type_element(data, go_type_field(data, g, "m").type);
    runtime->g_type = g;
    runtime->layout = (struct go_layout){
        .m_goroutine = offset_of(data, m, "curg"),
        .g_saved_link = offset_of(data, go_type_field(data, g, "sched").type, "lr") + GO_G_SAVED_SP,
        .g_labels = offset_of(data, g, "labels"),
    };
    if (!has_field_at(data, m, "g0", GO_M_G0) || !runtime->layout.m_goroutine ||
        runtime->layout.g_saved_link == GO_G_SAVED_SP)
        return false;
    if (runtime->layout.g_labels)
        read_label_format(table, runtime);
    else
        runtime->has_unknown_labels = table->format > GO_FORMAT_1_2;
    return true;
}
