#include "symbols/dwarf/split.h"

#include "base/log.h"
#include "symbols/dwarf/release.h"

enum {
    INDEX_HEADER_SIZE = 16,
    MOST_COLUMNS = 16,
    MOST_PROBES = 4096,
    /* Charged for an open .dwo, so that the budget of memory also bounds descriptors. */
    OBJECT_COST = 1 << 20,
};

/* The same in GNU's version 2 of the index and in DWARF 5's, but for the last. */
enum column {
    COLUMN_INFO = 1,
    COLUMN_ABBREV = 3,
    COLUMN_STR_OFFSETS = 6,
    COLUMN_RNGLISTS = 8,
    COLUMN_COUNT,
};

struct attempt {
    struct split_files *files;
    struct dwarf_unit *skeleton;
};

static uint64_t find_row(struct section *index, uint64_t slot_count, uint64_t id)
{
    uint64_t mask = slot_count - 1;
    uint64_t slot = id & mask;
    for (int i = 0; i < MOST_PROBES; i++, slot = (slot + ((id >> 32 & mask) | 1)) & mask) {
        uint64_t row = read_table_slot(index, INDEX_HEADER_SIZE + 8 * slot_count, slot, 4);
        if (!row || row == NO_OFFSET)
            break;
        if (read_table_slot(index, INDEX_HEADER_SIZE, slot, 8) == id)
            return row;
    }
    return 0;
}

static struct dwarf_unit *find_in_package(struct dwarf_file *package, uint64_t id)
{
    struct section *index = dwarf_file_section(package, DEBUG_CU_INDEX);
    uint64_t column_count = read_table_slot(index, 0, 1, 4);
    uint64_t slot_count = read_table_slot(index, 0, 3, 4);
    uint64_t row = column_count <= MOST_COLUMNS ? find_row(index, slot_count, id) : 0;
    if (!row)
        return NULL;
    /* Row 0 of the table of offsets says which section each column is for. */
    uint64_t table = INDEX_HEADER_SIZE + 12 * slot_count;
    uint64_t offsets[COLUMN_COUNT] = {0};
    for (uint64_t i = 0; i < column_count; i++) {
        uint64_t column = read_table_slot(index, table, i, 4);
        if (column < COLUMN_COUNT)
            offsets[column] = read_table_slot(index, table, row * column_count + i, 4);
    }
    struct dwarf_unit *unit =
        unit_open(package, offsets[COLUMN_INFO],
                  (struct unit_bases){offsets[COLUMN_ABBREV], offsets[COLUMN_STR_OFFSETS],
                                      offsets[COLUMN_RNGLISTS]});
    return unit && unit->dwo_id == id ? unit : NULL;
}

static bool accept_package(struct binary *candidate, void *context)
{
    const struct attempt *attempt = context;
    struct dwarf_file *file = dwarf_file_create(candidate, attempt->skeleton->file->budget, true);
    if (find_in_package(file, attempt->skeleton->dwo_id))
        attempt->files->package = file;
    else
        dwarf_file_close(file);
    return attempt->files->package;
}

static bool accept_object(struct binary *candidate, void *context)
{
    const struct attempt *attempt = context;
    struct dwarf_budget *budget = attempt->skeleton->file->budget;
    struct dwarf_file *file = dwarf_file_create(candidate, budget, true);
    for (uint64_t offset = 0; unit_scan_next(file); offset = file->scanned_size) {
        struct dwarf_unit *unit = unit_open(file, offset, (struct unit_bases){0});
        if (unit && unit->dwo_id == attempt->skeleton->dwo_id) {
            attempt->skeleton->split = unit;
            vector_push(&attempt->files->objects, file);
            budget->memory += OBJECT_COST;
            return true;
        }
    }
    dwarf_file_close(file);
    return false;
}

static void find_split_unit(struct split_files *files, struct dwarf_unit *skeleton)
{
    struct dwarf_entry root;
    if (!entry_read(skeleton, skeleton->first_entry, &root) || !entry_string(&root, AT_DWO_NAME))
        return;
    struct attempt attempt = {files, skeleton};
    struct split_query query = {files->binary, skeleton->file->binary, .accept = accept_package,
                                .context = &attempt};
    if (!TAKE(files->has_sought_package, true))
        debug_file_for_split_unit(files->finder, &query);
    if (files->package && (skeleton->split = find_in_package(files->package, skeleton->dwo_id)))
        return;
    query.name = entry_string(&root, AT_DWO_NAME);
    query.directory = entry_string(&root, AT_DIRECTORY);
    query.accept = accept_object;
    if (query.name && debug_file_for_split_unit(files->finder, &query) < 0 &&
        !TAKE(files->has_warned, true))
        log_warning("%s has no inlined frames without %.256s or a .dwp; use --debug-dir",
                    files->binary->path, query.name);
}

struct dwarf_unit *unit_with_entries(struct split_files *files, struct dwarf_unit *unit)
{
    if (unit->dwo_id && !TAKE(unit->has_sought_split, true))
        find_split_unit(files, unit);
    if (!unit->split)
        return unit;
    unit->split->skeleton = unit;
    return unit->split;
}
