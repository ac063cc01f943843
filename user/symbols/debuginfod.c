#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

/* The library's interface, declared here so that building needs nothing of it. */
typedef int progress_function(void *client, long done, long total);
typedef int find_function(void *client, const char *build_id, int size, char **path);

struct client_library {
    void *(*begin)(void);
    void (*end)(void *client);
    void (*set_progress)(void *client, progress_function *progress);
    void (*set_user_data)(void *client, void *data);
    find_function *find[2]; /* by download_kind */
};

struct downloader {
    struct client_library library;
    void *client;
    bool has_given_up;
    bool has_warned;
    int64_t time_limit;
    int64_t time_left;
    int64_t deadline;
    const char *activity;
    bool was_cancelled;
    const struct naming_options *options;
};

struct downloader *downloader_create(const struct naming_options *options)
{
    struct downloader *downloader = must_calloc(1, sizeof(*downloader));
    downloader->time_limit = options->debuginfod_time_limit ?: DOWNLOAD_DEFAULT_TIME_LIMIT;
    downloader->time_left = downloader->time_limit;
    downloader->options = options;
    return downloader;
}

void downloader_destroy(struct downloader *downloader)
{
    if (downloader && downloader->client)
        downloader->library.end(downloader->client);
    free(downloader);
}

#ifdef BPFPROF_STATIC

static int connect_client(struct downloader *downloader, struct error *error)
{
    (void)downloader;
    return error_set(error, -ENOSYS,
                     "the static build has no debuginfod; run 'bpfprof symbolize --debuginfod' "
                     "on the profile with the ordinary build");
}

#else

#define LIBRARY_NAME "libdebuginfod.so.1"

/* The library calls this at least once a second. Anything but 0 cancels the download. */
static int watch_download(void *client, long done, long total)
{
    void *library = dlopen(LIBRARY_NAME, RTLD_NOW | RTLD_NOLOAD);
    void *(*get_user_data)(void *) = dlsym(library, "debuginfod_get_user_data");
    struct downloader *downloader = get_user_data(client);
    dlclose(library);
    const struct naming_options *options = downloader->options;
    if (options->progress)
        options->progress(options->progress_context, downloader->activity, done > 0 ? done : 0,
                          total > 0 ? total : 0);
    downloader->was_cancelled |=
        clock_read(CLOCK_MONOTONIC) > downloader->deadline || naming_should_stop(options);
    return downloader->was_cancelled;
}

static int connect_client(struct downloader *downloader, struct error *error)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[0])
        return error_set(error, -EINVAL,
                         "--debuginfod has no server to ask; set DEBUGINFOD_URLS (sudo drops it: "
                         "use 'sudo DEBUGINFOD_URLS=URL bpfprof ...')");
    void *handle = dlopen(LIBRARY_NAME, RTLD_NOW);
    if (!handle)
        return error_set(error, -ENOSYS, "--debuginfod needs %s; install libdebuginfod1",
                         LIBRARY_NAME);
    struct client_library library = {
        dlsym(handle, "debuginfod_begin"),
        dlsym(handle, "debuginfod_end"),
        dlsym(handle, "debuginfod_set_progressfn"),
        dlsym(handle, "debuginfod_set_user_data"),
        {dlsym(handle, "debuginfod_find_debuginfo"), dlsym(handle, "debuginfod_find_executable")},
    };
    if (!library.set_user_data || !(downloader->client = library.begin()))
        return error_set(error, -ENOSYS, "%s is too old, or cannot start", LIBRARY_NAME);
    library.set_user_data(downloader->client, downloader);
    library.set_progress(downloader->client, watch_download);
    downloader->library = library;
    return 0;
}

#endif

static void explain_failure(struct downloader *downloader, const char *name, int code)
{
    if (downloader->time_left <= 0) {
        log_warning("debuginfod used up its %g s while fetching for %s; raise "
                    "--debuginfod-timeout, or run 'bpfprof symbolize --debuginfod' later",
                    (double)downloader->time_limit / SECOND, name);
        downloader->has_given_up = true;
    } else if (code != -ENOENT && !downloader->was_cancelled && !downloader->has_warned) {
        log_warning("debuginfod gave nothing for %s: %s; check DEBUGINFOD_URLS", name,
                    strerror(-code));
        downloader->has_warned = true;
    }
}

/* The library takes a cancelled download for a missing file, and marks that with an empty one. */
static void remove_mark_of_missing_file(enum download_kind kind, const char *build_id)
{
    static const struct {
        const char *variable;
        const char *folder;
    } caches[] = {
        {"DEBUGINFOD_CACHE_PATH", "."},
        {"HOME", ".debuginfod_client_cache"},
        {"XDG_CACHE_HOME", "debuginfod_client"},
        {"HOME", ".cache/debuginfod_client"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(caches); i++) {
        AUTO_FREE char *mark =
            must_format("%s/%s/%s/%s", getenv(caches[i].variable) ?: "", caches[i].folder, build_id,
                        kind == DOWNLOAD_EXECUTABLE ? "executable" : "debuginfo");
        struct stat status;
        if (lstat(mark, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
            unlink(mark);
    }
}

int downloader_fetch(struct downloader *downloader, enum download_kind kind, const char *build_id,
                     const char *name, char **path)
{
    struct error error;
    if (downloader->has_given_up)
        return -ENOENT;
    if (!downloader->client && connect_client(downloader, &error) < 0) {
        log_warning("%s", error.message);
        downloader->has_given_up = true;
        return -ENOENT;
    }
    AUTO_FREE char *activity =
        text_make_printable(must_format("downloading debug data for %s", name));
    downloader->activity = activity;
    downloader->was_cancelled = false;
    downloader->deadline = clock_read(CLOCK_MONOTONIC) + downloader->time_left;
    int result = downloader->library.find[kind](downloader->client, build_id, 0, path);
    downloader->time_left = downloader->deadline - clock_read(CLOCK_MONOTONIC);
    downloader->activity = NULL;
    if (result < 0 && downloader->was_cancelled)
        remove_mark_of_missing_file(kind, build_id);
    if (result < 0)
        explain_failure(downloader, name, result);
    return result;
}
