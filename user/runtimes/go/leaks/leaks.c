#include "runtimes/go/leaks/leaks.h"

#include <errno.h>

#include "runtimes/go/leaks/progress.h"
#include "runtimes/go/leaks/search.h"

/* These are of CPU time, so that a busy machine gives the same result as an idle one. */
#define TIME_FOR_PASSES (5 * SECOND)
#define TIME_FOR_SPARE_ROUNDS (500 * MILLISECOND)
#define TIME_FOR_ROUNDS (20 * SECOND)

enum {
    FEWEST_PASSES = 2, /* so that the pages that change are known */
    USUAL_PASSES = 5,  /* enough for most leaks, and taken however long they last */
    MOST_PASSES = 12,
    FEWEST_QUIET_ROUNDS = 6,
    MOST_QUIET_ROUNDS = 24,
};

static int64_t cpu_time(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static bool has_fields(const struct go_internals *internals)
{
    const struct go_heap_fields *heap = &internals->heap;
    return internals->variables.arenas && heap->span_size && heap->span_start && heap->span_pages &&
           heap->span_class && heap->span_state && heap->span_object_size && heap->span_specials &&
           heap->special_size && heap->special_offset && heap->special_offset_size &&
           heap->sudog_size && heap->sudog_element && heap->sudog_channel && heap->sudog_next_of_g;
}

static bool read_spans(struct leak_search *search)
{
    return go_spans_read(&search->spans, search->process, search->first->items[0].address);
}

/* Acquits those that have run since the start. */
static bool list_again(struct leak_search *search)
{
    if (go_goroutines_list(search->process, &search->latest, NULL) < 0 ||
        search->latest.count < search->first->count)
        return false;
    for (size_t i = 0; i < search->first->count; i++)
        if (!go_goroutine_is_unchanged(&search->first->items[i], &search->latest.items[i]))
            leak_graph_reach(&search->graph, search->nodes.items[i]);
    return true;
}

static bool scan(struct leak_search *search, bool only_changed)
{
    if (!list_again(search))
        return false;
    leak_search_scan_stacks(search, only_changed);
    return !search->graph.suspect_count ||
           (read_spans(search) && leak_search_scan_variables(search) &&
            leak_search_scan_finalizers(search) && leak_search_scan_heap(search, only_changed));
}

static bool find_holders(struct leak_search *search)
{
    struct leak_graph *graph = &search->graph;
    for (size_t i = 0; graph->suspect_count && i < search->first->count; i++)
        table_insert(&search->records,
                     go_spans_object_at(&search->spans, search->first->items[i].address).start)
            ->value = search->nodes.items[i];
    int64_t deadline = cpu_time() + TIME_FOR_PASSES;
    while (graph->suspect_count && graph->pass < MOST_PASSES &&
           (graph->pass < FEWEST_PASSES || leak_graph_is_open(graph)) &&
           (graph->pass < USUAL_PASSES || cpu_time() < deadline)) {
        graph->pass++;
        if (!scan(search, false))
            return false;
    }
    leak_graph_close(graph);
    return true;
}

/* Reads what changes until it has long acquitted nobody. */
static int confirm(struct leak_search *search, struct error *error)
{
    pid_t pid = search->process->pid;
    int64_t start = cpu_time();
    for (int quiet = 0; search->graph.suspect_count && quiet < MOST_QUIET_ROUNDS;) {
        if (quiet >= FEWEST_QUIET_ROUNDS && cpu_time() - start > TIME_FOR_SPARE_ROUNDS)
            break;
        if (cpu_time() - start > TIME_FOR_ROUNDS)
            return error_set(error, -EAGAIN, "the heap of process %d changes too fast", pid);
        if (quiet < FEWEST_QUIET_ROUNDS && !go_await_progress(search->process, &search->latest))
            return error_set(error, -EAGAIN,
                             "process %d is stopped, or has a goroutine that never yields", pid);
        size_t suspects = search->graph.suspect_count;
        if (!scan(search, true))
            return -ENOTSUP;
        quiet = search->graph.suspect_count == suspects ? quiet + 1 : 0;
    }
    return !search->graph.suspect_count || list_again(search) ? 0 : -ENOTSUP;
}

static int run_search(struct leak_search *search, struct error *error)
{
    if (!has_fields(search->process->internals) || !read_spans(search))
        return -ENOTSUP;
    leak_search_add_suspects(search);
    if (!leak_search_scan_variables(search))
        return -ENOTSUP;
    if (search->graph.suspect_count && !go_program_find_modules(search->process))
        return error_set(error, -EIO, "a library of process %d cannot be read, and may be Go's",
                         search->process->pid);
    return find_holders(search) ? confirm(search, error) : -ENOTSUP;
}

int go_leaks_find(struct go_program *process, const goroutine_vector *goroutines,
                  u32_vector *leaked, struct error *error)
{
    struct leak_search search = {process, .first = goroutines};
    leak_graph_init(&search.graph);
    int result = run_search(&search, error);
    if (!remote_memory_is_alive(&process->memory))
        result = -ESRCH;
    else if (result == -ENOTSUP)
        error_describe(error, "the heap of process %d has an unknown layout, or is over %d GB",
                       process->pid, GO_LARGEST_HEAP_GB);
    for (uint32_t i = 0; result == 0 && i < search.nodes.count; i++)
        if (!search.graph.nodes.items[search.nodes.items[i]].is_reachable)
            vector_push(leaked, i);
    vector_deinit(&search.latest);
    vector_deinit(&search.nodes);
    go_spans_deinit(&search.spans);
    leak_graph_deinit(&search.graph);
    table_deinit(&search.records);
    table_deinit(&search.pages);
    table_deinit(&search.barrier_buffers);
    remote_batch_deinit(&search.batch);
    return result;
}
