#include "symbols/dwarf/lines.h"

#include <dwarf.h>
#include <limits.h>

enum {
    ROWS_PER_CHECKPOINT = 48,
    MOST_PATHS = 1 << 20,
    MOST_FOLDED = 256,
};

struct listed_path {
    struct dwarf_value name;
    uint64_t directory;
    char *joined;
};

typedef VECTOR(struct listed_path) listed_paths;

struct checkpoint {
    struct line_row row;
    uint32_t position;   /* just after the instruction that gave the row */
    uint32_t first_line; /* of its sequence */
};

struct line_table {
    uint64_t size;
    struct dwarf_format format;
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    uint8_t operand_counts[256];
    listed_paths directories;
    listed_paths files;
    VECTOR(struct checkpoint) checkpoints;
    struct range_index stretches; /* to the checkpoint that each starts at */
};

enum step {
    STEP_ROW,
    STEP_SEQUENCE_END,
    STEP_PROGRAM_END,
    STEP_NOTHING,
};

void line_table_destroy(struct line_table *table)
{
    if (!table)
        return;
    vector_for_each(file, &table->files)
        free(file->joined);
    vector_deinit(&table->directories);
    vector_deinit(&table->files);
    vector_deinit(&table->checkpoints);
    range_index_deinit(&table->stretches);
    free(table);
}

/* Before DWARF 5, each list ends with an empty name and is numbered from 1. */
static void read_old_paths(struct cursor *cursor, listed_paths *paths, bool are_files)
{
    vector_push(paths, {0});
    for (const char *name; paths->count < MOST_PATHS && (name = cursor_string(cursor))[0];) {
        struct listed_path path = {.name = {.form = DW_FORM_string, .text = name}};
        if (are_files) {
            path.directory = cursor_uleb(cursor);
            cursor_uleb(cursor); /* time */
            cursor_uleb(cursor); /* size */
        }
        vector_push(paths, path);
    }
}

static void read_paths(struct cursor *cursor, listed_paths *paths, struct dwarf_format format)
{
    uint8_t field_count = cursor_u8(cursor);
    const struct cursor fields = *cursor;
    for (unsigned i = 0; i < 2U * field_count; i++)
        cursor_uleb(cursor);
    uint64_t count = cursor_uleb(cursor);
    if (count > MOST_PATHS || count > cursor_remaining(cursor))
        cursor_fail(cursor);
    while (count-- > 0 && !cursor->failed) {
        struct listed_path path = {0};
        struct cursor field = fields;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t meaning = cursor_uleb(&field);
            struct dwarf_value value = form_read(cursor, cursor_uleb(&field), format);
            if (meaning == DW_LNCT_path)
                path.name = value;
            else if (meaning == DW_LNCT_directory_index)
                path.directory = value.number;
        }
        vector_push(paths, path);
    }
}

/* Leaves the cursor at the program. */
static bool read_header(struct line_table *table, struct cursor *cursor)
{
    uint16_t version = cursor_u16(cursor);
    table->format.version = version;
    if (version >= 5)
        cursor_bytes(cursor, 2); /* the sizes of addresses and segment selectors */
    uint64_t size = cursor_unsigned(cursor, table->format.offset_size);
    struct cursor header = cursor_at(cursor_bytes(cursor, size), 0);
    table->instruction_size = cursor_u8(&header);
    cursor_bytes(&header, version >= 4 ? 2 : 1); /* operations per instruction, and is_stmt */
    table->line_base = (int8_t)cursor_u8(&header);
    table->line_range = cursor_u8(&header);
    table->opcode_base = cursor_u8(&header);
    for (unsigned opcode = 1; opcode < table->opcode_base; opcode++)
        table->operand_counts[opcode] = cursor_u8(&header);
    if (version >= 5) {
        read_paths(&header, &table->directories, table->format);
        read_paths(&header, &table->files, table->format);
    } else {
        read_old_paths(&header, &table->directories, false);
        read_old_paths(&header, &table->files, true);
    }
    return !header.failed && version >= 2 && version <= 5 && table->line_range &&
           table->opcode_base;
}

static enum step run_extended(struct cursor *cursor, struct line_row *row)
{
    struct cursor operands = cursor_at(cursor_bytes(cursor, cursor_uleb(cursor)), 0);
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_set_address)
        row->address = cursor_unsigned(&operands, cursor_remaining(&operands));
    else if (opcode == DW_LNE_set_discriminator)
        row->discriminator = cursor_uleb(&operands);
    if (operands.failed)
        cursor_fail(cursor);
    return opcode == DW_LNE_end_sequence ? STEP_SEQUENCE_END : STEP_NOTHING;
}

static enum step run_instruction(const struct line_table *table, struct cursor *cursor,
                                 struct line_row *row)
{
    uint8_t opcode = cursor_u8(cursor);
    if (opcode >= table->opcode_base) {
        unsigned special = opcode - table->opcode_base;
        row->address += special / table->line_range * table->instruction_size;
        row->line += table->line_base + special % table->line_range;
        return STEP_ROW;
    }
    switch (opcode) {
    case 0:
        return run_extended(cursor, row);
    case DW_LNS_copy:
        return STEP_ROW;
    case DW_LNS_advance_pc:
        row->address += cursor_uleb(cursor) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_sleb(cursor);
        break;
    case DW_LNS_set_file:
        row->file = cursor_uleb(cursor);
        break;
    case DW_LNS_set_column:
        row->column = cursor_uleb(cursor);
        break;
    case DW_LNS_const_add_pc:
        row->address += (255U - table->opcode_base) / table->line_range * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(cursor);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts[opcode]; i++)
            cursor_uleb(cursor);
    }
    return STEP_NOTHING;
}

