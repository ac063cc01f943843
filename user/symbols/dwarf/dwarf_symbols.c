#include "symbols/dwarf/dwarf_symbols.h"

#include <errno.h>
#include <sys/param.h>

#include "base/log.h"
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/names.h"
#include "symbols/dwarf/ranges.h"
#include "symbols/dwarf/release.h"
#include "symbols/dwarf/scopes.h"
#include "symbols/dwarf/split.h"
#include "symbols/worker/demangle.h"

enum {
    KEPT_INDEX_MEMORY = 6 << 20,
    MOST_UNITS_TRIED = 4,
    LEAST_SECONDS = 15,
    BYTES_FOR_A_SECOND = 8 << 20,
    MOST_EXTRA_SECONDS = 600,
};

struct dwarf_symbols {
    struct dwarf_budget budget;
    struct dwarf_file *file;
    struct split_files split;
    bool has_warned;
    bool has_seen_change;

    bool is_prepared;
    struct range_index units; /* to offsets */
    struct table listed_units;
    size_t examined_count; /* of the file's `unit_starts` */
    uint64_t current_unit;

    u32_vector chain;
    VECTOR(char *) made_names;
};

struct ordered_address {
    uint64_t unit;
    uint64_t address;
};

int dwarf_symbols_open(struct debug_finder *finder, struct binary *binary, struct binary *debug,
                       struct dwarf_symbols **symbols)
{
    struct dwarf_symbols *created = must_calloc(1, sizeof(*created));
    created->file = dwarf_file_create(debug, &created->budget, false);
    created->split = (struct split_files){.finder = finder, .binary = binary};
    struct section *info = dwarf_file_section(created->file, DEBUG_INFO);
    if (!dwarf_table_size(info, 0)) {
        if (info)
            log_warning("not using the DWARF in %s: it is damaged", debug->path);
        dwarf_symbols_destroy(created);
        return -EINVAL;
    }
    *symbols = created;
    return 0;
}

static void forget_units(struct dwarf_symbols *symbols)
{
    vector_for_each(object, &symbols->split.objects) {
        symbols->has_seen_change |= !binary_is_intact((*object)->binary);
        dwarf_file_close(*object);
    }
    vector_deinit(&symbols->split.objects);
    dwarf_file_forget_units(symbols->split.package);
    dwarf_file_forget_units(symbols->file->supplement);
    dwarf_file_forget_units(symbols->file);
    symbols->budget.memory = 0;
}

static void free_made_names(struct dwarf_symbols *symbols)
{
    vector_for_each(name, &symbols->made_names)
        free(*name);
    symbols->made_names.count = 0;
}

void dwarf_symbols_destroy(struct dwarf_symbols *symbols)
{
    if (!symbols)
        return;
    forget_units(symbols);
    dwarf_file_destroy(symbols->split.package);
    dwarf_file_destroy(symbols->file->supplement);
    dwarf_file_destroy(symbols->file);
    range_index_deinit(&symbols->units);
    table_deinit(&symbols->listed_units);
    free_made_names(symbols);
    vector_deinit(&symbols->made_names);
    vector_deinit(&symbols->chain);
    free(symbols);
}

static void trim_sections(struct dwarf_symbols *symbols, bool only_if_large)
{
    dwarf_file_trim(symbols->file, only_if_large);
    dwarf_file_trim(symbols->file->supplement, only_if_large);
    dwarf_file_trim(symbols->split.package, only_if_large);
}

void dwarf_symbols_trim(struct dwarf_symbols *symbols)
{
    forget_units(symbols);
    trim_sections(symbols, false);
}

size_t dwarf_symbols_memory(const struct dwarf_symbols *symbols)
{
    return symbols->budget.memory + range_index_memory(&symbols->units) +
           dwarf_file_memory(symbols->file) + dwarf_file_memory(symbols->file->supplement) +
           dwarf_file_memory(symbols->split.package);
}

bool dwarf_symbols_are_intact(const struct dwarf_symbols *symbols)
{
    bool are_intact = !symbols->has_seen_change;
    const struct dwarf_file *others[] = {symbols->file->supplement, symbols->split.package};
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        are_intact &= !others[i] || binary_is_intact(others[i]->binary);
    vector_for_each(object, &symbols->split.objects)
        are_intact &= binary_is_intact((*object)->binary);
    return are_intact;
}

