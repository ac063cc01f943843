/* How much to find out about each address, and where to look. All zeroes is the default. */
#pragma once

#include <stdbool.h>

#include "base/vector.h"

enum naming_level {
    NAMING_FULL,  /* functions, files, lines and inlined frames */
    NAMING_NAMES, /* functions, from symbol tables: no DWARF is read */
    NAMING_NONE,  /* only "file+0x1a2b0", for `symbolize` to fill in later */
};

/*
 * Called often, on the naming thread. `activity` reads like "naming libc.so.6" or "downloading
 * debug data for libc.so.6". `total` is 0 when it is not known.
 */
typedef void naming_progress(void *context, const char *activity, uint64_t done, uint64_t total);

struct naming_options {
    enum naming_level level;
    text_vector debug_directories;
    text_vector
        vouched_files;   /* paths in a stored profile that the user says are the right files */
    bool keeps_plumbing; /* an interpreter's */
    bool use_debuginfod;
    int64_t debuginfod_time_limit; /* nanoseconds, for all downloads together; 0 for the default */
    naming_progress *progress;     /* may be NULL */
    void *progress_context;
    /* Once it is true, the files that are left get no names, for now. May be NULL. */
    bool (*should_stop)(void *context);
    void *stop_context;
    struct owners *owners; /* completes the labels of recordings; may be NULL */
};

static inline bool naming_should_stop(const struct naming_options *options)
{
    return options->should_stop && options->should_stop(options->stop_context);
}