static enum step next_row(const struct line_table *table, struct cursor *cursor,
                          struct line_row *row, struct dwarf_budget *budget)
{
    row->discriminator = 0;
    while (cursor_remaining(cursor) && dwarf_budget_step(budget)) {
        enum step step = run_instruction(table, cursor, row);
        if (step != STEP_NOTHING)
            return step;
    }
    return STEP_PROGRAM_END;
}

/* False at the end of the program. */
static bool index_sequence(struct line_table *table, struct cursor *cursor, struct dwarf_file *file)
{
    struct line_row row = {.file = 1, .line = 1};
    enum step step = next_row(table, cursor, &row, file->budget);
    bool is_live = row.address >= file->lowest_code && row.address < UINT64_MAX - 1;
    uint32_t first_line = row.line;
    while (step == STEP_ROW) {
        struct checkpoint checkpoint = {row, cursor->position, first_line};
        for (int i = 0; i < ROWS_PER_CHECKPOINT && step == STEP_ROW; i++)
            step = next_row(table, cursor, &row, file->budget);
        if (!is_live || row.address <= checkpoint.row.address || step == STEP_PROGRAM_END)
            continue;
        range_index_add(&table->stretches, checkpoint.row.address, row.address,
                        table->checkpoints.count);
        vector_push(&table->checkpoints, checkpoint);
        file->budget->memory += sizeof(checkpoint) + sizeof(struct indexed_range);
    }
    return step == STEP_SEQUENCE_END;
}

/* Also brings the table's bytes back if they were trimmed, for the names that point into them. */
static struct line_table *open_table(struct dwarf_unit *unit, struct span *bytes)
{
    struct section *section = dwarf_file_section(unit->file, DEBUG_LINE);
    if (!unit->lines) {
        struct line_table *table = unit->lines = must_calloc(1, sizeof(*table));
        table->format = unit->format;
        struct cursor cursor =
            dwarf_table_open(section, unit->line_table, &table->format.offset_size);
        if (cursor.bytes.size <= SECTION_MAX_RESIDENT && read_header(table, &cursor))
            table->size = cursor.bytes.size;
        unit->file->budget->memory +=
            sizeof(*table) +
            (table->files.count + table->directories.count) * sizeof(struct listed_path);
        while (table->size && index_sequence(table, &cursor, unit->file))
            ;
        dwarf_budget_check(unit->file->budget);
    }
    *bytes = section_read(section, unit->line_table, unit->lines->size);
    return bytes->size ? unit->lines : NULL;
}

/* Functions that a linker has folded into one each keep a sequence, at the same addresses. */
static const struct checkpoint *find_checkpoint(struct line_table *table, uint64_t address,
                                                uint32_t function_line)
{
    const struct checkpoint *best = NULL;
    unsigned seen = 0;
    range_index_for_each(stretch, &table->stretches, address) {
        const struct checkpoint *other = &table->checkpoints.items[stretch->value];
        if (!best || other->first_line - function_line < best->first_line - function_line)
            best = other;
        if (!function_line || ++seen == MOST_FOLDED)
            break;
    }
    return best;
}

bool unit_find_line(struct dwarf_unit *unit, uint64_t address, uint32_t function_line,
                    struct line_row *row)
{
    struct span bytes;
    struct line_table *table = open_table(unit, &bytes);
    const struct checkpoint *checkpoint =
        table ? find_checkpoint(table, address, function_line) : NULL;
    if (!checkpoint)
        return false;
    struct cursor cursor = cursor_at(bytes, checkpoint->position);
    struct line_row next = checkpoint->row;
    do
        *row = next;
    while (next_row(table, &cursor, &next, unit->file->budget) == STEP_ROW &&
           next.address <= address);
    return true;
}

static void append_component(byte_vector *path, const char *component)
{
    if (!component || strnlen(component, PATH_MAX) == PATH_MAX)
        return;
    if (component[0] == '/')
        path->count = 0;
    while (path->count && component[0] == '.' && (component[1] == '/' || !component[1]))
        component += component[1] ? 1 + strspn(component + 1, "/") : 1;
    if (path->count && component[0] && path->items[path->count - 1] != '/')
        vector_push(path, '/');
    vector_append(path, component, strlen(component));
}

static char *join_path(struct dwarf_unit *unit, const struct listed_path *file)
{
    const listed_paths *directories = &unit->lines->directories;
    const char *name = unit_string(unit, file->name);
    if (!name)
        return must_strdup("");
    const char *working_directory =
        directories->count ? unit_string(unit, directories->items[0].name) : NULL;
    struct dwarf_entry root;
    if (!working_directory && entry_read(unit, unit->first_entry, &root))
        working_directory = entry_string(&root, AT_DIRECTORY);
    AUTO_VECTOR byte_vector path = {0};
    append_component(&path, working_directory);
    if (file->directory && file->directory < directories->count)
        append_component(&path, unit_string(unit, directories->items[file->directory].name));
    append_component(&path, name);
    vector_push(&path, '\0');
    unit->file->budget->memory += path.count;
    return must_strdup((const char *)path.items);
}

const char *unit_file_path(struct dwarf_unit *unit, uint64_t file)
{
    struct span bytes;
    struct line_table *table = open_table(unit, &bytes);
    if (!table || file >= table->files.count)
        return "";
    struct listed_path *listed = &table->files.items[file];
    if (!listed->joined)
        listed->joined = join_path(unit, listed);
    return listed->joined;
}