/* Only between look-ups, when nothing points into the sections or the units. */
static void move_to_unit(struct dwarf_symbols *symbols, uint64_t offset)
{
    if (offset == symbols->current_unit)
        return;
    symbols->current_unit = offset;
    if (symbols->budget.memory > KEPT_INDEX_MEMORY)
        forget_units(symbols);
    trim_sections(symbols, true);
}

/* clang lists no unit in .debug_aranges, so the others have to be asked one by one. */
static bool examine_next_unit(struct dwarf_symbols *symbols, struct range_index *found)
{
    struct dwarf_file *file = symbols->file;
    if (symbols->budget.is_spent ||
        (symbols->examined_count == file->unit_starts.count && !unit_scan_next(file)))
        return false;
    uint64_t offset = file->unit_starts.items[symbols->examined_count++].offset;
    move_to_unit(symbols, offset);
    if (table_find(&symbols->listed_units, offset))
        return true;
    struct dwarf_unit *unit = unit_open(file, offset, (struct unit_bases){0});
    struct dwarf_entry root;
    if (unit && entry_read(unit, unit->first_entry, &root))
        entry_add_ranges(&root, found, offset);
    return true;
}

/* Goes no further into the file than it takes to cover the address. */
static uint64_t find_unit(struct dwarf_symbols *symbols, uint64_t address)
{
    const struct indexed_range *range = range_index_find(&symbols->units, address);
    bool is_covered = range;
    for (size_t seen = symbols->units.ranges.count;
         !is_covered && examine_next_unit(symbols, &symbols->units);)
        for (; seen < symbols->units.ranges.count; seen++)
            is_covered |= address - symbols->units.ranges.items[seen].start <
                          symbols->units.ranges.items[seen].size;
    range = range_index_find(&symbols->units, address);
    return range ? range->value : NO_OFFSET;
}

static void prepare(struct dwarf_symbols *symbols)
{
    AUTO_BINARY struct binary *shared = NULL;
    if (debug_file_for_supplement(symbols->split.finder, symbols->file->binary, &shared) == 0)
        symbols->file->supplement = dwarf_file_create(shared, &symbols->budget, false);
    add_listed_unit_ranges(symbols->file, &symbols->units, &symbols->listed_units);
}

static int compare_ordered(const void *left_pointer, const void *right_pointer)
{
    const struct ordered_address *left = left_pointer;
    const struct ordered_address *right = right_pointer;
    return left->unit != right->unit ? COMPARE(left->unit, right->unit)
                                     : COMPARE(left->address, right->address);
}

int64_t dwarf_symbols_time_limit(const struct dwarf_symbols *symbols)
{
    /* Blocks on disk, because a sparse file can claim any size for free. */
    int64_t stored = symbols->file->binary->status.st_blocks * 512;
    return (LEAST_SECONDS + MIN(stored / BYTES_FOR_A_SECOND, MOST_EXTRA_SECONDS)) * SECOND;
}

void dwarf_symbols_begin_batch(struct dwarf_symbols *symbols, uint64_t *addresses, size_t count)
{
    symbols->budget.deadline =
        clock_read(CLOCK_THREAD_CPUTIME_ID) + dwarf_symbols_time_limit(symbols);
    if (count && !TAKE(symbols->is_prepared, true))
        prepare(symbols);
    AUTO_VECTOR VECTOR(struct ordered_address) ordered = {0};
    for (size_t i = 0; i < count; i++)
        vector_push(&ordered, {find_unit(symbols, addresses[i]), addresses[i]});
    vector_sort(&ordered, compare_ordered);
    for (size_t i = 0; i < ordered.count; i++)
        addresses[i] = ordered.items[i].address;
}

static const char *bounded(const char *name)
{
    return name && strnlen(name, 4 * DWARF_MAX_NAME) < 4 * DWARF_MAX_NAME ? name : NULL;
}

