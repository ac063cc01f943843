#include "runtimes/go/binary/inlining.h"

#include <sys/param.h>

enum {
    MAX_DEPTH = 128,
    CHECKED_TREES = 16,
    SMALLEST_RUNTIME = 500, /* functions */
    /* The moduledata's `gofunc` has been at 304 and 320, and moves when fields are added. */
    FIRST_DATA_BASE_FIELD = 304,
    LAST_DATA_BASE_FIELD = 400,
    ABSENT = -1,
};

struct go_inline_layout {
    enum go_format first_format, last_format;
    uint8_t index_table; /* which of a function's further value tables gives the node */
    uint8_t tree_data;   /* which of its data is the tree */
    int8_t node_size;
    int8_t name, id, call_address, start_line; /* offsets in a node */
};

static const struct go_inline_layout layouts[] = {
    {GO_FORMAT_1_20, GO_FORMAT_1_20, 2, 3, 16, 4, 0, 8, 12},
    {GO_FORMAT_1_16, GO_FORMAT_1_18, 2, 3, 20, 12, 2, 16, ABSENT},
    {GO_FORMAT_1_2, GO_FORMAT_1_2, 2, 4, 20, 12, 2, 16, ABSENT},          /* 1.13 to 1.15 */
    {GO_FORMAT_1_2, GO_FORMAT_1_2, 1, 2, 20, 12, 2, 16, ABSENT},          /* 1.12 */
    {GO_FORMAT_1_2, GO_FORMAT_1_2, 1, 2, 16, 12, ABSENT, ABSENT, ABSENT}, /* 1.9 to 1.11 */
};

/* Until Go 1.12 a node had no address of its call, and gave these instead. */
enum {
    NODE_PARENT = 0,
    NODE_FILE = 4,
    NODE_LINE = 8
};

struct tree {
    struct span nodes;
    uint32_t indexes;
};

/* A point in a function's source: inside which inlined call, if any, and where in its text. */
struct position {
    int32_t node;
    int32_t file;
    int32_t line;
};

static uint32_t field(struct span bytes, int64_t offset)
{
    struct cursor cursor = cursor_at(bytes, offset);
    return cursor_u32(&cursor);
}

static uint32_t find_indexes(const struct go_inline_layout *layout, const struct go_table *table,
                             const struct go_function *function)
{
    if (function->table_count <= layout->index_table)
        return 0;
    return field(table->records, function->tail + 4ULL * layout->index_table);
}

static struct tree find_tree(const struct go_inlining *inlining, struct go_table *table,
                             const struct go_function *function)
{
    const struct go_inline_layout *layout = inlining->layout;
    if (!layout)
        return (struct tree){0};
    uint32_t indexes = find_indexes(layout, table, function);
    /* Indexes without nodes cost the function its lines, which may be those of others. */
    if (inlining->is_turned_off)
        return (struct tree){.indexes = indexes};
    if (function->data_count <= layout->tree_data)
        return (struct tree){0};
    uint64_t data = table->records_address + function->tail + 4ULL * function->table_count;
    uint64_t address;
    if (table->format >= GO_FORMAT_1_18) {
        uint32_t offset = go_data_number(&table->data, data + 4ULL * layout->tree_data, 4);
        address = offset == UINT32_MAX ? 0 : inlining->data_base + offset;
    } else {
        address = go_data_pointer(&table->data, data + (-data % 8) + 8ULL * layout->tree_data);
    }
    if (!address)
        return (struct tree){0};
    return (struct tree){binary_bytes_at(table->data.binary, address), indexes};
}

static struct span node_at(const struct go_inline_layout *layout, struct tree tree, int32_t index)
{
    return span_slice(tree.nodes, (uint64_t)index * layout->node_size, layout->node_size);
}

static const char *file_name(const struct go_table *table, const struct go_function *function,
                             int32_t file)
{
    uint32_t offset = field(table->units, 4 * ((int64_t)function->unit + file));
    uint64_t count = table->units.size / 4;
    bool is_listed = file >= (table->format == GO_FORMAT_1_2) && function->unit < count &&
                     (uint64_t)file < count - function->unit;
    const char *name = is_listed ? go_table_string(table->files, offset) : NULL;
    return name ? name : "";
}

static struct position position_at(struct go_table *table, const struct go_function *function,
                                   struct tree tree, uint64_t address)
{
    return (struct position){go_value_at(table, function, tree.indexes, address),
                             go_value_at(table, function, function->files, address),
                             go_value_at(table, function, function->lines, address)};
}

static struct position position_of_call(const struct go_inline_layout *layout,
                                        struct go_table *table, const struct go_function *function,
                                        struct tree tree, struct span node)
{
    if (layout->call_address == ABSENT)
        return (struct position){field(node, NODE_PARENT), field(node, NODE_FILE),
                                 field(node, NODE_LINE)};
    return position_at(table, function, tree, function->entry + field(node, layout->call_address));
}

