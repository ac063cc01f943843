/* The text report's tables of labels: processes, thread states and the lengths of waits. */
#include <sys/param.h>

#include "profile/labels.h"
#include "views/amount.h"
#include "views/text/layout.h"

enum {
    DEFAULT_PROCESSES = 15,
    BUCKETS = 63,
    LONGEST_BAR = 30,
};

static void write_process(struct text_page *page, const struct label_total *row)
{
    const struct profile *profile = page->totals->view.profile;
    struct label_buffer buffers[2];
    const char *pid = label_value(profile, row->labels, LABEL_PID, &buffers[0]);
    const char *name = label_value(profile, row->labels, LABEL_PROCESS, &buffers[1]);
    page_weight(page, row->weight, true);
    page_before_after(page, row->weight);
    if (!page->totals->view.has_base)
        page_print(page, STYLE_PLAIN, "%9s ", pid ? pid : "-");
    page_print(page, STYLE_PLAIN, " %s", name ? name : "-");
    const char *container = label_value(profile, row->labels, LABEL_CONTAINER, &buffers[0]);
    if (container)
        page_print(page, STYLE_DIM, " in %.12s", container);
    page_end_line(page);
}

static void write_processes(struct text_page *page)
{
    const struct view *view = &page->totals->view;
    AUTO_VECTOR label_total_vector rows = {0};
    /* Two runs have different PIDs, so they are compared by name. */
    totals_of_labels(view, LABEL_PROCESS, view->has_base ? NULL : LABEL_PID, &rows);
    if (rows.count < 2 || !labels_span_processes(view->profile))
        return;
    page_end_line(page);
    page_weight_heading(page, "Total");
    page_before_after_heading(page);
    page_print(page, STYLE_BOLD, "%s Process", view->has_base ? "" : "      PID ");
    page_end_line(page);
    size_t shown = MIN(rows.count, page->options->rows ?: DEFAULT_PROCESSES);
    struct weight rest = {0};
    for (size_t i = 0; i < rows.count; i++) {
        if (i < shown)
            write_process(page, &rows.items[i]);
        else
            weight_add(&rest, rows.items[i].weight);
    }
    if (shown < rows.count) {
        page_weight(page, rest, false);
        page_print(page, STYLE_DIM, " in %zu more (see -n)", rows.count - shown);
        page_end_line(page);
    }
}

static void write_states(struct text_page *page)
{
    const struct view *view = &page->totals->view;
    AUTO_VECTOR label_total_vector rows = {0};
    totals_of_labels(view, LABEL_STATE, LABEL_WAIT, &rows);
    if (!rows.count)
        return;
    page_end_line(page);
    page_weight_heading(page, "Total");
    page_before_after_heading(page);
    page_print(page, STYLE_BOLD, " %-16s %s", "State", "Wait");
    page_end_line(page);
    vector_for_each(row, &rows) {
        struct label_buffer buffers[2];
        const char *state = label_value(view->profile, row->labels, LABEL_STATE, &buffers[0]);
        const char *wait = label_value(view->profile, row->labels, LABEL_WAIT, &buffers[1]);
        if (!wait && state && strcmp(state, "runnable") == 0)
            wait = "(for a CPU)";
        page_weight(page, row->weight, true);
        page_before_after(page, row->weight);
        page_print(page, STYLE_PLAIN, " %-*s%s", wait ? 17 : 0, state ? state : "-",
                   wait ? wait : "");
        page_end_line(page);
    }
}

struct histogram {
    struct weight weights[BUCKETS];
    int64_t waits[BUCKETS];
    bool has_waits;
    int first; /* past `last` when it is empty */
    int last;
    int64_t tallest;
};

static struct histogram count_waits(const struct view *view)
{
    const struct profile *profile = view->profile;
    size_t waits_column = 0;
    struct histogram histogram = {
        .first = BUCKETS,
        .has_waits =
            !view->has_base && values_find_column(profile, "waits", &waits_column, NULL) == 0,
    };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        int64_t length =
            label_number(profile, profile_sample(profile, id)->labels, LABEL_WAIT_LENGTH);
        if (length <= 0)
            continue;
        int bucket = 63 - __builtin_clzll(length);
        weight_add(&histogram.weights[bucket], view_weight(view, id));
        if (histogram.has_waits)
            value_add(&histogram.waits[bucket], profile_values(profile, id)[waits_column]);
        histogram.first = MIN(histogram.first, bucket);
        histogram.last = MAX(histogram.last, bucket);
    }
    for (int bucket = histogram.first; bucket <= histogram.last; bucket++)
        histogram.tallest = MAX(histogram.tallest, histogram.weights[bucket].value);
    return histogram;
}

static void write_bucket(struct text_page *page, const struct histogram *histogram, int bucket)
{
    page_weight(page, histogram->weights[bucket], true);
    if (histogram->has_waits)
        page_print(page, STYLE_PLAIN, "%9lld ", (long long)histogram->waits[bucket]);
    size_t bar_start = page->column + strlen("524.29us to 524.29us") + 2;
    page_print(page, STYLE_PLAIN, "%9s to %s", amount_of_time(1LL << bucket).text,
               bucket + 1 < BUCKETS ? amount_of_time(2LL << bucket).text : "");
    int64_t value = histogram->weights[bucket].value;
    if (value > 0)
        page_pad_to(page, bar_start);
    size_t longest = MIN(page_room(page), LONGEST_BAR);
    if (value > 0 && longest) {
        char bar[LONGEST_BAR + 1] = "";
        memset(bar, '#',
               1 + (size_t)((double)value / (double)histogram->tallest * (double)(longest - 1)));
        page_print(page, STYLE_WARM, "%s", bar);
    }
    page_end_line(page);
}

static void write_histogram(struct text_page *page)
{
    struct histogram histogram = count_waits(&page->totals->view);
    if (histogram.first > histogram.last)
        return;
    page_end_line(page);
    page_weight_heading(page, "Total");
    page_print(page, STYLE_BOLD, "%s    Wait length", histogram.has_waits ? "    Waits " : "");
    page_end_line(page);
    for (int bucket = histogram.first; bucket <= histogram.last; bucket++)
        write_bucket(page, &histogram, bucket);
}

void text_write_labels(struct text_page *page)
{
    write_processes(page);
    write_states(page);
    write_histogram(page);
}
