/*
 * The worker that finds where to probe a file.
 *
 * A request is a probe_request, the debug directories, the plan's words, and the file. It may ask
 * for debug files as the worker that names does. The reply is a probe_reply, the uprobes, and then
 * the texts of the file's `needs`.
 */
#pragma once

#include "capture/kernel/uprobes.h"
#include "capture/probes/plan.h"
#include "sandbox/worker_kind.h"
#include "symbols/debug/debug_files.h"

enum {
    MOST_PROBES_IN_FILE = 1024
};

extern const struct worker_kind probe_search_kind;

/* Workers are forks, so a function is at the same address in them. */
struct probe_request {
    uint64_t (*find)(struct probe_search *search, const text_vector *words);
    uint32_t directory_count;
    uint32_t word_count;
};

struct probe_reply {
    int32_t result;
    uint32_t probe_count;
    uint64_t found;
};

/* The first letter of each of a file's needs. */
enum {
    NEEDS_LOADER = 'i',
    NEEDS_LIBRARY = 'l',
    NEEDS_DIRECTORIES = 'd',
};

/* Exits come before entries, so that no call is seen to begin whose end would be missed. */
uint64_t probe_search_run(struct binary *binary, struct debug_finder *finder,
                          const struct probe_request *request, const text_vector *words,
                          uprobe_vector *probes);
