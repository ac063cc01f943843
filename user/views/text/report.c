#include "views/text/report.h"

#include <sys/param.h>

#include "profile/moment.h"
#include "views/amount.h"
#include "views/text/fit.h"
#include "views/text/layout.h"

enum {
    DEFAULT_LINES = 20,
    /* A longer name pushes the next column along, in its own row only. */
    WIDEST_ALIGNED_NAME = 70,
    WIDEST_BINARY = 20,
    WIDEST_PLACE = 32,
    NARROWEST_NAME = 28,
    GAP = 2,
};

static void write_title(struct text_page *page)
{
    const struct profile *profile = page->totals->view.profile;
    AUTO_FREE char *title = view_title(&page->totals->view);
    page_paragraph(page, STYLE_BOLD, "%s%s%s%s%s", title, profile->time > 0 ? ", " : "",
                   profile->time > 0 ? moment_format(profile->time).text : "",
                   profile->duration > 0 ? ", for " : "",
                   profile->duration > 0 ? amount_of_time(profile->duration).text : "");
}

static void write_total(struct text_page *page)
{
    const struct totals *totals = page->totals;
    const struct view *view = &totals->view;
    struct unit unit = view_unit(view);
    if (view->has_base) {
        int64_t change = weight_change(totals->sum);
        page_paragraph(page, STYLE_PLAIN, "Total %s, against %s in the base: %s (%s)",
                       amount_of(unit, totals->sum.value).text,
                       amount_of(unit, totals->sum.base).text, amount_of_change(unit, change).text,
                       amount_share_change(change, totals->whole).text);
        return;
    }
    char count[96] = "";
    const char *counted = values_type(view->profile, 0);
    if (view->column != 0 && (strcmp(counted, "samples") == 0 || strcmp(counted, "waits") == 0))
        snprintf(count, sizeof(count), " in %lld %s", (long long)values_total(view->profile, 0),
                 counted);
    char load[96] = "";
    if (strcmp(values_type(view->profile, view->column), "cpu") == 0 && view->profile->duration > 0)
        snprintf(load, sizeof(load), ", or %.2f CPUs on average",
                 (double)totals->sum.value * (double)unit.scale / (double)view->profile->duration);
    page_paragraph(page, STYLE_PLAIN, "Total %s%s%s", amount_of(unit, totals->sum.value).text,
                   count, load);
}

/* Time and its count tell one story, but a heap profile's columns tell several. */
static void write_other_types(struct text_page *page)
{
    const struct view *view = &page->totals->view;
    size_t count =
        view->has_base ? view->base_column - view->column : view->profile->sample_types.count;
    char others[256] = "";
    for (size_t column = 0, used = 0; column < count && used < sizeof(others); column++)
        if (column != view->column)
            used += snprintf(others + used, sizeof(others) - used, "%s%s", used ? ", " : "",
                             values_type(view->profile, column));
    if (count > 2)
        page_paragraph(page, STYLE_DIM, "--sample-type can also show %s", others);
}

static void write_notes(struct text_page *page)
{
    const struct totals *totals = page->totals;
    const struct profile *profile = totals->view.profile;
    if (totals->incomplete.value)
        page_paragraph(
            page, STYLE_WARM,
            "%s is in incomplete stacks, whose outer callers are missing from the totals",
            amount_share(totals->incomplete.value, totals->sum.value).text);
    vector_for_each(comment, &profile->comments)
        if (*profile_string(profile, *comment) != '#')
            page_paragraph(page, STYLE_DIM, "%s", profile_string(profile, *comment));
}

static size_t name_width(const struct frames *frames, uint32_t function)
{
    AUTO_FREE char *name = fit_text(frames_name(frames, function), WIDEST_ALIGNED_NAME);
    bool is_inlined = frames_function(frames, function)->kind == FRAME_INLINED;
    return fit_width(name) + (is_inlined ? strlen(INLINED_MARK) : 0);
}

struct function_columns {
    size_t name_limit;
    size_t binary_start; /* 0 where there is no room, or nothing to say */
};

static struct function_columns lay_out_functions(const struct text_page *page, size_t rows)
{
    const struct frames *frames = &page->totals->frames;
    size_t names = strlen("Function");
    size_t binaries = 0;
    for (size_t i = 0; i < rows; i++) {
        uint32_t function = page->totals->functions.items[i].function;
        names = MAX(names, name_width(frames, function));
        binaries = MAX(binaries, fit_width(frames_function(frames, function)->binary));
    }
    size_t room = page_room(page);
    size_t reserved = GAP + MIN(MAX(binaries, strlen("Binary")), WIDEST_BINARY);
    if (!binaries || frames->grain == BY_BINARY || room < MIN(names, NARROWEST_NAME) + reserved)
        return (struct function_columns){room, 0};
    bool fills_page = page->options->width && names >= WIDEST_ALIGNED_NAME;
    size_t limit = room - reserved;
    return (struct function_columns){limit,
                                     page->column + (fills_page ? limit : MIN(names, limit)) + GAP};
}

static void write_binary(struct text_page *page, struct function_columns columns,
                         enum text_style style, const char *binary)
{
    if (columns.binary_start && *binary) {
        page_pad_to(page, MAX(columns.binary_start, page->column + GAP));
        page_print(page, style, "%s", binary);
    }
    page_end_line(page);
}

