#include "runtimes/go/leaks/graph.h"

enum {
    MOST_OBJECTS = 700 << 10,
    MOST_EDGES = 1400 << 10,
};

void leak_graph_init(struct leak_graph *graph)
{
    *graph = (struct leak_graph){.pages = must_calloc(LEAK_FILTER_BITS / 64, sizeof(uint64_t))};
    vector_push(&graph->nodes, {.is_reachable = true});
}

void leak_graph_deinit(struct leak_graph *graph)
{
    vector_deinit(&graph->nodes);
    vector_deinit(&graph->edges);
    table_deinit(&graph->known_edges);
    table_deinit(&graph->objects);
    free(graph->pages);
}

uint32_t leak_graph_add_goroutine(struct leak_graph *graph)
{
    vector_push(&graph->nodes, {0});
    graph->suspect_count++;
    return graph->nodes.count - 1;
}

uint32_t leak_graph_find_object(const struct leak_graph *graph, struct go_range object)
{
    const struct table_entry *entry = table_find(&graph->objects, object.start);
    return entry ? entry->value : LEAK_ROOT;
}

uint32_t leak_graph_add_object(struct leak_graph *graph, struct go_range object)
{
    uint32_t node = leak_graph_find_object(graph, object);
    if (node != LEAK_ROOT || !object.start || graph->objects.count >= MOST_OBJECTS)
        return node;
    for (uint64_t page = object.start >> GO_PAGE_SHIFT; page <= (object.end - 1) >> GO_PAGE_SHIFT;
         page++)
        graph->pages[page % LEAK_FILTER_BITS / 64] |= 1ULL << page % 64;
    vector_push(&graph->nodes, {.found_in = graph->pass, .is_object = true});
    return table_insert(&graph->objects, object.start)->value = graph->nodes.count - 1;
}

void leak_graph_reach(struct leak_graph *graph, uint32_t node)
{
    AUTO_VECTOR u32_vector pending = {0};
    for (;; node = pending.items[--pending.count]) {
        struct leak_node *reached = &graph->nodes.items[node];
        if (!TAKE(reached->is_reachable, true)) {
            graph->suspect_count -= !reached->is_object;
            for (uint32_t edge = reached->last_edge; edge;
                 edge = graph->edges.items[edge - 1].earlier)
                vector_push(&pending, graph->edges.items[edge - 1].to);
        }
        if (!pending.count)
            return;
    }
}

/* Whether every holder of the node has had its chance to be found, in a pass that has ended. */
static bool has_searched(const struct leak_graph *graph, uint32_t node)
{
    return graph->nodes.items[node].is_object &&
           (graph->is_closed || graph->nodes.items[node].found_in + 1 < graph->pass);
}

void leak_graph_add_edge(struct leak_graph *graph, uint32_t from, uint32_t to)
{
    uint64_t key = (uint64_t)from << 32 | to;
    if (from == to || graph->nodes.items[to].is_reachable || table_find(&graph->known_edges, key))
        return;
    /* Only a goroutine that could reach the object can have stored a new pointer to it. */
    if (graph->nodes.items[from].is_reachable || has_searched(graph, to) ||
        graph->edges.count >= MOST_EDGES) {
        leak_graph_reach(graph, to);
        return;
    }
    table_insert(&graph->known_edges, key);
    vector_push(&graph->edges, {to, graph->nodes.items[from].last_edge});
    graph->nodes.items[from].last_edge = graph->edges.count;
}

static bool is_unsearched(const struct leak_graph *graph, const struct leak_node *node)
{
    return node->is_object && !node->is_reachable && node->found_in == graph->pass;
}

bool leak_graph_is_open(const struct leak_graph *graph)
{
    vector_for_each(node, &graph->nodes)
        if (is_unsearched(graph, node))
            return true;
    return false;
}

void leak_graph_close(struct leak_graph *graph)
{
    vector_for_each(node, &graph->nodes)
        if (is_unsearched(graph, node))
            leak_graph_reach(graph, node - graph->nodes.items);
    graph->is_closed = true;
}
