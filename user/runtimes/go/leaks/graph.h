/*
 * What keeps what within reach. A node is a suspected goroutine, or an object that leads to one. An
 * edge from a goroutine is a pointer on its stack, and an edge to one is from what it waits on.
 */
#pragma once

#include "runtimes/go/leaks/spans.h"

/* The node of all that is known to be within reach. */
#define LEAK_ROOT 0

struct leak_node {
    uint32_t last_edge; /* in `edges`, plus 1 */
    uint16_t found_in;  /* the pass */
    bool is_object;
    bool is_reachable;
};

struct leak_edge {
    uint32_t to;
    uint32_t earlier; /* of the same node, plus 1 */
};

struct leak_graph {
    VECTOR(struct leak_node) nodes;
    VECTOR(struct leak_edge) edges;
    struct table known_edges;
    struct table objects; /* by address, to nodes */
    uint64_t *pages;      /* a filter, with a bit for each page that holds an object */
    uint16_t pass;        /* how many over the whole heap have begun */
    bool is_closed;       /* every holder should be known by now */
    size_t suspect_count; /* goroutines that are not reachable */
};

enum {
    LEAK_FILTER_BITS = 1 << 22
};

void leak_graph_init(struct leak_graph *graph);
void leak_graph_deinit(struct leak_graph *graph);

uint32_t leak_graph_add_goroutine(struct leak_graph *graph);
/* Finds or adds it. Gives the root for an empty one, and when the graph is full. */
uint32_t leak_graph_add_object(struct leak_graph *graph, struct go_range object);
/* The root if the object has no node. */
uint32_t leak_graph_find_object(const struct leak_graph *graph, struct go_range object);

void leak_graph_add_edge(struct leak_graph *graph, uint32_t from, uint32_t to);
void leak_graph_reach(struct leak_graph *graph, uint32_t node);

/* Between passes: whether some object that is not reachable is still to be searched for. */
bool leak_graph_is_open(const struct leak_graph *graph);
/* Takes those objects for reachable. */
void leak_graph_close(struct leak_graph *graph);

static inline bool leak_graph_may_hold(const struct leak_graph *graph, uint64_t address)
{
    uint64_t bit = (address >> GO_PAGE_SHIFT) % LEAK_FILTER_BITS;
    return graph->pages[bit / 64] >> bit % 64 & 1;
}