/* The last node must name a function, and have been called from real code further out. */
static bool is_sound(const struct go_inline_layout *layout, struct go_table *table,
                     const struct go_function *function, struct tree tree)
{
    int32_t last = -1;
    struct go_values indexes = go_values_begin(table, function, tree.indexes);
    while (go_values_next(&indexes))
        last = MAX(last, indexes.value);
    struct span node = node_at(layout, tree, last);
    uint32_t offset = field(node, layout->name);
    const char *name = go_table_string(table->names, offset);
    if (!node.data || !name || !strchr(name, '.'))
        return false;
    bool starts_string = table->format == GO_FORMAT_1_2 || (offset && name[-1] == '\0');
    struct position call = position_of_call(layout, table, function, tree, node);
    return starts_string && call.node >= -1 && call.node < last && call.line > 0;
}

static bool passes_check(const struct go_inlining *inlining, struct go_table *table, uint64_t start)
{
    unsigned sound = 0;
    unsigned unsound = 0;
    for (uint32_t i = 0; i < GO_RUNTIME_FUNCTIONS && sound + unsound < CHECKED_TREES; i++) {
        if (!go_table_may_go_on(table, start))
            return false;
        struct go_function function;
        if (!go_table_function(table, i, &function))
            continue;
        struct tree tree = find_tree(inlining, table, &function);
        if (tree.indexes)
            *(is_sound(inlining->layout, table, &function, tree) ? &sound : &unsound) += 1;
    }
    return sound > 4 * unsound;
}

/* Trees that had only moved would still show, as functions made of several files' code. */
static bool inlines_nothing(const struct go_inline_layout *layout, struct go_table *table)
{
    unsigned of_one_file = 0;
    unsigned of_several = 0;
    uint64_t start = table->work;
    for (uint32_t i = 0; i < MIN(table->function_count, GO_RUNTIME_FUNCTIONS); i++) {
        struct go_function function;
        if (!go_table_may_go_on(table, start))
            return false;
        if (!go_table_function(table, i, &function))
            continue;
        if (find_indexes(layout, table, &function))
            return false;
        struct go_values files = go_values_begin(table, &function, function.files);
        if (go_values_next(&files))
            *(go_values_next(&files) ? &of_several : &of_one_file) += 1;
    }
    return of_one_file >= SMALLEST_RUNTIME && of_one_file > 20 * of_several;
}

static bool try_layout(struct go_inlining *inlining, struct go_table *table)
{
    uint64_t start = table->work;
    if (table->format < GO_FORMAT_1_18)
        return passes_check(inlining, table, start);
    for (unsigned at = FIRST_DATA_BASE_FIELD; at <= LAST_DATA_BASE_FIELD; at += 8) {
        inlining->data_base = go_data_pointer(&table->data, table->module + at);
        if (passes_check(inlining, table, start))
            return true;
    }
    return false;
}

void go_inlining_init(struct go_inlining *inlining, struct go_table *table)
{
    for (const struct go_inline_layout *layout = layouts; layout < layouts + ARRAY_COUNT(layouts);
         layout++) {
        *inlining = (struct go_inlining){.layout = layout};
        if (table->format >= layout->first_format && table->format <= layout->last_format &&
            table->has_funcid == (layout->id != ABSENT) && try_layout(inlining, table))
            return;
    }
    /* Since Go 1.16 all layouts keep a function's indexes in the same place. */
    *inlining = (struct go_inlining){0};
    if (table->format >= GO_FORMAT_1_16 && inlines_nothing(&layouts[0], table))
        *inlining = (struct go_inlining){.layout = &layouts[0], .is_turned_off = true};
}

static struct go_call call_at(const struct go_table *table, const struct go_function *function,
                              struct position position)
{
    return (struct go_call){function->name, file_name(table, function, position.file),
                            MAX(position.line, 0), function->start_line, function->id};
}

static bool add_inlined_calls(const struct go_inline_layout *layout, struct go_table *table,
                              const struct go_function *function, struct tree tree,
                              struct position *position, go_calls *calls)
{
    uint64_t start = table->work;
    while (position->node >= 0) {
        struct span node = node_at(layout, tree, position->node);
        struct go_call call = call_at(table, function, *position);
        call.name = go_table_string(table->names, field(node, layout->name));
        if (!node.data || !call.name || calls->count == MAX_DEPTH ||
            !go_table_may_go_on(table, start))
            return false;
        call.start_line = layout->start_line == ABSENT ? 0 : field(node, layout->start_line);
        call.id = layout->id == ABSENT ? 0 : node.data[layout->id];
        vector_push(calls, call);
        *position = position_of_call(layout, table, function, tree, node);
    }
    return true;
}

bool go_calls_at(const struct go_inlining *inlining, struct go_table *table, uint64_t address,
                 go_calls *calls)
{
    struct go_function function;
    calls->count = 0;
    if (!go_table_function_at(table, address, &function))
        return false;
    struct tree tree = find_tree(inlining, table, &function);
    struct position position = position_at(table, &function, tree, address);
    if (position.line < 0)
        return false;
    /* Without the tree, the line could be that of another function than the one named. */
    bool is_known = inlining->layout ? add_inlined_calls(inlining->layout, table, &function, tree,
                                                         &position, calls)
                                     : !table->has_funcid;
    if (!is_known) {
        calls->count = 0;
        position = (struct position){-1, -1, 0};
    }
    vector_push(calls, call_at(table, &function, position));
    return true;
}
