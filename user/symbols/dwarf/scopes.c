#include "symbols/dwarf/scopes.h"

#include <dwarf.h>

#include "symbols/dwarf/ranges.h"

#define NO_PARENT UINT32_MAX
#define CODE_ATTRIBUTES (ATTRIBUTE_BIT(AT_HIGH_PC) | ATTRIBUTE_BIT(AT_RANGES))

enum {
    /* Keeps the climb from a container to its ancestors short. */
    DEEPEST_CONTAINER = 1024
};

struct scope {
    uint32_t offset;
    uint32_t end;
    uint32_t parent;
    uint32_t depth;
};

/* Scopes in the order of their entries. `open` is the one whose children are being read. */
struct scope_tree {
    VECTOR(struct scope) scopes;
    uint32_t open;
};

struct scope_index {
    struct range_index functions; /* to offsets */
    struct scope_tree containers;

    uint32_t function; /* whose inlined calls follow, or 0 */
    struct scope_tree calls;
    struct range_index call_ranges; /* to indexes in `calls` */
};

void scope_index_destroy(struct scope_index *index)
{
    if (!index)
        return;
    range_index_deinit(&index->functions);
    range_index_deinit(&index->call_ranges);
    vector_deinit(&index->containers.scopes);
    vector_deinit(&index->calls.scopes);
    free(index);
}

static void open_scope(struct scope_tree *tree, uint32_t offset, uint32_t depth)
{
    vector_push(&tree->scopes, {offset, UINT32_MAX, tree->open, depth});
    tree->open = tree->scopes.count - 1;
}

/* For the end of the entry at `depth`, which may or may not be a scope. */
static void close_scope(struct scope_tree *tree, uint32_t offset, uint32_t depth)
{
    if (tree->open == NO_PARENT || tree->scopes.items[tree->open].depth != depth)
        return;
    tree->scopes.items[tree->open].end = offset;
    tree->open = tree->scopes.items[tree->open].parent;
}

static bool is_container(const struct abbreviation *abbreviation)
{
    switch (abbreviation->has_children ? abbreviation->tag : 0) {
    case DW_TAG_namespace:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return true;
    case DW_TAG_subprogram:
        return !(abbreviation->attributes & ATTRIBUTE_BIT(AT_DECLARATION));
    default:
        return false;
    }
}

static void index_unit(struct dwarf_unit *unit, struct scope_index *index)
{
    struct dwarf_budget *budget = unit->file->budget;
    struct cursor cursor = unit_cursor(unit, unit->first_entry);
    index->containers.open = NO_PARENT;
    for (uint32_t depth = 0; cursor_remaining(&cursor) && dwarf_budget_step(budget);) {
        uint32_t offset = cursor.position;
        const struct abbreviation *abbreviation = unit_next_entry(unit, &cursor);
        if (!abbreviation && depth <= 1)
            break;
        if (!abbreviation) {
            close_scope(&index->containers, offset, --depth);
            continue;
        }
        if (abbreviation->tag == DW_TAG_subprogram &&
            (abbreviation->attributes & CODE_ATTRIBUTES)) {
            struct dwarf_entry entry;
            unit_read_values(unit, abbreviation, &cursor, &entry);
            entry_add_ranges(&entry, &index->functions, offset);
        } else {
            unit_skip_values(unit, abbreviation, &cursor);
        }
        if (is_container(abbreviation) && depth < DEEPEST_CONTAINER) {
            open_scope(&index->containers, offset, depth);
            budget->memory += sizeof(struct scope);
        }
        depth += abbreviation->has_children;
    }
    budget->memory += sizeof(*index) + range_index_memory(&index->functions);
    dwarf_budget_check(budget);
}

static struct scope_index *index_of(struct dwarf_unit *unit)
{
    if (!unit->scopes) {
        unit->scopes = must_calloc(1, sizeof(*unit->scopes));
        index_unit(unit, unit->scopes);
    }
    return unit->scopes;
}

static void add_call(struct dwarf_unit *unit, const struct abbreviation *abbreviation,
                     struct cursor *cursor, uint32_t offset, uint32_t depth)
{
    struct scope_index *index = unit->scopes;
    struct dwarf_entry entry;
    unit_read_values(unit, abbreviation, cursor, &entry);
    entry_add_ranges(&entry, &index->call_ranges, index->calls.scopes.count);
    open_scope(&index->calls, offset, depth);
    if (!abbreviation->has_children)
        close_scope(&index->calls, offset, depth);
}

static size_t calls_memory(const struct scope_index *index)
{
    return index->calls.scopes.capacity * sizeof(struct scope) +
           range_index_memory(&index->call_ranges);
}

static void index_calls(struct dwarf_unit *unit, uint32_t function)
{
    struct scope_index *index = unit->scopes;
    struct dwarf_budget *budget = unit->file->budget;
    budget->memory -= calls_memory(index);
    index->function = function;
    index->calls.scopes.count = 0;
    index->calls.open = NO_PARENT;
    range_index_deinit(&index->call_ranges);

    struct cursor cursor = unit_cursor(unit, function);
    uint32_t depth = 0;
    uint32_t nested_depth = UINT32_MAX; /* of a function declared inside, whose calls are its own */
    do {
        uint32_t offset = cursor.position;
        const struct abbreviation *abbreviation = unit_next_entry(unit, &cursor);
        if (!abbreviation) {
            close_scope(&index->calls, offset, --depth);
            nested_depth = depth <= nested_depth ? UINT32_MAX : nested_depth;
            continue;
        }
        if (abbreviation->tag == DW_TAG_inlined_subroutine && depth < nested_depth)
            add_call(unit, abbreviation, &cursor, offset, depth);
        else
            unit_skip_values(unit, abbreviation, &cursor);
        if (abbreviation->tag == DW_TAG_subprogram && abbreviation->has_children && depth &&
            depth < nested_depth)
            nested_depth = depth;
        depth += abbreviation->has_children;
    } while (depth && cursor_remaining(&cursor) && dwarf_budget_step(budget) &&
             index->calls.scopes.count < RANGE_INDEX_MAX_COUNT / 4);
    budget->memory += calls_memory(index);
}

void unit_find_scopes(struct dwarf_unit *unit, uint64_t address, u32_vector *chain)
{
    chain->count = 0;
    struct scope_index *index = index_of(unit);
    const struct indexed_range *function = range_index_find(&index->functions, address);
    if (!function)
        return;
    if (index->function != function->value)
        index_calls(unit, function->value);

    uint32_t call = NO_PARENT;
    range_index_for_each(range, &index->call_ranges, address)
        if (call == NO_PARENT || range->value > call)
            call = range->value;
    for (; call != NO_PARENT && chain->count < MOST_INLINED_FRAMES;
         call = index->calls.scopes.items[call].parent)
        vector_push(chain, index->calls.scopes.items[call].offset);
    vector_push(chain, index->function);
}

bool entry_find_container(const struct dwarf_entry *entry, struct dwarf_entry *container)
{
    const struct scope_tree *tree = &index_of(entry->unit)->containers;
    uint32_t at = vector_count_up_to(&tree->scopes, offset, entry->offset - 1) - 1;
    while (at != NO_PARENT && tree->scopes.items[at].end < entry->offset)
        at = tree->scopes.items[at].parent;
    return at != NO_PARENT && entry_read(entry->unit, tree->scopes.items[at].offset, container);
}
