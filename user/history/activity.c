#include "history/activity.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "history/summary.h"
#include "history/tree.h"
#include "profile/values.h"
#include "views/json.h"

enum {
    MOST_STEPS = 240,
    SHOWN_NAMES = 9,
    MOST_UNPACKED = 20, /* for their types, which version 1 has not in its header */
};

/* A row of nanoseconds for each name. */
struct rows {
    struct interner names;
    struct table cells; /* by row and step */
};

struct chart {
    const struct history *history;
    int64_t start;
    int64_t step;
    uint32_t steps;
    const char *sample_type;
    const char *pinned;
    struct rows covered; /* by sample type, of all that are in the range */
    struct rows totals;  /* under "" */
    struct rows processes;
    struct rows services;
    bool has_services;
    size_t damaged_files;
    /* Of the last piece. One that leads up to it is of the same run, and so of the same type. */
    int64_t last_start;
    const char *last_type;
    size_t unpacked;
};

struct ranked_row {
    uint32_t row;
    double score;
};

static void rows_deinit(struct rows *rows)
{
    interner_deinit(&rows->names);
    table_deinit(&rows->cells);
}

/* Spreads a value evenly over a stretch. */
static void add_to_row(const struct chart *chart, struct rows *rows, const char *name,
                       struct stretch time, int64_t value)
{
    uint64_t row = interner_add_text(&rows->names, name);
    for (int64_t step = MAX(time.start - chart->start, 0) / chart->step;
         step < chart->steps && value > 0; step++) {
        int64_t start = chart->start + step * chart->step;
        int64_t overlap =
            stretch_length(stretch_overlap(time, (struct stretch){start, start + chart->step}));
        if (overlap <= 0)
            break;
        table_insert(&rows->cells, row << 32 | step)->value +=
            (uint64_t)((double)value * (double)overlap / (double)stretch_length(time));
    }
}

static void add_to_rows(const struct chart *chart, struct rows *rows, struct stretch time,
                        const struct named_totals *totals)
{
    for (size_t i = 0; i < totals->count; i++)
        add_to_row(chart, rows, totals->items[i].name, time, totals->items[i].value);
}

static double cell(const struct rows *rows, const char *name, uint32_t step)
{
    uint32_t row;
    const struct table_entry *entry = interner_find(&rows->names, name, strlen(name), &row)
                                          ? table_find(&rows->cells, (uint64_t)row << 32 | step)
                                          : NULL;
    return entry ? (double)entry->value : 0;
}

static const char *keep_type(struct chart *chart, const char *type)
{
    uint32_t id = interner_add_text(&chart->covered.names, type);
    return interner_data(&chart->covered.names, id);
}

/* NULL if the piece is damaged. */
static const char *find_type(struct chart *chart, const struct piece *piece,
                             const struct piece_header *header)
{
    if (header->sample_type)
        return keep_type(chart, header->sample_type);
    if (piece->time.end == chart->last_start ||
        (chart->last_type && chart->unpacked++ >= MOST_UNPACKED))
        return chart->last_type;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    if (history_unpack(chart->history, piece, &profile, &(enum exactness){0}, NULL) < 0)
        return NULL;
    return keep_type(chart, values_type(&profile, values_default_column(&profile)));
}

static bool visit(void *context, const struct history_node *node)
{
    struct chart *chart = context;
    const struct piece *piece = &node->piece;
    if (piece->is_summary && stretch_length(node->orphaned) <= 0 &&
        stretch_length(piece->time) > chart->step + SECOND)
        return true;
    AUTO_VECTOR byte_vector buffer = {0};
    struct span bytes;
    struct piece_header header;
    if (history_read(chart->history, piece, PIECE_HEADER_SIZE, &buffer, &bytes) < 0)
        return true;
    const char *type = piece_read_header(bytes, &header) ? find_type(chart, piece, &header) : NULL;
    if (!type) {
        chart->damaged_files += !node->newest_part;
        return true;
    }
    chart->last_start = piece->time.start;
    chart->last_type = type;
    chart->sample_type = chart->sample_type ?: type;
    add_to_row(chart, &chart->covered, type, piece->time, stretch_length(piece->time));
    if (strcmp(type, chart->sample_type) != 0)
        return false;
    add_to_row(chart, &chart->totals, "", piece->time, header.total);
    add_to_rows(chart, &chart->processes, piece->time, &header.processes);
    add_to_rows(chart, &chart->services, piece->time,
                header.services.count ? &header.services : &header.processes);
    chart->has_services |= header.services.count > 0;
    return false;
}

