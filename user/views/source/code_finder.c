#include "views/source/code_finder.h"

#include <errno.h>

#include "base/text.h"
#include "symbols/stored_files.h"
#include "symbols/symbolizer.h"

enum {
    MOST_COMPONENTS = 32,
    MOST_OPEN_FILES = 64,
};

struct search {
    struct code_finder *finder;
    const u32_vector *locations;
    const char *build_id;
    enum code_detail detail;
    const u64_vector *offsets;
    struct machine_code *code;
    const char *problem; /* with the last file that was tried */
};

static void close_files(struct code_finder *finder)
{
    vector_for_each(file, &finder->files)
        target_file_release(*file);
    vector_deinit(&finder->files);
    interner_deinit(&finder->paths);
}

void code_finder_deinit(struct code_finder *finder)
{
    close_files(finder);
    symbolizer_destroy(TAKE(finder->symbolizer, NULL));
}

/* With its build ID, and valid until the next call; or NULL. */
static struct target_file *open_file(struct code_finder *finder, const char *path)
{
    if (!finder->symbolizer)
        finder->symbolizer = symbolizer_create(&(struct naming_options){0});
    if (finder->files.count == MOST_OPEN_FILES)
        close_files(finder);
    uint32_t id = interner_add_text(&finder->paths, path);
    if (id < finder->files.count)
        return finder->files.items[id];
    struct naming_link *link = symbolizer_link(finder->symbolizer);
    struct target_file *file = stored_file_open(link, path);
    if (file && stored_file_examine(link, file, "", &(struct profile_mapping){0}, 1,
                                    &(struct mapping_fit){0}) < 0)
        target_file_release(TAKE(file, NULL));
    vector_push(&finder->files, file);
    return file;
}

static bool is_allowed(const struct code_finder *finder, const char *path)
{
    if (finder->recorded_here)
        return true;
    AUTO_FREE char *real = realpath(path, NULL);
    vector_for_each(directory, finder->directories)
        if (real && starts_with(real, *directory))
            return true;
    return false;
}

/* Without a build ID, a file that was built again shows in the names at the sampled addresses. */
static bool has_same_functions(const struct search *search)
{
    const struct profile *profile = search->finder->profile;
    const struct machine_code *code = search->code;
    for (size_t i = 0; i < search->locations->count; i++) {
        const struct profile_location *location =
            profile_location(profile, search->locations->items[i]);
        const struct instruction *found = machine_code_find(code, code->addresses.items[i]);
        if (!found || !location->line_count)
            continue;
        const struct profile_line *line = &location->lines[location->line_count - 1];
        const char *name = profile_string(profile, profile_function(profile, line->function)->name);
        const struct code_frame *frame = &instruction_frames(code, found)[found->frame_count - 1];
        if (strcmp(name, frame->name) != 0 ||
            (line->line && frame->line && line->line != frame->line))
            return false;
    }
    return true;
}

static bool try_file(struct search *search, const char *path)
{
    struct code_finder *finder = search->finder;
    bool has_build_id = *search->build_id;
    struct target_file *file = open_file(finder, path);
    if (!file)
        return false;
    search->problem = "has no build ID in the profile to check it by";
    if (!has_build_id && !is_allowed(finder, path))
        return false;
    search->problem = "is now another build";
    if (has_build_id && strcmp(search->build_id, file->build_id) != 0)
        return false;
    if (stored_file_read_code(symbolizer_link(finder->symbolizer), file, search->detail,
                              search->offsets, search->code) < 0) {
        search->problem = "cannot be read";
        return false;
    }
    if (has_build_id || has_same_functions(search))
        return true;
    machine_code_deinit(search->code);
    return false;
}

static bool try_tails(struct search *search, const char *path)
{
    for (int tried = 0; tried < MOST_COMPONENTS && (path = strchr(path, '/')); tried++) {
        path++;
        vector_for_each(directory, search->finder->directories) {
            AUTO_FREE char *moved = must_format("%s%s", *directory, path);
            if (try_file(search, moved))
                return true;
        }
    }
    return false;
}

int code_finder_read(struct code_finder *finder, const u32_vector *locations,
                     enum code_detail detail, struct machine_code *code, struct error *error)
{
    const struct profile *profile = finder->profile;
    uint32_t mapping_id = profile_location(profile, locations->items[0])->mapping;
    struct profile_mapping mapping = {0};
    if (mapping_id != PROFILE_NO_MAPPING)
        mapping = *profile_mapping(profile, mapping_id);
    const char *path = profile_string(profile, mapping.file);
    if (*path != '/')
        return error_set(error, -ENOENT, "the profile names no file for it");
    AUTO_VECTOR u64_vector offsets = {0};
    vector_for_each(id, locations)
        vector_push(&offsets, profile_file_offset(profile, profile_location(profile, *id)));
    struct search search = {finder,
                            locations,
                            profile_string(profile, mapping.build_id),
                            detail,
                            &offsets,
                            code,
                            "is not on this machine"};
    if (try_file(&search, path) || try_tails(&search, path))
        return 0;
    return error_set(error, -ENOENT,
                     "%s %s; give the directory of the profiled binary with --source-path", path,
                     search.problem);
}
