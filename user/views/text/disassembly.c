/* --disasm: the instructions of chosen functions, with each one's weight beside it. */
#include <inttypes.h>
#include <sys/param.h>

#include "views/disassembly/routine.h"
#include "views/text/fit.h"
#include "views/text/layout.h"

enum {
    DEFAULT_ROUTINES = 10
};

struct columns {
    size_t address;
    int address_width;
};

/* Only the lanes that go on from the row before. */
static void write_lanes(struct text_page *page, const struct routine *routine, size_t index,
                        struct columns columns)
{
    struct arrow_row lanes = routine->arrows[index];
    for (char *at = lanes.text; *at; at++)
        *at = *at == '|' || *at == '`' ? '|' : ' ';
    page_pad_to(page, columns.address + columns.address_width + 1);
    page_print(page, STYLE_DIM, "%s ", lanes.text);
}

static void write_place(struct text_page *page, const struct routine *routine, size_t index,
                        struct columns columns)
{
    AUTO_FREE char *place = routine_new_place(routine, index);
    if (!place)
        return;
    write_lanes(page, routine, index, columns);
    AUTO_FREE char *fitted = fit_path(place, MAX(page_room(page), 2) - 2);
    page_print(page, STYLE_DIM, "; %s", fitted);
    const char *source = routine_source(routine, page->options->sources, index);
    if (source && *source) {
        AUTO_FREE char *text = fit_source(source, page_room(page));
        page_print(page, STYLE_BETTER, "  %s", text);
    }
    page_end_line(page);
}

static void write_instruction(struct text_page *page, const struct routine *routine, size_t index,
                              struct columns columns)
{
    const struct instruction_cost *cost = &routine->costs[index];
    bool has_samples = !weight_is_zero(cost->total);
    if (has_samples) {
        page_weight(page, cost->own, true);
        page_weight(page, cost->total, true);
    }
    page_pad_to(page, columns.address);
    page_print(page, STYLE_DIM, "%*" PRIx64 " %s ", columns.address_width,
               routine->code.instructions.items[index].address, routine->arrows[index].text);
    AUTO_FREE char *text = routine_spell(routine, &page->totals->frames, index);
    page_print(page, has_samples ? STYLE_BOLD : STYLE_PLAIN, "%s", text);
    page_end_line(page);
}

static void write_instructions(struct text_page *page, const struct routine *routine)
{
    const struct instruction *instructions = routine->code.instructions.items;
    size_t count = routine->code.instructions.count;
    page_weight_heading(page, "Own");
    page_weight_heading(page, "Total");
    struct columns columns = {
        page->column, MAX(snprintf(NULL, 0, "%" PRIx64, instructions[count - 1].address), 7)};
    page_print(page, STYLE_BOLD, "%*s %*s Instruction", columns.address_width, "Address",
               (int)strlen(routine->arrows->text), "");
    page_end_line(page);
    for (size_t i = 0, skipped = 0; i <= count; i++) {
        if (i < count && !routine->costs[i].is_shown) {
            skipped++;
            continue;
        }
        if (skipped) {
            page_pad_to(page, columns.address);
            page_print(page, STYLE_DIM, "... %zu without samples", TAKE(skipped, 0));
            page_end_line(page);
        }
        if (i < count) {
            write_place(page, routine, i, columns);
            write_instruction(page, routine, i, columns);
        }
    }
    if (!weight_is_zero(routine->unplaced)) {
        page_weight(page, routine->unplaced, false);
        page_print(page, STYLE_DIM, " in code that could not be read");
        page_end_line(page);
    }
}

static void write_routine(struct text_page *page, struct routine *routine)
{
    page_section_title(
        page, &(struct total){routine->function, .own = routine->own, .total = routine->total});
    struct error error;
    if (routine_read(routine, page->totals, page->options->sources, &error) < 0) {
        page_paragraph(page, STYLE_WARM, "Its code cannot be shown: %s.", error.message);
        return;
    }
    AUTO_FREE char *path = fit_path(
        profile_string(page->totals->view.profile, routine->mapping->file), page_room(page));
    page_paragraph(page, STYLE_PLAIN, "%s", path);
    write_instructions(page, routine);
}

void text_write_disassembly(struct text_page *page)
{
    CLEANUP(routines_deinit) routine_vector routines = {0};
    routines_find(page->totals, page->options->disassemble, &routines);
    size_t shown = MIN(routines.count, page->options->tables.rows ?: DEFAULT_ROUTINES);
    for (size_t i = 0; i < shown; i++)
        write_routine(page, &routines.items[i]);
    page_end_matches(page, page->options->disassemble, shown, routines.count);
}
