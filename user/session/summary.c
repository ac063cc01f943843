#include "session/summary.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/filter.h"
#include "profile/labels.h"
#include "sandbox/spawner.h"
#include "session/target_hints.h"
#include "sinks/file/output_file.h"
#include "sources/source.h"
#include "views/amount.h"
#include "views/json.h"
#include "views/text/fit.h"
#include "views/text/report.h"
#include "views/totals.h"

enum {
    FEW_TICKS = 20,
    TOP_FUNCTIONS = 5,
    TOP_WAITS = 4,
    NAME_WIDTH = 76,
    WIDTH = 100,
};

typedef VECTOR(char *) line_vector;

void summary_measure_cost(struct summary *summary)
{
    struct workers_cost workers = spawner_cost();
    struct task_status own = {0};
    procfs_read_status(getpid(), &own);
    summary->own_cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID) + workers.cpu_time;
    summary->peak_memory = (int64_t)(own.peak_resident_bytes + workers.peak_resident_bytes);
}

static void describe_losses(const struct capture_stats *stats, line_vector *lines)
{
    if (stats->lost_to_full_ring)
        vector_push(lines,
                    must_format("%" PRIu64
                                " samples were lost: bpfprof could not read them in time; lower -F",
                                stats->lost_to_full_ring));
    if (stats->lost_to_unknown_stack)
        vector_push(lines,
                    must_format("%" PRIu64 " samples were lost: their stacks had been forgotten",
                                stats->lost_to_unknown_stack));
    /* Any virtual machine stands still for a tick now and then. */
    if (stats->skipped_ticks > MAX(stats->samples / 20, FEW_TICKS))
        vector_push(lines, must_format("%" PRIu64 " samples were lost before they were taken: the "
                                       "kernel skips ticks while another BPF program or map is in "
                                       "use, or the CPU stands still",
                                       stats->skipped_ticks));
    if (stats->untracked_threads)
        vector_push(
            lines,
            must_format("%" PRIu64
                        " waits were not timed: there were too many threads; choose fewer targets",
                        stats->untracked_threads));
    if (stats->failed_sweeps)
        vector_push(lines, must_format("The waiting threads could not be listed %" PRIu64
                                       " time(s), so waits that had not ended may be missing",
                                       stats->failed_sweeps));
    if (stats->lost_thread_totals)
        vector_push(lines, must_format("%" PRIu64 " reports of a thread's total time were lost, so "
                                       "those threads may come out short; lower -F",
                                       stats->lost_thread_totals));
    if (stats->unplaced_time)
        vector_push(lines, must_format("%s of the threads' time has no sample, and is shown as "
                                       "'" INCOMPLETE_PREFIX "%s]'",
                                       amount_of_time((int64_t)stats->unplaced_time).text,
                                       stack_end_reason(STACK_TIME_UNPLACED)));
    if (stats->probes.unfollowed_blocks)
        vector_push(lines, must_format("%" PRIu64
                                       " sampled allocations could not be followed: they threw, "
                                       "left the allocator by an unknown way, or were too many",
                                       stats->probes.unfollowed_blocks));
    if (stats->throttles)
        vector_push(lines, must_format("The kernel paused sampling %" PRIu64
                                       " times, so totals are low; lower -F",
                                       stats->throttles));
    if (stats->files_closed_at_limit)
        vector_push(lines, must_format("Stacks passed through more files than the %" PRIu64
                                       " that are kept open, so some had to be opened again",
                                       stats->open_file_limit));
    if (stats->mappings_not_installed)
        vector_push(lines,
                    must_format("A process ran code in more than %d mappings, so more of its "
                                "stacks were finished in user space",
                                MAX_SPACE_MAPPINGS));
    if (stats->mappings_dropped)
        vector_push(lines,
                    must_format("%" PRIu64 " mappings were left out: a process had more than %d",
                                stats->mappings_dropped, MAX_MAPPINGS));
    if (stats->task_event_gaps)
        vector_push(lines, must_format("Mapping events were lost %" PRIu64
                                       " time(s); the processes were read anew",
                                       stats->task_event_gaps));
}

