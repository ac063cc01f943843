/* --list: the source of chosen functions, with each line's weight beside it. */
#include <sys/param.h>

#include "views/text/fit.h"
#include "views/text/layout.h"

enum {
    CONTEXT_LINES = 2,
    /* A longer run of lines without samples is left out, but for the context. */
    LONGEST_QUIET_RUN = 30,
};

static int compare_by_place(const void *first, const void *second)
{
    const struct total *left = first;
    const struct total *right = second;
    return left->file != right->file ? COMPARE(left->file, right->file)
                                     : COMPARE(left->line, right->line);
}

static uint32_t start_line_of(const struct frames *frames, const struct total *first)
{
    vector_for_each(frame, &frames->of_locations)
        if (frame->function == first->function && frame->file == first->file && frame->start_line)
            return MIN(frame->start_line, first->line);
    return first->line > CONTEXT_LINES ? first->line - CONTEXT_LINES : 1;
}

static void write_source(struct text_page *page, uint32_t file, uint32_t line,
                         enum text_style style)
{
    const char *source = sources_line(page->options->sources, file, line);
    page_print(page, STYLE_DIM, "%6u", line);
    if (source && *source) {
        page_print(page, STYLE_PLAIN, "  ");
        AUTO_FREE char *text = fit_source(source, page_room(page));
        page_print(page, style, "%s", text);
    }
    page_end_line(page);
}

/* The lines from `first` up to `limit`, which have no samples. */
static void write_quiet_lines(struct text_page *page, size_t indent, uint32_t file, uint64_t first,
                              uint64_t limit)
{
    limit = MIN(limit, (uint64_t)sources_line_count(page->options->sources, file) + 1);
    for (uint64_t line = first; line < limit; line++) {
        page_pad_to(page, indent);
        if (limit - first > LONGEST_QUIET_RUN && line == first + CONTEXT_LINES) {
            page_print(page, STYLE_DIM, "%6s", "...");
            page_end_line(page);
            line = limit - CONTEXT_LINES - 1;
        } else {
            write_source(page, file, line, STYLE_PLAIN);
        }
    }
}

/* Takes the rows of one function in one file, in order. */
static void write_file(struct text_page *page, const struct total *rows, size_t count)
{
    uint32_t file = rows->file;
    AUTO_FREE char *path =
        fit_path(profile_string(page->totals->view.profile, file), page_room(page));
    page_paragraph(page, STYLE_PLAIN, "%s", path);
    if (!sources_line_count(page->options->sources, file))
        page_paragraph(page, STYLE_DIM, "To see its text, give its directory with --source-path.");
    page_weight_heading(page, "Own");
    page_weight_heading(page, "Total");
    size_t indent = page->column;
    page_print(page, STYLE_BOLD, "%6s", "Line");
    page_end_line(page);

    uint64_t next = start_line_of(&page->totals->frames, rows);
    for (const struct total *row = rows; row < rows + count; row++) {
        write_quiet_lines(page, indent, file, next, row->line);
        page_weight(page, row->own, true);
        page_weight(page, row->total, true);
        write_source(page, file, row->line, STYLE_BOLD);
        next = (uint64_t)row->line + 1;
    }
    write_quiet_lines(page, indent, file, next, next + CONTEXT_LINES);
}

static void write_function(struct text_page *page, const struct total *function,
                           const void *context)
{
    const total_vector *all_lines = context;
    AUTO_VECTOR total_vector lines = {0};
    vector_for_each(line, all_lines)
        if (line->function == function->function)
            vector_push(&lines, *line);
    vector_sort(&lines, compare_by_place);
    if (!lines.count)
        page_paragraph(page, STYLE_DIM,
                       "It has no line numbers; 'bpfprof symbolize' adds them from debug files.");
    for (size_t first = 0, end = 0; first < lines.count; first = end) {
        while (end < lines.count && lines.items[end].file == lines.items[first].file)
            end++;
        write_file(page, &lines.items[first], end - first);
    }
}

void text_write_listing(struct text_page *page)
{
    AUTO_VECTOR total_vector lines = {0};
    totals_of_lines(page->totals, &lines);
    page_each_match(page, page->options->list, write_function, &lines);
}
