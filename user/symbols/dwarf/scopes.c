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
    uint32_t depth : 31;
    uint32_t is_passed_over : 1;
};

/* Scopes in the order of their entries. `open` is the one whose children are being read. */
struct scope_tree {
    VECTOR(struct scope) scopes;
    uint32_t open;
};

/*
 * Most entries lie inside classes and functions, and gcc says where those end. So they are passed
 * over, until an address is in none of the functions outside them.
 */
struct scope_index {
    struct range_index functions; /* to offsets */
    struct scope_tree containers;
    bool has_passed_over;

    uint32_t opened; /* the container, passed over, whose own follow, or 0 */
    struct scope_tree inner_containers;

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
    vector_deinit(&index->inner_containers.scopes);
    vector_deinit(&index->calls.scopes);
    free(index);
}

static void open_scope(struct scope_tree *tree, uint32_t offset, uint32_t depth)
{
    vector_push(&tree->scopes, {offset, UINT32_MAX, tree->open, .depth = depth});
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

static bool go_to_sibling(const struct dwarf_entry *entry, struct cursor *cursor)
{
    struct dwarf_value sibling = entry->values[AT_SIBLING];
    if (sibling.form < DW_FORM_ref1 || sibling.form > DW_FORM_ref_udata ||
        sibling.number <= cursor->position || sibling.number > cursor->bytes.size)
        return false;
    cursor->position = sibling.number;
    return true;
}

/* Goes through the entry at `root`. `functions` may be NULL. Tells whether it passed over any. */
static bool index_entries(struct dwarf_unit *unit, uint32_t root, bool may_pass_over,
                          struct scope_tree *containers, struct range_index *functions)
{
    struct dwarf_budget *budget = unit->file->budget;
    struct cursor cursor = unit_cursor(unit, root);
    bool has_passed_over = false;
    budget->memory -= containers->scopes.count * sizeof(struct scope);
    containers->scopes.count = 0;
    containers->open = NO_PARENT;
    for (uint32_t depth = 0; cursor_remaining(&cursor) && dwarf_budget_step(budget);) {
        uint32_t offset = cursor.position;
        const struct abbreviation *abbreviation = unit_next_entry(unit, &cursor);
        if (!abbreviation && depth <= 1)
            break;
        if (!abbreviation) {
            close_scope(containers, offset, --depth);
            continue;
        }
        bool has_code = functions && abbreviation->tag == DW_TAG_subprogram &&
                        (abbreviation->attributes & CODE_ATTRIBUTES);
        bool opens = is_container(abbreviation) && depth < DEEPEST_CONTAINER;
        bool may_pass = may_pass_over && opens && abbreviation->tag != DW_TAG_namespace &&
                        (abbreviation->attributes & ATTRIBUTE_BIT(AT_SIBLING));
        struct dwarf_entry entry;
        if (has_code || may_pass)
            unit_read_values(unit, abbreviation, &cursor, &entry);
        else
            unit_skip_values(unit, abbreviation, &cursor);
        if (has_code)
            entry_add_ranges(&entry, functions, offset);
        if (opens) {
            open_scope(containers, offset, depth);
            budget->memory += sizeof(struct scope);
        }
        if (may_pass && go_to_sibling(&entry, &cursor)) {
            containers->scopes.items[containers->open].is_passed_over = has_passed_over = true;
            close_scope(containers, cursor.position - 1, depth);
        } else {
            depth += abbreviation->has_children;
        }
    }
    return has_passed_over;
}

static void index_unit(struct dwarf_unit *unit, bool may_pass_over)
{
    struct scope_index *index = unit->scopes;
    struct dwarf_budget *budget = unit->file->budget;
    budget->memory -= range_index_memory(&index->functions);
    range_index_deinit(&index->functions);
    index->has_passed_over = index_entries(unit, unit->first_entry, may_pass_over,
                                           &index->containers, &index->functions);
    budget->memory += range_index_memory(&index->functions);
    dwarf_budget_check(budget);
}

static struct scope_index *index_of(struct dwarf_unit *unit)
{
    if (!unit->scopes) {
        unit->scopes = must_calloc(1, sizeof(*unit->scopes));
        unit->file->budget->memory += sizeof(*unit->scopes);
        index_unit(unit, true);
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
    if (index->has_passed_over && !range_index_find(&index->functions, address))
        index_unit(unit, false);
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

static const struct scope *scope_around(const struct scope_tree *tree, uint32_t offset)
{
    uint32_t at = vector_count_up_to(&tree->scopes, offset, offset - 1) - 1;
    while (at != NO_PARENT && tree->scopes.items[at].end < offset)
        at = tree->scopes.items[at].parent;
    return at == NO_PARENT ? NULL : &tree->scopes.items[at];
}

bool entry_find_container(const struct dwarf_entry *entry, struct dwarf_entry *container)
{
    struct scope_index *index = index_of(entry->unit);
    const struct scope *scope = scope_around(&index->containers, entry->offset);
    if (scope && scope->is_passed_over) {
        if (TAKE(index->opened, scope->offset) != scope->offset)
            index_entries(entry->unit, scope->offset, false, &index->inner_containers, NULL);
        scope = scope_around(&index->inner_containers, entry->offset);
    }
    return scope && entry_read(entry->unit, scope->offset, container);
}
