#include "symbols/dwarf/release.h"

#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/scopes.h"

void dwarf_file_forget_units(struct dwarf_file *file)
{
    if (!file)
        return;
    table_for_each(entry, &file->units) {
        struct dwarf_unit *unit = entry->pointer;
        scope_index_destroy(unit->scopes);
        line_table_destroy(unit->lines);
        free(unit);
    }
    table_deinit(&file->units);
    abbreviations_forget_all(file);
}

void dwarf_file_close(struct dwarf_file *file)
{
    dwarf_file_forget_units(file);
    dwarf_file_destroy(file);
}
