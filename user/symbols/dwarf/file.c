#include "symbols/dwarf/file.h"

#include <elf.h>
#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"

static const char *const section_names[DEBUG_SECTION_COUNT] = {
    [DEBUG_INFO] = "info",         [DEBUG_ABBREV] = "abbrev",
    [DEBUG_STR] = "str",           [DEBUG_STR_OFFSETS] = "str_offsets",
    [DEBUG_RNGLISTS] = "rnglists", [DEBUG_LINE] = "line",
    [DEBUG_LINE_STR] = "line_str", [DEBUG_ADDR] = "addr",
    [DEBUG_RANGES] = "ranges",     [DEBUG_ARANGES] = "aranges",
    [DEBUG_CU_INDEX] = "cu_index",
};

struct dwarf_file *dwarf_file_create(struct binary *binary, struct dwarf_budget *budget,
                                     bool is_split)
{
    struct dwarf_file *file = must_calloc(1, sizeof(*file));
    file->binary = binary_retain(binary);
    file->budget = budget;
    file->is_split = is_split;
    uint64_t lowest = UINT64_MAX;
    vector_for_each(section, &binary->sections)
        if ((section->flags & SHF_EXECINSTR) && section->address)
            lowest = MIN(lowest, section->address);
    file->lowest_code = lowest == UINT64_MAX ? 1 : lowest;
    return file;
}

void dwarf_file_destroy(struct dwarf_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        section_destroy(file->sections[i]);
    vector_deinit(&file->unit_starts);
    binary_release(file->binary);
    free(file);
}

struct section *dwarf_file_section(struct dwarf_file *file, enum dwarf_section which)
{
    if (TAKE(file->was_tried[which], true))
        return file->sections[which];
    char name[32];
    snprintf(name, sizeof(name), ".debug_%s%s", section_names[which],
             file->is_split && which != DEBUG_CU_INDEX ? ".dwo" : "");
    int result = section_open(file->binary, name, &file->sections[which]);
    if (result < 0 && result != -ENOENT)
        log_warning("not using %s of %s: it %s", name, file->binary->path,
                    result == -EINVAL ? "is damaged, or compressed in an unknown way"
                                      : "would inflate to more than the limit");
    section_set_deadline(file->sections[which], &file->budget->deadline);
    return file->sections[which];
}

void dwarf_file_trim(struct dwarf_file *file, bool only_if_large)
{
    for (size_t i = 0; file && i < DEBUG_SECTION_COUNT; i++)
        (only_if_large ? section_trim_if_large : section_trim)(file->sections[i]);
}

size_t dwarf_file_memory(const struct dwarf_file *file)
{
    size_t total = file ? file->unit_starts.count * sizeof(struct unit_start) : 0;
    for (size_t i = 0; file && i < DEBUG_SECTION_COUNT; i++)
        total += section_memory(file->sections[i]);
    return total;
}

void dwarf_budget_check(struct dwarf_budget *budget)
{
    if (budget->memory > DWARF_MAX_INDEX_MEMORY ||
        clock_read(CLOCK_THREAD_CPUTIME_ID) > budget->deadline)
        budget->is_spent = true;
}

uint64_t dwarf_table_size(struct section *section, uint64_t offset)
{
    struct cursor cursor = cursor_at(section_read_up_to(section, offset, 12), 0);
    uint8_t offset_size;
    uint64_t length = read_initial_length(&cursor, &offset_size);
    if (cursor.failed || !length || length > section_size(section) - offset - cursor.position)
        return 0;
    return cursor.position + length;
}

struct cursor dwarf_table_open(struct section *section, uint64_t offset, uint8_t *offset_size)
{
    struct cursor cursor =
        cursor_at(section_read(section, offset, dwarf_table_size(section, offset)), 0);
    read_initial_length(&cursor, offset_size);
    return cursor;
}