void summary_add_comments(const struct capture_stats *stats, struct profile *profile)
{
    AUTO_VECTOR line_vector lines = {0};
    describe_losses(stats, &lines);
    vector_for_each(line, &lines) {
        vector_push(&profile->comments, profile_add_string(profile, *line));
        free(*line);
    }
}

static void print_counts(const struct capture_stats *stats, const struct capture_options *options)
{
    const struct source *source = options->source;
    AUTO_FREE char *hint = hint_of_missed_targets(options, stats);
    fprintf(stderr, "%" PRIu64 " samples in %s, %" PRIu64 " lost", stats->samples,
            source_is_instant(source, options) ? "a snapshot"
                                               : amount_of_time(stats->duration).text,
            capture_stats_lost(stats));
    if (stats->samples && !source->triggers[0])
        fprintf(stderr, "; %s whole stacks.\n",
                amount_share(stats->by_end[STACK_WHOLE], stats->samples).text);
    else if (stats->samples)
        fprintf(stderr, "; %s whole stacks, %s finished in the kernel.\n",
                amount_share(stats->by_end[STACK_WHOLE], stats->samples).text,
                amount_share(stats->samples - stats->finished_in_user_space, stats->samples).text);
    else if (source->advice_if_empty && !hint && !capture_stats_lost(stats))
        fprintf(stderr, ".\n%s\n", source->advice_if_empty);
    else
        fputs(".\n", stderr);
    if (hint)
        fprintf(stderr, "%s.\n", hint);
    for (enum stack_end end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++)
        if (stats->by_end[end])
            fprintf(stderr, "  %" PRIu64 " incomplete: %s\n", stats->by_end[end],
                    stack_end_reason(end));
    AUTO_VECTOR line_vector lines = {0};
    describe_losses(stats, &lines);
    vector_for_each(line, &lines) {
        fprintf(stderr, "%s.\n", *line);
        free(*line);
    }
}

static void print_totals(const struct profile *profile)
{
    for (size_t column = 0, shown = 0; column < profile->sample_types.count; column++)
        if (strcmp(values_type(profile, column), "samples") != 0)
            fprintf(stderr, "%s%s %s%s", shown++ ? ", " : "In all: ",
                    amount_of(values_unit(profile, column), values_total(profile, column)).text,
                    values_type(profile, column),
                    column + 1 == profile->sample_types.count ? ".\n" : "");
}

static void print_probes(const struct probe_stats *probes)
{
    fprintf(stderr,
            "Probes' cost: %" PRIu64 " hits in %u process%s, which took %s about %s of CPU.\n",
            probes->hits, probes->processes, probes->processes == 1 ? "" : "es",
            probes->processes == 1 ? "it" : "them", amount_of_time((int64_t)probes->time).text);
    if (!probes->processes && !probes->late_placements)
        fputs("Nothing was found to probe. A program that is static and stripped needs its symbols "
              "(--debug-dir).\n",
              stderr);
    if (probes->late_placements)
        fprintf(stderr,
                "%u time(s) code ran before it could be probed, so its first calls may be "
                "missing.\n",
                probes->late_placements);
}

static void print_top_functions(const struct profile *profile, const char *heading)
{
    CLEANUP(totals_deinit) struct totals totals;
    totals_init(&totals, view_of(profile));
    text_summarize_stacks(
        &totals, &(struct text_options){.tables.rows = TOP_FUNCTIONS, .width = WIDTH}, stderr);
    if (totals.functions.count)
        fprintf(stderr, "\n%8s %7s  %s\n", "own", "total", heading);
    for (size_t i = 0;
         i < MIN(totals.functions.count, TOP_FUNCTIONS) && totals.functions.items[i].own.value;
         i++) {
        const struct total *row = &totals.functions.items[i];
        AUTO_FREE char *name = fit_name(frames_name(&totals.frames, row->function), NAME_WIDTH);
        fprintf(stderr, "%8s %7s  %s\n", amount_share(row->own.value, totals.whole).text,
                amount_share(row->total.value, totals.whole).text, name);
    }
    fputc('\n', stderr);
}

