/* One search for leaks, as its parts share it. */
#pragma once

#include "runtimes/go/leaks/graph.h"
#include "runtimes/go/outside/goroutines.h"

struct leak_search {
    struct go_program *process;
    const goroutine_vector *first; /* as they were at the start */
    goroutine_vector latest;
    u32_vector nodes; /* for each of the first; the root if it is no suspect */
    struct go_spans spans;
    struct leak_graph graph;
    /*
     * The runtime's records of a goroutine, by address, to its node. The runtime can reach all of
     * them, but what they point to is within reach only if the goroutine is.
     */
    struct table records;
    struct table pages; /* by address, to a hash of its contents, or to a mark that they change */
    struct table barrier_buffers; /* an object, to the one in it or to 0 */
    struct remote_batch batch;
};

/* Adds a node for each goroutine that could have leaked, and one for each thing that it waits on.
 */
void leak_search_add_suspects(struct leak_search *search);

/* These go through memory for pointers to the graph's objects. They fail if some cannot be read. */
bool leak_search_scan_variables(struct leak_search *search);
bool leak_search_scan_finalizers(struct leak_search *search);
void leak_search_scan_stacks(struct leak_search *search, bool only_changed);
bool leak_search_scan_heap(struct leak_search *search, bool only_changed);

static inline uint32_t leak_search_node_of(const struct leak_search *search, size_t goroutine)
{
    return goroutine < search->nodes.count ? search->nodes.items[goroutine] : LEAK_ROOT;
}
