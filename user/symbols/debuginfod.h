/*
 * Downloads by build ID from the servers in DEBUGINFOD_URLS, within one budget of time.
 * libdebuginfod and its many dependencies are loaded only when the first file is asked for.
 */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "symbols/naming_options.h"

#define DOWNLOAD_DEFAULT_TIME_LIMIT (60 * SECOND)

enum download_kind {
    DOWNLOAD_DEBUG_FILE,
    DOWNLOAD_EXECUTABLE,
};

struct downloader;

/* The options must outlive it. */
struct downloader *downloader_create(const struct naming_options *options);
void downloader_destroy(struct downloader *downloader);

/*
 * Returns a descriptor, and the file's place in the cache in `path`, for the caller to free.
 * Warns by itself of every failure but -ENOENT. `name` is for messages.
 */
int downloader_fetch(struct downloader *downloader, enum download_kind kind, const char *build_id,
                     const char *name, char **path);
