/* The text report's table of services, or of the labels that --group-by names. */
#include <ctype.h>
#include <sys/param.h>

#include "profile/labels.h"
#include "views/text/fit.h"
#include "views/text/layout.h"

enum {
    DEFAULT_GROUPS = 15,
    WIDEST_ALIGNED_VALUE = 40,
    GAP = 2,
};

static size_t shown_count(const struct text_page *page, const label_total_vector *rows)
{
    return MIN(rows->count, page->options->tables.rows ?: DEFAULT_GROUPS);
}

static void begin_table(struct text_page *page)
{
    page_end_line(page);
    page_weight_heading(page, "Total");
    page_before_after_heading(page);
}

static void begin_row(struct text_page *page, const struct label_total *row)
{
    page_weight(page, row->weight, true);
    page_before_after(page, row->weight);
}

static void end_table(struct text_page *page, const label_total_vector *rows)
{
    size_t shown = shown_count(page, rows);
    struct weight rest = {0};
    for (size_t i = shown; i < rows->count; i++)
        weight_add(&rest, rows->items[i].weight);
    page_rest(page, rest, rows->count - shown);
}

static void write_service(struct text_page *page, const struct label_total *row)
{
    const struct profile *profile = page->totals->view.profile;
    struct label_buffer buffer;
    begin_row(page, row);
    /* Two runs have different PIDs. */
    if (!page->totals->view.has_base && row->process_count > 1)
        page_print(page, STYLE_DIM, "%3u procs ", row->process_count);
    else if (!page->totals->view.has_base)
        page_print(page, STYLE_PLAIN, "%9s ",
                   label_value(profile, row->labels, LABEL_PID, &buffer) ?: "-");
    page_print(page, STYLE_PLAIN, " %s",
               label_to_group_by(profile, row->labels, LABEL_SERVICE, &buffer));
    const char *name = label_value(profile, row->labels, LABEL_POD, &buffer)
                           ?: label_value(profile, row->labels, LABEL_CONTAINER_NAME, &buffer);
    const char *container = label_value(profile, row->labels, LABEL_CONTAINER, &buffer);
    if (name && row->process_count == 1)
        page_print(page, STYLE_DIM, " in %s", name);
    else if (container && row->process_count == 1)
        page_print(page, STYLE_DIM, " in %.12s", container);
    page_end_line(page);
}

static void write_services(struct text_page *page)
{
    const struct view *view = &page->totals->view;
    AUTO_VECTOR label_total_vector rows = {0};
    totals_of_labels(view, LABEL_SERVICE, NULL, &rows);
    if (!rows.count || (rows.count == 1 && (view->has_base || rows.items[0].process_count < 2)) ||
        !labels_span_processes(view->profile))
        return;
    begin_table(page);
    page_print(page, STYLE_BOLD, "%s %s", view->has_base ? "" : "      PID ",
               labels_have_key(view->profile, LABEL_SERVICE) ? "Service" : "Process");
    page_end_line(page);
    for (size_t i = 0; i < shown_count(page, &rows); i++)
        write_service(page, &rows.items[i]);
    end_table(page, &rows);
}

/* Without a row, the key's heading. The caller frees it. */
static char *cell_of(const struct text_page *page, const struct label_total *row, const char *key)
{
    struct label_buffer buffer;
    if (row)
        return fit_text(label_to_group_by(page->totals->view.profile, row->labels, key, &buffer)
                            ?: "-",
                        SIZE_MAX);
    char *heading = fit_text(strcmp(key, LABEL_PID) == 0   ? "PID"
                             : strcmp(key, LABEL_TID) == 0 ? "TID"
                                                           : key,
                             SIZE_MAX);
    *heading = (char)toupper((unsigned char)*heading);
    return heading;
}

static void write_cells(struct text_page *page, const struct label_total *row, const size_t *widths)
{
    const struct table_choice *choice = &page->options->tables;
    size_t start = page->column + 1;
    for (size_t i = 0; i < choice->group_key_count; i++) {
        AUTO_FREE char *cell = cell_of(page, row, choice->group_keys[i]);
        page_pad_to(page, i ? MAX(start, page->column + GAP) : start);
        page_print(page, row ? STYLE_PLAIN : STYLE_BOLD, "%s", cell);
        start += widths[i] + GAP;
    }
    page_end_line(page);
}

static void write_groups(struct text_page *page)
{
    const struct table_choice *choice = &page->options->tables;
    AUTO_VECTOR label_total_vector rows = {0};
    totals_of_groups(&page->totals->view, choice->group_keys, choice->group_key_count, &rows);
    AUTO_FREE size_t *widths = must_calloc(choice->group_key_count, sizeof(*widths));
    for (size_t i = 0; i < choice->group_key_count; i++) {
        for (size_t line = 0; line <= shown_count(page, &rows); line++) {
            AUTO_FREE char *cell =
                cell_of(page, line ? &rows.items[line - 1] : NULL, choice->group_keys[i]);
            widths[i] = MAX(widths[i], MIN(fit_width(cell), WIDEST_ALIGNED_VALUE));
        }
    }
    begin_table(page);
    write_cells(page, NULL, widths);
    for (size_t i = 0; i < shown_count(page, &rows); i++) {
        begin_row(page, &rows.items[i]);
        write_cells(page, &rows.items[i], widths);
    }
    end_table(page, &rows);
}

void text_write_labels(struct text_page *page)
{
    if (page->options->tables.group_key_count)
        write_groups(page);
    else
        write_services(page);
}
