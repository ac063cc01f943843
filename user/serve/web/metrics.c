#include "serve/web/metrics.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"

uint64_t metrics_resident_bytes(void)
{
    char line[256];
    const char *second_field =
        file_read_line("/proc/self/statm", line, sizeof(line)) < 0 ? NULL : strchr(line, ' ');
    return second_field ? strtoull(second_field, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

static double seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / SECOND;
}

static double cpu_seconds(int who)
{
    struct rusage usage = {0};
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/* Names that end in _total are counters. */
static void describe(FILE *stream, const char *name, const char *help)
{
    const char *last_word = strrchr(name, '_');
    fprintf(stream, "# HELP bpfprof_%s %s\n# TYPE bpfprof_%s %s\n", name, help, name,
            last_word && strcmp(last_word, "_total") == 0 ? "counter" : "gauge");
}

static void write_single(FILE *stream, const char *name, const char *help, double value)
{
    describe(stream, name, help);
    fprintf(stream, "bpfprof_%s %.15g\n", name, value);
}

struct series {
    const char *label;
    double value;
};

/* `series` ends with {0}. */
static void write_family(FILE *stream, const char *name, const char *help, const char *key,
                         const struct series *series)
{
    describe(stream, name, help);
    for (; series->label; series++)
        fprintf(stream, "bpfprof_%s{%s=\"%s\"} %.15g\n", name, key, series->label, series->value);
}

static void write_sampling(const struct capture_stats *stats, FILE *stream)
{
    write_single(stream, "samples_total", "Samples taken.", stats->samples);
    write_family(stream, "lost_samples_total", "Samples lost.", "cause",
                 (const struct series[]){{"ring_full", stats->lost_to_full_ring},
                                         {"stack_forgotten", stats->lost_to_unknown_stack},
                                         {0}});
    write_single(stream, "throttles_total", "Times that the kernel paused sampling.",
                 stats->throttles);
    write_single(stream, "skipped_ticks_total", "Samples that were due, and were never taken.",
                 stats->skipped_ticks);
    write_single(stream, "mapping_event_gaps_total", "Times that mapping events were lost.",
                 stats->task_event_gaps);
    write_single(stream, "whole_stacks_total", "Samples whose stack is whole.",
                 stats->by_end[STACK_WHOLE]);
    write_single(stream, "whole_stack_ratio",
                 "Share of samples since the start with a whole stack.",
                 stats->samples ? (double)stats->by_end[STACK_WHOLE] / (double)stats->samples : 1);
    struct series incomplete[STACK_END_COUNT] = {0};
    for (enum stack_end end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++)
        incomplete[end - STACK_WHOLE - 1] =
            (struct series){stack_end_reason(end), stats->by_end[end]};
    write_family(stream, "incomplete_stacks_total", "Samples whose stack is not whole.", "reason",
                 incomplete);
    write_single(stream, "user_space_walks_total", "Stacks that were finished in user space.",
                 stats->finished_in_user_space);
}

static void write_pushing(const struct push_status *push, FILE *stream)
{
    write_single(stream, "push_intervals_total", "Intervals that the store has taken whole.",
                 push->intervals);
    write_family(stream, "push_dropped_intervals_total",
                 "Intervals of which some or all will never reach the store.", "cause",
                 (const struct series[]){{"refused", push->dropped[PUSH_REFUSED]},
                                         {"too_old", push->dropped[PUSH_TOO_OLD]},
                                         {"backlog_full", push->dropped[PUSH_BACKLOG_FULL]},
                                         {"not_in_history", push->dropped[PUSH_NOT_IN_HISTORY]},
                                         {0}});
    write_single(stream, "push_waiting_intervals", "Intervals that have yet to be pushed.",
                 push->waiting);
    write_single(stream, "push_newest_time_seconds",
                 "Unix time at which the last interval that was pushed ends.",
                 seconds(push->pushed_until));
    write_single(stream, "push_failures_total", "Requests that failed, and are to be sent again.",
                 push->failures);
    write_single(stream, "push_bytes_total",
                 "Bytes in the bodies of requests that the store answered.", push->bytes);
    write_single(stream, "push_series", "Series pushed in the last ten minutes.", push->series);
    write_single(stream, "push_folded_series_total",
                 "Times that a series was past --push-max-series.", push->folded_series);
}

static void write_cost(const struct sampler_status *status, const struct push_status *push,
                       FILE *stream)
{
    write_family(
        stream, "cpu_seconds_total", "CPU time that bpfprof itself has used.", "part",
        (const struct series[]){{"bpf", seconds(status->stats.bpf_time)},
                                {"sampler", seconds(status->cpu_time)},
                                {"summaries", seconds(status->summarizer_cpu_time)},
                                {"web", cpu_seconds(RUSAGE_SELF)},
                                {"workers", cpu_seconds(RUSAGE_CHILDREN)},
                                {push ? "pusher" : NULL, push ? seconds(push->cpu_time) : 0},
                                {0}});
    write_family(stream, "resident_memory_bytes", "Memory of bpfprof's processes.", "part",
                 (const struct series[]){{"sampler", status->resident_bytes},
                                         {"web", metrics_resident_bytes()},
                                         {push ? "pusher" : NULL, push ? push->resident_bytes : 0},
                                         {0}});
    write_single(stream, "bpf_map_bytes",
                 "Size of the BPF maps. The sampler's memory includes those that it has mapped.",
                 status->stats.map_bytes);
}

void metrics_write(const struct web *web, FILE *stream)
{
    const struct sampler_status *status = &web->status;
    write_family(stream, "build_info", "The version of bpfprof.", "version",
                 (const struct series[]){{BPFPROF_VERSION, 1}, {0}});
    write_single(stream, "start_time_seconds", "Unix time of the start.", seconds(web->started_at));
    write_single(stream, "sampling_frequency_hertz", "Samples a second on each CPU.",
                 web->options->rate);
    write_sampling(&status->stats, stream);
    write_cost(status, web->options->push, stream);
    if (web->options->push)
        write_pushing(web->options->push, stream);
    write_single(stream, "history_files", "Files of intervals.", status->history_files);
    write_single(stream, "history_summaries", "Files of summaries.", status->history_summaries);
    write_single(stream, "history_bytes", "Disk space that history takes.", status->history_bytes);
    write_single(stream, "history_write_failures_total", "Intervals that could not be written.",
                 status->history_failures);
    write_single(stream, "http_connections", "Open connections.", http_connection_count(web->http));
}
