#include "cli/naming.h"

#include <errno.h>
#include <sys/stat.h>

static int set_level(void *field, const char *argument, struct error *error)
{
    static const char *const names[] = {
        [NAMING_FULL] = "full", [NAMING_NAMES] = "names", [NAMING_NONE] = "none"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (strcmp(argument, names[i]) == 0) {
            *(enum naming_level *)field = i;
            return 0;
        }
    return error_set(error, -EINVAL, "expected none, names or full");
}

static int append_directory(void *field, const char *argument, struct error *error)
{
    struct stat status;
    if (stat(argument, &status) < 0)
        return error_set(error, -errno, "%s", strerror(errno));
    if (!S_ISDIR(status.st_mode))
        return error_set(error, -ENOTDIR, "expected the directory that holds the debug files");
    return option_append_text(field, argument, error);
}

static const struct option_spec specs[] = {
    {"symbols", 0, "LEVEL",
     "full (the default: lines and inlined frames too), names (functions only), or none (leave it "
     "to 'bpfprof symbolize')",
     set_level, offsetof(struct naming_options, level)},
    {"plumbing", 0, NULL, "keep an interpreter's loop and call helpers among its own frames",
     option_set_flag, offsetof(struct naming_options, keeps_plumbing)},
    {"debug-dir", 0, "DIR", "look for debug files here too; may be repeated", append_directory,
     offsetof(struct naming_options, debug_directories)},
    {"debuginfod", 0, NULL, "download debug files from the servers in DEBUGINFOD_URLS",
     option_set_flag, offsetof(struct naming_options, use_debuginfod)},
    {"debuginfod-timeout", 0, "DURATION", "the time for all downloads together (default 60s)",
     option_set_duration, offsetof(struct naming_options, debuginfod_time_limit)},
    {0},
};

struct option_group naming_option_group(struct naming_options *options)
{
    return (struct option_group){"Names", specs, options};
}

void naming_options_deinit(struct naming_options *options)
{
    vector_deinit(&options->debug_directories);
}
