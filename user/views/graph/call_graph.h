/* The functions and calls that tell most of a profile's story, few enough to be drawn. */
#pragma once

#include "views/totals.h"

struct call_edge {
    uint32_t caller; /* indexes of nodes */
    uint32_t callee;
    struct weight weight;
    bool is_indirect; /* some of it passes through functions that were left out */
};

typedef VECTOR(struct call_edge) call_edge_vector;

struct call_graph {
    total_vector nodes;
    call_edge_vector edges; /* heaviest first */
};

/* `node_count` is 0 for the default. */
void call_graph_init(struct call_graph *graph, const struct totals *totals, size_t node_count);
void call_graph_deinit(struct call_graph *graph);