static void name_frame(struct dwarf_symbols *symbols, const struct dwarf_entry *entry,
                       struct symbol_frame *frame)
{
    struct entry_names names;
    entry_read_names(entry, &names);
    frame->start_line = names.first_line;
    /* GCC gives the call of a part that it has split off the place of the function's own name. */
    frame->is_part = names.first_column && entry_number(entry, AT_CALL_LINE) == names.first_line &&
                     entry_number(entry, AT_CALL_COLUMN) == names.first_column;
    const char *linkage_name = bounded(names.linkage_name);
    const char *name = bounded(names.name);
    frame->system_name = linkage_name ? linkage_name : name ? name : "";
    if (!name || is_mangled(frame->system_name))
        return;
    frame->name = name;
    if (language_has_namespaces(entry->unit->language)) {
        vector_push(&symbols->made_names, entry_qualified_name(&names));
        frame->name = symbols->made_names.items[symbols->made_names.count - 1];
    }
}

/* Each inlined call's entry says where its caller stands. */
static void append_frames(struct dwarf_symbols *symbols, struct dwarf_unit *unit,
                          struct dwarf_unit *entries, struct symbol_frame frame,
                          symbol_frames *frames)
{
    vector_for_each(offset, &symbols->chain) {
        struct dwarf_entry entry;
        if (!entry_read(entries, *offset, &entry))
            break;
        name_frame(symbols, &entry, &frame);
        /* The calls between the functions that one macro defines are placed as a part's is. */
        struct symbol_frame *callee =
            offset > symbols->chain.items ? &frames->items[frames->count - 1] : NULL;
        if (callee && strcmp(callee->system_name, frame.system_name) != 0)
            callee->is_part = false;
        if (offset == &symbols->chain.items[symbols->chain.count - 1])
            break;
        if (!frame.name[0] && !frame.system_name[0])
            frame.name = "[inlined]";
        vector_push(frames, frame);
        frame = (struct symbol_frame){
            .name = "",
            .system_name = "",
            .file = entry_has(&entry, AT_CALL_FILE)
                        ? unit_file_path(unit, entry_number(&entry, AT_CALL_FILE))
                        : "",
            .line = entry_number(&entry, AT_CALL_LINE),
            .column = entry_number(&entry, AT_CALL_COLUMN),
            .discriminator = entry_number(&entry, AT_CALL_DISCRIMINATOR),
        };
    }
    vector_push(frames, frame);
}

static uint32_t find_function_line(const struct dwarf_symbols *symbols, struct dwarf_unit *entries)
{
    const u32_vector *chain = &symbols->chain;
    struct dwarf_entry entry;
    struct entry_names names = {0};
    if (chain->count && entry_read(entries, chain->items[chain->count - 1], &entry))
        entry_read_names(&entry, &names);
    return names.first_line;
}

static bool look_up_in_unit(struct dwarf_symbols *symbols, uint64_t offset, uint64_t address,
                            symbol_frames *frames)
{
    struct dwarf_unit *unit = unit_open(symbols->file, offset, (struct unit_bases){0});
    if (!unit)
        return false;
    struct dwarf_unit *entries = unit_with_entries(&symbols->split, unit);
    unit_find_scopes(entries, address, &symbols->chain);
    struct symbol_frame frame = {.name = "", .system_name = "", .file = ""};
    struct line_row row;
    if (unit_find_line(unit, address, find_function_line(symbols, entries), &row)) {
        frame.file = unit_file_path(unit, row.file);
        frame.line = row.line;
        frame.column = row.column;
        frame.discriminator = row.discriminator;
    } else if (!symbols->chain.count) {
        return false;
    }
    append_frames(symbols, unit, entries, frame, frames);
    return true;
}

void dwarf_symbols_lookup(struct dwarf_symbols *symbols, uint64_t address, symbol_frames *frames)
{
    free_made_names(symbols);
    section_trim_if_large(symbols->file->sections[DEBUG_STR]);
    size_t earlier_count = frames->count;
    int tried = 0;
    range_index_for_each(range, &symbols->units, address) {
        if (symbols->budget.is_spent || tried == MOST_UNITS_TRIED)
            break;
        if (tried++ == 0)
            move_to_unit(symbols, range->value);
        if (look_up_in_unit(symbols, range->value, address, frames))
            break;
    }
    dwarf_budget_check(&symbols->budget);
    if (!symbols->budget.is_spent)
        return;
    /* An index that was cut short would give wrong frames. */
    frames->count = earlier_count;
    if (!TAKE(symbols->has_warned, true)) {
        log_warning("giving up on the DWARF in %s: it takes too much time or memory",
                    symbols->file->binary->path);
        dwarf_symbols_trim(symbols);
    }
}
