#include "views/graph/call_graph.h"

#include <sys/param.h>

#include "base/table.h"

enum {
    DEFAULT_NODES = 50,
    EDGES_PER_NODE = 2,
    /* One in so many of the whole. */
    LIGHTEST_NODE = 200,
    LIGHTEST_EDGE = 200,
    /* What a function that only passes a call on is worth, as one in so many of its total. */
    PASSING_ON = 50,
};

struct ranked_node {
    struct total total;
    int64_t heaviest_in;
    int64_t heaviest_out;
    double interest;
};

static int compare_edges(const void *first, const void *second)
{
    const struct call_edge *left = first;
    const struct call_edge *right = second;
    return COMPARE(weight_size(right->weight), weight_size(left->weight))
               ?: COMPARE(left->caller, right->caller)
               ?: COMPARE(left->callee, right->callee);
}

/* Like a function, an edge counts a stack once however it recurses. */
static void count_edges(struct call_graph *graph, const struct totals *totals)
{
    AUTO_FREE uint32_t *numbers =
        must_calloc(frames_function_count(&totals->frames), sizeof(*numbers));
    for (size_t i = 0; i < graph->nodes.count; i++)
        numbers[graph->nodes.items[i].function] = i + 1;
    CLEANUP(table_deinit) struct table edge_numbers = {0};
    AUTO_VECTOR u32_vector counted = {0};
    AUTO_VECTOR shown_stack stack = {0};
    vector_reserve(&counted, graph->nodes.count);
    vector_reserve(&graph->edges, graph->nodes.count);
    graph->edges.count = 0;
    for (uint32_t id = UINT32_MAX; totals_next_stack(totals, &id, &stack);) {
        size_t below = SIZE_MAX; /* the last frame that has a node */
        for (size_t at = 0; at < stack.count; at++) {
            uint32_t caller = numbers[stack.items[at].function];
            size_t callee_at = caller ? TAKE(below, at) : SIZE_MAX;
            uint32_t callee = callee_at == SIZE_MAX ? 0 : numbers[stack.items[callee_at].function];
            if (!callee || callee == caller)
                continue;
            struct table_entry *number =
                table_insert(&edge_numbers, (uint64_t)caller << 32 | callee);
            if (!number->value) {
                vector_push(&graph->edges,
                            (struct call_edge){.caller = caller - 1, .callee = callee - 1});
                vector_push(&counted, UINT32_MAX);
                number->value = graph->edges.count;
            }
            struct call_edge *edge = &graph->edges.items[number->value - 1];
            edge->is_indirect |= at > callee_at + 1;
            if (TAKE(counted.items[number->value - 1], id) != id)
                weight_add(&edge->weight, totals->stack_weights[id]);
        }
    }
    vector_sort(&graph->edges, compare_edges);
}

static int compare_interest(const void *first, const void *second)
{
    const struct ranked_node *left = first;
    const struct ranked_node *right = second;
    return COMPARE(right->interest, left->interest)
               ?: COMPARE(left->total.function, right->total.function);
}

/* A function is worth its place for the work that it does, and where paths meet or part in it. */
static void keep_most_telling(struct call_graph *graph, size_t count)
{
    AUTO_VECTOR VECTOR(struct ranked_node) ranked = {0};
    vector_for_each(node, &graph->nodes)
        vector_push(&ranked, (struct ranked_node){.total = *node});
    for (size_t i = graph->edges.count; ranked.count && i-- > 0;) {
        const struct call_edge *edge = &graph->edges.items[i];
        ranked.items[edge->caller].heaviest_out = weight_size(edge->weight);
        ranked.items[edge->callee].heaviest_in = weight_size(edge->weight);
    }
    vector_for_each(node, &ranked) {
        double total = (double)weight_size(node->total.total);
        node->interest = (double)weight_size(node->total.own) + total / PASSING_ON +
                         (total - (double)node->heaviest_in) + (total - (double)node->heaviest_out);
    }
    vector_sort(&ranked, compare_interest);
    graph->nodes.count = 0;
    for (size_t i = 0; i < MIN(ranked.count, count); i++)
        vector_push(&graph->nodes, ranked.items[i].total);
}

/* Each node keeps its heaviest caller, so that none floats free. */
static void drop_light_edges(struct call_graph *graph, int64_t lightest)
{
    AUTO_FREE bool *is_called = must_calloc(graph->nodes.count, sizeof(*is_called));
    size_t kept = 0;
    vector_for_each(edge, &graph->edges)
        if (!TAKE(is_called[edge->callee], true) ||
            (kept < EDGES_PER_NODE * graph->nodes.count && weight_size(edge->weight) >= lightest))
            graph->edges.items[kept++] = *edge;
    graph->edges.count = kept;
}

void call_graph_init(struct call_graph *graph, const struct totals *totals, size_t node_count)
{
    *graph = (struct call_graph){0};
    int64_t whole = weight_size(totals->sum);
    vector_for_each(function, &totals->functions)
        if (node_count || weight_size(function->total) >= whole / LIGHTEST_NODE)
            vector_push(&graph->nodes, *function);
    count_edges(graph, totals);
    if (graph->nodes.count > (node_count ?: DEFAULT_NODES)) {
        keep_most_telling(graph, node_count ?: DEFAULT_NODES);
        count_edges(graph, totals);
    }
    drop_light_edges(graph, whole / LIGHTEST_EDGE);
}

void call_graph_deinit(struct call_graph *graph)
{
    vector_deinit(&graph->nodes);
    vector_deinit(&graph->edges);
}