/* Every wait ends in the scheduler, so functions are listed only for the time spent running. */
static void print_waits(const struct profile *profile)
{
    struct view view = view_of(profile);
    text_summarize_waits(&view, &(struct text_options){.tables.rows = TOP_WAITS, .width = WIDTH},
                         stderr);
    const char *running = LABEL_STATE "=running";
    CLEANUP(profile_deinit) struct profile busy;
    profile_init(&busy);
    profile_filter(&busy, profile, &(struct profile_filter){.labels = {&running, 1, 1}}, NULL);
    print_top_functions(&busy, "function, while running");
}

/* So that it can be pasted into a shell. */
static char *quote(const char *path)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+,@=";
    const char *mark = path[strspn(path, plain)] ? (strchr(path, '\'') ? "\"" : "'") : "";
    return text_make_printable(must_format("%s%s%s", mark, path, mark));
}

static void print_how_to_view(const struct outputs *outputs)
{
    vector_for_each(path, &outputs->paths) {
        if (output_file_is_stdout(*path))
            continue;
        AUTO_FREE char *shown = quote(*path);
        enum output_format format = outputs_format(outputs, *path);
        if (format == OUTPUT_PPROF)
            fprintf(stderr, "View it with: bpfprof report %s   (or: go tool pprof -http=: %s)\n",
                    shown, shown);
        else if (format == OUTPUT_FOLDED)
            fprintf(stderr, "View it with: bpfprof report %s\n", shown);
        else if (format == OUTPUT_LLVM_SAMPLE)
            fprintf(stderr, "Use it with: clang -fprofile-sample-use=%s\n", shown);
        else if (format == OUTPUT_DOT)
            fprintf(stderr, "Draw it with: dot -Tsvg -O %s\n", shown);
        else if (format == OUTPUT_TEXT || format == OUTPUT_JSON)
            fprintf(stderr, "View it with: less %s\n", shown);
        else
            fprintf(stderr, "Open %s in %s.\n", shown,
                    format == OUTPUT_TRACE ? "Perfetto" : "a browser");
    }
}

void summary_print(const struct summary *summary, const struct profile *profile,
                   const struct outputs *outputs)
{
    const struct capture_stats *stats = &summary->stats;
    print_counts(stats, summary->options);
    if (summary->options->source->is_thinned)
        print_totals(profile);
    if (stats->probes.were_placed)
        print_probes(&stats->probes);
    fprintf(stderr, "Profiler's cost: %s of CPU in BPF, %s in user space, %.0f MB of memory.\n",
            amount_of_time(stats->bpf_time).text, amount_of_time(summary->own_cpu_time).text,
            summary->peak_memory / 1048576.0);
    if (labels_have_key(profile, LABEL_WAIT))
        print_waits(profile);
    else
        print_top_functions(profile, "function");
    vector_for_each(line, summary->advice)
        fprintf(stderr, "%s\n", *line);
    if (outputs)
        print_how_to_view(outputs);
}

