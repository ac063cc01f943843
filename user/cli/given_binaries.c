#include "cli/given_binaries.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "profile/copy.h"

static int append_binary(void *field, const char *argument, struct error *error)
{
    struct stat status;
    if (stat(argument, &status) < 0)
        return error_set(error, -errno, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, -EINVAL, "expected the program or library that was profiled");
    return option_append_text(field, argument, error);
}

struct option_group given_binaries_option_group(text_vector *binaries)
{
    static const struct option_spec specs[] = {
        {"binary", 0, "FILE", "name addresses from this program or library; may be repeated",
         append_binary, 0},
        {0},
    };
    return (struct option_group){NULL, specs, binaries};
}

static const char *mapped_path(const struct profile *profile, uint32_t mapping)
{
    return profile_string(profile, profile_mapping(profile, mapping)->file);
}

static bool is_library(const char *name)
{
    return fnmatch("*.so?(.*)", name, FNM_EXTMATCH) == 0;
}

/* The base name of the mapped file that a given one stands for, or NULL. */
static const char *stands_for(const struct profile *profile, const char *given,
                              const char *real_path)
{
    const char *program = NULL;
    bool has_several = false;
    for (uint32_t id = 0; id < interner_count(&profile->mappings); id++) {
        const char *name = basename(mapped_path(profile, id));
        if (strcmp(name, basename(given)) == 0 || strcmp(name, basename(real_path)) == 0)
            return name;
        if (!*name || *name == '[' || is_library(name))
            continue;
        has_several |= program && strcmp(program, name) != 0;
        program = program ?: name;
    }
    /* Some forms allow no check of the file, so a guess could give wrong names. */
    return has_several || is_library(basename(given)) ? NULL : program;
}

static void point_at(const struct profile *from, const char *name, const char *real_path,
                     struct profile *to)
{
    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, to, from);
    copy_header(&copier);
    interner_deinit(&to->mappings); /* the main one is added again, and stays the first */
    for (uint32_t id = 0; id < interner_count(&from->mappings); id++) {
        struct profile_mapping mapping = *profile_mapping(from, id);
        const char *path = mapped_path(from, id);
        mapping.file = profile_add_string(to, strcmp(basename(path), name) == 0 ? real_path : path);
        mapping.build_id = copy_string(&copier, mapping.build_id);
        copier.mappings[id] = 1 + profile_add_mapping(to, &mapping);
    }
    for (uint32_t id = 0; id < profile_sample_count(from); id++)
        profile_add_sample(to, copy_sample(&copier, id), profile_values(from, id));
}

static bool substitute(struct profile *profile, const char *given, const char *real_path)
{
    const char *name = stands_for(profile, given, real_path);
    if (!name) {
        log_warning("--binary %s is not used: give it the name of the file that it stands for in "
                    "the profile ('--by binary' lists them)",
                    given);
        return false;
    }
    CLEANUP(profile_deinit) struct profile original = *profile;
    profile_init(profile);
    point_at(&original, name, real_path, profile);
    return true;
}

static bool named_nothing(const struct profile *profile, const filled_files *files,
                          const char *path)
{
    vector_for_each(file, files)
        if (strcmp(profile_string(profile, file->path), path) == 0)
            return file->unnamed_count && !file->gained_count;
    return true;
}

void given_binaries_fill_names(const text_vector *binaries, struct profile *profile,
                               struct naming_options options, struct profile *named,
                               filled_files *files)
{
    vector_for_each(binary, binaries) {
        AUTO_FREE char *real_path = realpath(*binary, NULL);
        if (real_path && substitute(profile, *binary, real_path))
            vector_push(&options.vouched_files, TAKE(real_path, NULL));
    }
    profile_fill_names(profile, &options, named, files);
    vector_for_each(path, &options.vouched_files) {
        if (named_nothing(profile, files, *path))
            log_warning("--binary %s named nothing; it must be the build that was profiled, with "
                        "its symbols",
                        *path);
        free((char *)*path);
    }
    vector_deinit(&options.vouched_files);
}

void given_binaries_name(const text_vector *binaries, struct profile *profile)
{
    CLEANUP(profile_deinit) struct profile unnamed = *profile;
    profile_init(profile);
    AUTO_VECTOR filled_files files = {0};
    given_binaries_fill_names(binaries, &unnamed, (struct naming_options){0}, profile, &files);
}
