#include "capture/probes/command_files.h"

#include <libgen.h>

#include "base/text.h"

enum {
    MOST_FILES = 512
};

#ifdef MACHINE_X86_64
#define TRIPLET "x86_64-linux-gnu"
#else
#define TRIPLET "aarch64-linux-gnu"
#endif
#define USUAL_DIRECTORIES \
    "/usr/local/lib:/lib/" TRIPLET ":/usr/lib/" TRIPLET ":/usr/lib64:/usr/lib:/lib"

struct guess {
    struct probed_files *files;
    probed_file_vector *listed;
    char *loader_directory; /* which is also where the system keeps its libraries; or NULL */
};

static struct probed_file *add_path(struct guess *guess, const char *path)
{
    struct probed_file *file = probed_files_find_path(guess->files, path);
    vector_for_each(known, guess->listed)
        if (*known == file)
            return file;
    if (file)
        vector_push(guess->listed, file);
    return file;
}

static char *directory_of(const struct probed_file *file)
{
    AUTO_FREE char *path = must_strdup(file->path);
    return must_strdup(dirname(path));
}

static void add_library(struct guess *guess, const struct probed_file *user,
                        const char *own_directories, const char *name)
{
    if (strchr(name, '/')) {
        add_path(guess, name);
        return;
    }
    AUTO_FREE char *origin = directory_of(user);
    AUTO_FREE char *directories =
        must_format("%s:%s:%s:" USUAL_DIRECTORIES, getenv("LD_LIBRARY_PATH") ?: "", own_directories,
                    guess->loader_directory ?: "");
    for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
        size_t skipped = starts_with(directory, "$ORIGIN") ? 7 : 0;
        AUTO_FREE char *path =
            must_format("%s%s/%s", skipped ? origin : "", directory + skipped, name);
        if (*directory && add_path(guess, path))
            return;
    }
}

/* The next need of one kind, or NULL. */
static const char *next_need(struct cursor *needs, char kind)
{
    while (cursor_remaining(needs)) {
        const char *need = cursor_string(needs);
        if (need[0] == kind)
            return need + 1;
    }
    return NULL;
}

static struct cursor needs_of(const struct probed_file *file)
{
    return cursor_at((struct span){file->needs.items, file->needs.count}, 0);
}

static const char *first_need(const struct probed_file *file, char kind)
{
    struct cursor needs = needs_of(file);
    return next_need(&needs, kind);
}

void command_files_list(struct probed_files *files, const char *program, probed_file_vector *listed)
{
    struct guess guess = {files, listed, NULL};
    const struct probed_file *first = add_path(&guess, program);
    const char *loader_path = first ? first_need(first, NEEDS_LOADER) : NULL;
    const struct probed_file *loader = loader_path ? add_path(&guess, loader_path) : NULL;
    if (!loader)
        return;
    guess.loader_directory = directory_of(loader);
    AUTO_FREE char *preloaded = must_strdup(getenv("LD_PRELOAD") ?: "");
    for (char *rest = preloaded, *name; (name = strsep(&rest, ": "));)
        if (*name)
            add_library(&guess, first, "", name);
    for (size_t i = 0; i < listed->count && i < MOST_FILES; i++) {
        const struct probed_file *file = listed->items[i];
        struct cursor needs = needs_of(file);
        for (const char *name; (name = next_need(&needs, NEEDS_LIBRARY));)
            add_library(&guess, file, first_need(file, NEEDS_DIRECTORIES) ?: "", name);
    }
    free(guess.loader_directory);
}

void command_files_list_paths(const char *program, text_vector *paths)
{
    static const struct probe_plans plans = {.count = 1};
    CLEANUP(probed_files_deinit) struct probed_files files;
    AUTO_VECTOR probed_file_vector listed = {0};
    probed_files_init(&files, &plans, NULL);
    command_files_list(&files, program, &listed);
    vector_for_each(file, &listed)
        vector_push(paths, must_strdup((*file)->path));
}