static double share(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static void write_stacks(FILE *stream, const struct capture_stats *stats)
{
    uint64_t in_kernel = stats->samples - stats->finished_in_user_space;
    fprintf(stream, "  \"whole\": %" PRIu64 ",\n  \"whole_share\": %.6f,\n  \"incomplete\": {",
            stats->by_end[STACK_WHOLE], share(stats->by_end[STACK_WHOLE], stats->samples));
    const char *separator = "";
    for (enum stack_end end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++)
        if (stats->by_end[end])
            fprintf(stream, "%s\"%s\": %" PRIu64, TAKE(separator, ", "), stack_end_reason(end),
                    stats->by_end[end]);
    fprintf(stream,
            "},\n  \"finished_in_kernel\": %" PRIu64
            ",\n  \"finished_in_kernel_share\": %.6f,\n  \"finished_in_user_space\": %" PRIu64
            ",\n",
            in_kernel, share(in_kernel, stats->samples), stats->finished_in_user_space);
}

int summary_write_json(FILE *stream, const void *context)
{
    const struct summary *summary = context;
    const struct capture_stats *stats = &summary->stats;
    fprintf(stream, "{\n  \"mode\": \"%s\",\n", summary->options->source->name);
    fprintf(stream,
            "  \"duration_seconds\": %.6f,\n  \"rate_hz\": %u,\n  \"samples\": %" PRIu64 ",\n",
            share(stats->duration, SECOND), summary->options->rate, stats->samples);
    fprintf(stream, "  \"taken\": %" PRIu64 ",\n  \"filtered\": %" PRIu64 ",\n", stats->taken,
            stats->filtered);
    fprintf(stream,
            "  \"lost\": %" PRIu64 ",\n  \"lost_by_cause\": {\"ring_full\": %" PRIu64
            ", \"unknown_stack\": %" PRIu64 "},\n",
            capture_stats_lost(stats), stats->lost_to_full_ring, stats->lost_to_unknown_stack);
    fprintf(stream,
            "  \"throttles\": %" PRIu64 ",\n  \"mapping_events\": {\"gaps\": %" PRIu64
            ", \"lost\": %" PRIu64 "},\n",
            stats->throttles, stats->task_event_gaps, stats->lost_task_events);
    fprintf(stream, "  \"skipped_ticks\": %" PRIu64 ",\n", stats->skipped_ticks);
    fprintf(stream, "  \"untimed_waits\": %" PRIu64 ",\n", stats->untracked_threads);
    fprintf(stream,
            "  \"failed_sweeps\": %" PRIu64 ",\n  \"lost_thread_totals\": %" PRIu64
            ",\n  \"unplaced_seconds\": %.6f,\n",
            stats->failed_sweeps, stats->lost_thread_totals, share(stats->unplaced_time, SECOND));
    fprintf(stream,
            "  \"probes\": {\"processes\": %u, \"placed_late\": %u, \"hits\": %" PRIu64
            ", \"seconds\": %.6f},\n",
            stats->probes.processes, stats->probes.late_placements, stats->probes.hits,
            share(stats->probes.time, SECOND));
    write_stacks(stream, stats);
    fprintf(stream,
            "  \"cost\": {\"bpf_seconds\": %.6f, \"user_space_seconds\": %.6f, "
            "\"peak_resident_bytes\": %" PRId64 ", \"map_bytes\": %" PRIu64 "},\n",
            share(stats->bpf_time, SECOND), share(summary->own_cpu_time, SECOND),
            summary->peak_memory, stats->map_bytes);
    fprintf(stream,
            "  \"tables\": {\"chunks_filled\": %" PRIu64 ", \"chunks_evicted\": %" PRIu64
            ", \"processes_evicted\": %" PRIu64 ", \"files_evicted\": %" PRIu64 "},\n",
            stats->chunk_fills, stats->chunk_evictions, stats->space_evictions,
            stats->file_evictions);
    fprintf(stream,
            "  \"identical_files\": %" PRIu64 ",\n  \"past_limits\": {\"files_closed\": %" PRIu64
            ", \"mappings_not_in_kernel\": %" PRIu64 ", \"mappings_dropped\": %" PRIu64 "},\n",
            stats->copies, stats->files_closed_at_limit, stats->mappings_not_installed,
            stats->mappings_dropped);
    fputs("  \"advice\": [", stream);
    vector_for_each(line, summary->advice) {
        fputs(line == summary->advice->items ? "" : ", ", stream);
        json_write_string(stream, *line);
    }
    fputs("]\n}\n", stream);
    return 0;
}
