/* The text report's tables of waits: by state, by place and by length. */
#include <sys/param.h>

#include "profile/labels.h"
#include "views/amount.h"
#include "views/tables/wait_sites.h"
#include "views/tables/waits.h"
#include "views/text/layout.h"

enum {
    DEFAULT_SITES = 10,
    LONGEST_BAR = 30,
    SHORTEST_NAME = 12,
    LONGEST_NAME = 48,
};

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

static void write_bucket(struct text_page *page, const struct wait_histogram *histogram,
                         unsigned bucket)
{
    page_weight(page, histogram->weights[bucket], true);
    if (histogram->has_waits)
        page_print(page, STYLE_PLAIN, "%9lld ", (long long)histogram->waits[bucket]);
    size_t bar_start = page->column + strlen("524.29us to 524.29us") + 2;
    page_print(page, STYLE_PLAIN, "%9s to %s", amount_of_time(1LL << bucket).text,
               bucket < WAIT_BUCKETS - 1 ? amount_of_time(2LL << bucket).text : "");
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
    struct wait_histogram histogram = waits_by_length(&page->totals->view);
    if (histogram.first > histogram.last)
        return;
    page_end_line(page);
    page_weight_heading(page, "Total");
    page_print(page, STYLE_BOLD, "%s    Wait length", histogram.has_waits ? "    Waits " : "");
    page_end_line(page);
    for (int bucket = histogram.first; bucket <= histogram.last; bucket++)
        write_bucket(page, &histogram, bucket);
}

static void write_place(struct text_page *page, const struct wait_site *site)
{
    page_function(page, site->caller, page_room(page) * 3 / 5);
    if (site->line)
        page_print(page, STYLE_DIM, " %s:%u",
                   basename(profile_string(page->totals->view.profile, site->file)), site->line);
}

static void write_value(struct text_page *page, const char *lead, struct leading_value value)
{
    page_print(page, STYLE_DIM, "%s", lead);
    page_print(page, STYLE_PLAIN, "%s", profile_string(page->totals->view.profile, value.text));
    if (value.others)
        page_print(page, STYLE_DIM, " and %zu more", value.others);
}

static void write_callers(struct text_page *page, size_t indent, const struct site_callers *callers)
{
    if (!callers->count)
        return;
    page_pad_to(page, indent);
    for (size_t i = 0; i < callers->count && (!i || page_room(page) > SHORTEST_NAME); i++) {
        page_print(page, STYLE_DIM, "%s", i ? " < " : "from ");
        page_function(page, callers->functions[i], MIN(page_room(page), LONGEST_NAME));
    }
    page_end_line(page);
}

static void write_story(struct text_page *page, size_t indent, const struct wait_story *story)
{
    write_callers(page, indent, &story->callers);
    if (!story->waker.text && !story->object.text)
        return;
    page_pad_to(page, indent);
    if (story->waker.text)
        write_value(page, "woken by ", story->waker);
    if (story->has_waker_site) {
        page_print(page, STYLE_DIM, " in ");
        write_place(page, &story->waker_site);
    }
    if (story->object.text)
        write_value(page, story->waker.text ? "; on " : "on ", story->object);
    page_end_line(page);
    write_callers(page, indent + 2, &story->waker_callers);
}

static void write_site(struct text_page *page, const struct wait_sites *sites,
                       const struct wait_site_total *row)
{
    page_weight(page, row->weight, true);
    page_print(page, STYLE_PLAIN, " %-8s ",
               profile_string(page->totals->view.profile, row->reason));
    size_t indent = page->column + 2;
    write_place(page, &row->site);
    if (row->site.callee != row->site.caller) {
        /* A long place would leave only the name's last letters. */
        if (page_room(page) < SHORTEST_NAME + strlen(" > ")) {
            page_end_line(page);
            page_pad_to(page, indent - 1);
        }
        page_print(page, STYLE_DIM, " > ");
        page_function(page, row->site.callee, page_room(page));
    }
    page_end_line(page);
    struct wait_story story = wait_sites_story(sites, row);
    write_story(page, indent, &story);
}

static void write_sites(struct text_page *page)
{
    CLEANUP(wait_sites_deinit) struct wait_sites sites;
    wait_sites_init(&sites, &page->totals->view, &page->totals->frames);
    if (!sites.rows.count)
        return;
    page_end_line(page);
    page_weight_heading(page, "Total");
    page_print(page, STYLE_BOLD, " %-8s %s", "Wait", "Called from");
    page_end_line(page);
    for (size_t i = 0; i < MIN(sites.rows.count, page->options->tables.rows ?: DEFAULT_SITES); i++)
        write_site(page, &sites, &sites.rows.items[i]);
}

void text_write_waits(struct text_page *page)
{
    write_states(page);
    write_sites(page);
    write_histogram(page);
}

void text_summarize_waits(const struct view *view, const struct text_options *options, FILE *stream)
{
    CLEANUP(totals_deinit) struct totals totals;
    totals_init(&totals, *view);
    struct text_page page = {.stream = stream, .options = options, .totals = &totals};
    write_states(&page);
    write_sites(&page);
}