/* In CPUs or threads. A step that was hardly sampled is a gap, not a spike. */
static void write_values(const struct chart *chart, const struct rows *rows, const char *name,
                         FILE *stream)
{
    for (uint32_t step = 0; step < chart->steps; step++) {
        double covered = cell(&chart->covered, chart->sample_type, step);
        fputc(step ? ',' : '[', stream);
        if (covered < (double)MIN(chart->step, SECOND) / 4)
            fputs("null", stream);
        else
            fprintf(stream, "%.4g", cell(rows, name, step) / covered);
    }
    fputc(']', stream);
}

static int compare_rows(const void *left, const void *right)
{
    return COMPARE(((const struct ranked_row *)right)->score,
                   ((const struct ranked_row *)left)->score);
}

/* Ranked by squares, so that a brief spike wins over a steady trickle. */
static void write_busiest(const struct chart *chart, const struct rows *rows, FILE *stream)
{
    AUTO_VECTOR VECTOR(struct ranked_row) ranked = {0};
    for (uint32_t id = 0; id < interner_count(&rows->names); id++)
        vector_push(&ranked,
                    {id, strcmp(interner_data(&rows->names, id), chart->pinned) ? 0 : INFINITY});
    table_for_each(entry, &rows->cells)
        if (ranked.items)
            ranked.items[entry->key >> 32].score += (double)entry->value * (double)entry->value;
    vector_sort(&ranked, compare_rows);
    ranked.count = MIN(ranked.count, SHOWN_NAMES);
    vector_for_each(each, &ranked) {
        const char *name = interner_data(&rows->names, each->row);
        fputs(each == ranked.items ? "{\"name\":" : ",{\"name\":", stream);
        json_write_string(stream, name);
        fputs(",\"values\":", stream);
        write_values(chart, rows, name, stream);
        fputc('}', stream);
    }
}

static void write_coverage(const struct chart *chart, FILE *stream)
{
    for (uint32_t id = 0; id < interner_count(&chart->covered.names); id++) {
        const char *type = interner_data(&chart->covered.names, id);
        fputs(id ? ",{\"sampleType\":" : "{\"sampleType\":", stream);
        json_write_string(stream, type);
        fputs(",\"milliseconds\":", stream);
        for (uint32_t step = 0; step < chart->steps; step++)
            fprintf(stream, "%c%.0f", step ? ',' : '[',
                    cell(&chart->covered, type, step) / MILLISECOND);
        fputs("]}", stream);
    }
}

/* A long step is a whole number of summaries. */
static int64_t choose_step(int64_t length, int64_t finest_step)
{
    int64_t least = howmany(length, MOST_STEPS);
    int64_t unit = finest_step;
    for (size_t i = 0; i < SUMMARY_LEVEL_COUNT; i++)
        if (summary_levels[i].span <= least && summary_levels[i].span % finest_step == 0)
            unit = summary_levels[i].span;
    return roundup(least, unit);
}

void activity_write_json(const struct history *history, const struct activity_request *request,
                         FILE *stream)
{
    struct stretch held = history_span(history);
    int64_t start = MAX(request->range.start, held.start);
    int64_t end = MAX(MIN(request->range.end, held.end), start + 1);
    struct chart chart = {history, .step = choose_step(end - start, request->finest_step),
                          .sample_type = request->sample_type, .pinned = request->pinned};
    chart.start = start - start % chart.step;
    chart.steps = howmany(end - chart.start, chart.step);
    CLEANUP(history_tree_deinit) struct history_tree tree;
    history_tree_init(&tree, history);
    history_tree_walk(&tree, (struct stretch){chart.start, chart.start + chart.steps * chart.step},
                      visit, &chart);
    chart.sample_type = chart.sample_type ?: "";

    fprintf(stream,
            "{\"oldest\":%lld,\"newest\":%lld,\"start\":%lld,\"step\":%lld,\"damagedFiles\":%zu,"
            "\"sampleType\":",
            held.start / MILLISECOND, end / MILLISECOND, chart.start / MILLISECOND,
            chart.step / MILLISECOND, chart.damaged_files);
    json_write_string(stream, chart.sample_type);
    fputs(",\"coverage\":[", stream);
    write_coverage(&chart, stream);
    fputs("],\"totals\":", stream);
    write_values(&chart, &chart.totals, "", stream);
    fputs(",\"processes\":[", stream);
    write_busiest(&chart, &chart.processes, stream);
    fputs("],\"services\":[", stream);
    if (chart.has_services)
        write_busiest(&chart, &chart.services, stream);
    fputs("]}\n", stream);
    rows_deinit(&chart.covered);
    rows_deinit(&chart.totals);
    rows_deinit(&chart.processes);
    rows_deinit(&chart.services);
}
