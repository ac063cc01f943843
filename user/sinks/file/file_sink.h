/* The sink of `record`: shows progress, and at the end writes the outputs and the summary. */
#pragma once

#include "cli/progress.h"
#include "cli/selection.h"
#include "sinks/file/outputs.h"
#include "sinks/file/partial_file.h"
#include "sinks/sink.h"

struct file_sink {
    struct sink sink;
    struct outputs outputs;
    struct selection selection;
    const char *stats_path;
    bool is_quiet;
    bool shares_profile; /* with a sink that comes after it */
    struct progress progress;

    struct session *session;
    const struct capture_options *capture;
    struct partial_file partial;
    uint64_t packed_samples; /* how many there were when their times were last packed */
    int status;              /* to exit with */
};

/* It writes one piece, so no sink beside it may ask for one before the end. */
struct sink *file_sink_start(struct file_sink *files, struct session *session,
                             const struct capture_options *capture);