/* On a narrow page, names matter more than a second pair of figures. */
static bool has_room_for_before_after(const struct text_page *page)
{
    return !page->options->width || page->options->width >= 100;
}

/* Returns whether it had the text. */
static bool write_source(struct text_page *page, size_t indent, uint32_t file, uint32_t line)
{
    const char *source = sources_line(page->options->sources, file, line);
    if (!source)
        return false;
    page_pad_to(page, indent);
    page_print(page, STYLE_DIM, "  | ");
    AUTO_FREE char *text = fit_source(source + strspn(source, " \t"), page_room(page));
    page_print(page, STYLE_DIM, "%s", text);
    page_end_line(page);
    return true;
}

static void write_functions(struct text_page *page)
{
    const struct totals *totals = page->totals;
    size_t rows = MIN(totals->functions.count, page->options->tables.rows ?: DEFAULT_FUNCTIONS);
    page_end_line(page);
    page_weight_heading(page, "Own");
    if (has_room_for_before_after(page))
        page_before_after_heading(page);
    page_weight_heading(page, "Total");
    page_print(page, STYLE_PLAIN, " ");
    struct function_columns columns = lay_out_functions(page, rows);
    size_t indent = page->column;
    page_print(page, STYLE_BOLD, "%s", view_grain_heading(totals->view.grain));
    write_binary(page, columns, STYLE_BOLD, "Binary");

    for (const struct total *row = totals->functions.items; row < totals->functions.items + rows;
         row++) {
        page_weight(page, row->own, true);
        if (has_room_for_before_after(page))
            page_before_after(page, row->own);
        page_weight(page, row->total, false);
        page_print(page, STYLE_PLAIN, " ");
        page_function(page, row->function, columns.name_limit);
        const struct shown_function *shown = frames_function(&totals->frames, row->function);
        write_binary(page, columns, STYLE_DIM, shown->binary);
        if (totals->view.grain == BY_LINE)
            write_source(page, indent, shown->file, shown->line);
    }
    struct weight rest = {0};
    for (size_t i = rows; i < totals->functions.count; i++)
        weight_add(&rest, totals->functions.items[i].own);
    page_rest(page, rest, totals->functions.count - rows);
}

static char *place_of(const struct profile *profile, const struct total *row)
{
    AUTO_FREE char *place = must_format(
        "%s:%u", row->file ? basename(profile_string(profile, row->file)) : "?", row->line);
    return fit_path(place, WIDEST_PLACE);
}

/* Returns whether it had the source. */
static bool write_line(struct text_page *page, const struct total *row, size_t place_width)
{
    page_weight(page, row->own, true);
    size_t indent = page->column + 1;
    AUTO_FREE char *place = place_of(page->totals->view.profile, row);
    page_print(page, STYLE_PLAIN, " %s", place);
    page_pad_to(page, indent + place_width + GAP);
    page_function(page, row->function, page_room(page));
    page_end_line(page);
    return write_source(page, indent, row->file, row->line);
}

static void write_lines(struct text_page *page)
{
    AUTO_VECTOR total_vector lines = {0};
    totals_of_lines(page->totals, &lines);
    size_t limit = MIN(lines.count, page->options->tables.rows ?: DEFAULT_LINES);
    size_t place_width = 0;
    size_t rows = 0;
    for (; rows < limit && weight_change(lines.items[rows].own); rows++) {
        AUTO_FREE char *place = place_of(page->totals->view.profile, &lines.items[rows]);
        place_width = MAX(place_width, fit_width(place));
    }
    if (!rows)
        return;
    page_end_line(page);
    page_weight_heading(page, "Own");
    page_print(page, STYLE_BOLD, " %-*s%s", (int)place_width + GAP, "Line", "Function");
    page_end_line(page);
    bool has_source = false;
    for (size_t i = 0; i < rows; i++)
        has_source |= write_line(page, &lines.items[i], place_width);
    if (!has_source) {
        page_end_line(page);
        page_paragraph(page, STYLE_DIM,
                       "To see the text of these lines, give their directory with --source-path.");
    }
}

static void write_tables(struct text_page *page)
{
    text_write_stacks(page);
    text_write_cycles(page);
    text_write_leaks(page);
    text_write_labels(page);
    text_write_waits(page);
    write_functions(page);
    if (page->totals->view.grain == BY_FUNCTION)
        write_lines(page);
}

int text_write(const struct view *view, const struct text_options *options, FILE *stream)
{
    CLEANUP(totals_deinit) struct totals totals;
    totals_init(&totals, *view);
    if (options->tables.sorts_by_total)
        totals_sort_by_total(&totals.functions);
    struct text_page page = {.stream = stream, .options = options, .totals = &totals};
    write_title(&page);
    write_total(&page);
    write_other_types(&page);
    write_notes(&page);
    text_write_collector(&page);
    if (!totals.functions.count) {
        page_paragraph(&page, STYLE_PLAIN, "There are no samples to show.");
        return 0;
    }
    if (options->tables.has_tree)
        text_write_tree(&page);
    if (options->tables.callers)
        text_write_callers(&page);
    if (options->list)
        text_write_listing(&page);
    if (options->disassemble)
        text_write_disassembly(&page);
    if (!options->tables.has_tree && !options->tables.callers && !options->list &&
        !options->disassemble)
        write_tables(&page);
    return 0;
}
