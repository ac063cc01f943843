#include "history/activity.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/table.h"
#include "views/json.h"

enum {
    MOST_STEPS = 240,
    SHOWN_PROCESSES = 9,
    /* Rows of the cells, before those of the processes. */
    ROW_COVERED = 0,
    ROW_TOTAL,
    ROW_FIRST_PROCESS,
};

struct chart {
    int64_t start;
    int64_t step;
    uint32_t steps;
    struct interner names;
    struct table cells; /* row and step, to nanoseconds */
};

struct ranked_row {
    uint32_t row;
    double score;
};

static void add_to_cell(struct chart *chart, uint64_t row, uint32_t step, double value)
{
    if (value > 0)
        table_insert(&chart->cells, row << 32 | step)->value += (uint64_t)value;
}

static double cell(const struct chart *chart, uint64_t row, uint32_t step)
{
    const struct table_entry *entry = table_find(&chart->cells, row << 32 | step);
    return entry ? (double)entry->value : 0;
}

static void add_piece(struct chart *chart, struct stretch time, const struct piece_header *summary)
{
    for (uint32_t step = MAX(time.start - chart->start, 0) / chart->step; step < chart->steps;
         step++) {
        int64_t start = chart->start + step * chart->step;
        int64_t overlap = MIN(time.end, start + chart->step) - MAX(time.start, start);
        if (overlap <= 0)
            break;
        double share = (double)overlap / (double)(time.end - time.start);
        add_to_cell(chart, ROW_COVERED, step, (double)overlap);
        add_to_cell(chart, ROW_TOTAL, step, share * (double)summary->total);
        for (size_t i = 0; i < summary->processes.count; i++) {
            const struct named_total *process = &summary->processes.items[i];
            add_to_cell(chart, ROW_FIRST_PROCESS + interner_add_text(&chart->names, process->name),
                        step, share * (double)process->value);
        }
    }
}

static void add_pieces(struct chart *chart, const struct history *history)
{
    AUTO_VECTOR byte_vector buffer = {0};
    int64_t end = chart->start + chart->steps * chart->step;
    vector_for_each(piece, &history->pieces) {
        struct span bytes;
        struct piece_header summary;
        if (piece->time.end > chart->start && piece->time.start < end &&
            history_read(history, piece, PIECE_HEADER_SIZE, &buffer, &bytes) == 0 &&
            piece_read_header(bytes, &summary))
            add_piece(chart, piece->time, &summary);
    }
}

/* In CPUs or threads. A step that was hardly sampled is a gap, not a spike. */
static void write_row(const struct chart *chart, uint32_t row, FILE *stream)
{
    for (uint32_t step = 0; step < chart->steps; step++) {
        double covered = cell(chart, ROW_COVERED, step);
        fputc(step ? ',' : '[', stream);
        if (covered < (double)MIN(chart->step, SECOND) / 4)
            fputs("null", stream);
        else
            fprintf(stream, "%.4g", cell(chart, row, step) / covered);
    }
    fputc(']', stream);
}

static int compare_rows(const void *left, const void *right)
{
    return COMPARE(((const struct ranked_row *)right)->score,
                   ((const struct ranked_row *)left)->score);
}

/* Ranked by squares, so that a brief spike wins over a steady trickle. */
static void write_processes(const struct chart *chart, FILE *stream)
{
    AUTO_VECTOR VECTOR(struct ranked_row) ranked = {0};
    for (uint32_t id = 0; id < interner_count(&chart->names); id++)
        vector_push(&ranked, {ROW_FIRST_PROCESS + id, 0});
    table_for_each(entry, &chart->cells)
        if (ranked.items && entry->key >> 32 >= ROW_FIRST_PROCESS)
            ranked.items[(entry->key >> 32) - ROW_FIRST_PROCESS].score +=
                (double)entry->value * (double)entry->value;
    vector_sort(&ranked, compare_rows);
    ranked.count = MIN(ranked.count, SHOWN_PROCESSES);
    vector_for_each(process, &ranked) {
        fputs(process == ranked.items ? "{\"name\":" : ",{\"name\":", stream);
        json_write_string(stream, interner_data(&chart->names, process->row - ROW_FIRST_PROCESS));
        fputs(",\"values\":", stream);
        write_row(chart, process->row, stream);
        fputc('}', stream);
    }
}

void activity_write_json(const struct history *history, struct stretch range, int64_t finest_step,
                         FILE *stream)
{
    struct stretch held = history_span(history);
    int64_t start = MAX(range.start, held.start);
    int64_t end = MAX(MIN(range.end, held.end), start + 1);
    struct chart chart = {.step = roundup(howmany(end - start, MOST_STEPS), finest_step)};
    chart.start = start - start % chart.step;
    chart.steps = howmany(end - chart.start, chart.step);
    add_pieces(&chart, history);

    fprintf(stream, "{\"oldest\":%lld,\"newest\":%lld,\"start\":%lld,\"step\":%lld,\"totals\":",
            held.start / MILLISECOND, end / MILLISECOND, chart.start / MILLISECOND,
            chart.step / MILLISECOND);
    write_row(&chart, ROW_TOTAL, stream);
    fputs(",\"processes\":[", stream);
    write_processes(&chart, stream);
    fputs("]}\n", stream);
    interner_deinit(&chart.names);
    table_deinit(&chart.cells);
}
