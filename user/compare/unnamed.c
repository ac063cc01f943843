#include "compare/unnamed.h"

#include "base/text.h"
#include "profile/copy.h"

struct binary_builds {
    const char *build_id; /* the first that was seen */
    size_t first_profile;
    size_t last_profile;
    bool may_differ;
};

struct builds {
    struct interner names; /* base names, since builds are kept in different directories */
    VECTOR(struct binary_builds) binaries;
    char *old_program; /* these two are NULL unless it was renamed */
    char *new_program;
};

static void builds_deinit(struct builds *builds)
{
    interner_deinit(&builds->names);
    vector_deinit(&builds->binaries);
    free(builds->old_program);
    free(builds->new_program);
}

static const char *file_name(const struct profile *profile, uint32_t mapping)
{
    return basename(profile_string(profile, profile_mapping(profile, mapping)->file));
}

static bool maps_file(const struct profile *profile, const char *name)
{
    for (uint32_t id = 0; id < interner_count(&profile->mappings); id++)
        if (strcmp(file_name(profile, id), name) == 0)
            return true;
    return false;
}

bool program_was_renamed(const struct profile *old, const struct profile *new)
{
    if (!interner_count(&old->mappings) || !interner_count(&new->mappings))
        return false;
    const char *names[] = {file_name(old, 0), file_name(new, 0)};
    return !strchr("[", *names[0]) && !strchr("[", *names[1]) && !maps_file(new, names[0]) &&
           !maps_file(old, names[1]);
}

static uint32_t binary_of(struct builds *builds, const struct profile *profile, uint32_t mapping)
{
    const char *name = file_name(profile, mapping);
    bool is_old = builds->old_program && strcmp(name, builds->old_program) == 0;
    uint32_t id = interner_add_text(&builds->names, is_old ? builds->new_program : name);
    vector_resize(&builds->binaries, interner_count(&builds->names));
    return id;
}

static void add_builds(struct builds *builds, const struct profile *profile, size_t index)
{
    for (uint32_t mapping = 0; mapping < interner_count(&profile->mappings); mapping++) {
        uint32_t id = binary_of(builds, profile, mapping);
        struct binary_builds *binary = &builds->binaries.items[id];
        const char *build_id = profile_string(profile, profile_mapping(profile, mapping)->build_id);
        if (!binary->build_id)
            *binary = (struct binary_builds){build_id, .first_profile = index};
        binary->last_profile = index;
        binary->may_differ |= !*build_id || strcmp(build_id, binary->build_id) != 0;
    }
}

static bool is_unnamed(const struct profile *profile, const struct profile_location *location)
{
    if (location->mapping == PROFILE_NO_MAPPING || location->line_count > 1)
        return false;
    const char *file = file_name(profile, location->mapping);
    if (!location->line_count || !*file)
        return *file;
    const char *name =
        profile_string(profile, profile_function(profile, location->lines[0].function)->name);
    return starts_with(name, file) && starts_with(name + strlen(file), "+0x");
}

static bool must_merge(struct builds *builds, const struct profile *profile, uint32_t id)
{
    const struct profile_location *location = profile_location(profile, id);
    if (!is_unnamed(profile, location))
        return false;
    uint32_t binary_id = binary_of(builds, profile, location->mapping);
    const struct binary_builds *binary = &builds->binaries.items[binary_id];
    return (binary->may_differ && binary->first_profile != binary->last_profile) ||
           (builds->new_program &&
            strcmp(interner_data(&builds->names, binary_id), builds->new_program) == 0);
}

static uint32_t add_whole(struct builds *builds, struct profile_copier *copier, uint32_t mapping)
{
    struct profile *profile = copier->to;
    const char *binary = interner_data(&builds->names, binary_of(builds, copier->from, mapping));
    AUTO_FREE char *name = must_format("%s" UNNAMED_SUFFIX, binary);
    struct profile_function function = {.name = profile_add_string(profile, name)};
    struct profile_line line = {.function = profile_add_function(profile, &function)};
    size_t known = interner_count(&profile->locations);
    uint32_t location = profile_add_location(profile, copy_mapping(copier, mapping), 0, &line, 1);
    if (location < known)
        return location;
    AUTO_FREE char *text =
        must_format(UNNAMED_NOTE " in %s, whose offsets may mean other code in each build", binary);
    uint32_t note = profile_add_string(profile, text);
    vector_for_each(comment, &profile->comments)
        if (*comment == note)
            return location;
    vector_push(&profile->comments, note);
    return location;
}

static void merge_in(struct builds *builds, const struct profile *from, struct profile *to)
{
    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, to, from);
    copy_header(&copier);
    AUTO_VECTOR u32_vector locations = {0};
    AUTO_FREE bool *is_merged = must_calloc(interner_count(&from->locations), sizeof(*is_merged));
    for (uint32_t id = 0; id < interner_count(&from->locations); id++)
        if ((is_merged[id] = must_merge(builds, from, id)))
            copier.locations[id] =
                1 + add_whole(builds, &copier, profile_location(from, id)->mapping);
    for (uint32_t id = 0; id < profile_sample_count(from); id++) {
        struct profile_sample sample = *profile_sample(from, id);
        struct profile_stack stack = profile_stack(from, sample.stack);
        locations.count = 0;
        for (size_t i = 0; i < stack.count; i++) {
            uint32_t location = copy_location(&copier, stack.locations[i]);
            /* Calls within the unnamed code would look like recursion. */
            if (!i || !is_merged[stack.locations[i]] ||
                location != locations.items[locations.count - 1])
                vector_push(&locations, location);
        }
        sample.stack = profile_add_stack(to, locations.items, locations.count);
        sample.labels = copy_labels(&copier, sample.labels);
        profile_add_sample(to, sample, profile_values(from, id));
    }
}

void unnamed_merge_across_builds(struct profile *const *profiles, size_t count)
{
    CLEANUP(builds_deinit) struct builds builds = {0};
    if (program_was_renamed(profiles[0], profiles[count - 1])) {
        builds.old_program = must_strdup(file_name(profiles[0], 0));
        builds.new_program = must_strdup(file_name(profiles[count - 1], 0));
    }
    for (size_t i = 0; i < count; i++)
        add_builds(&builds, profiles[i], i);
    for (size_t i = 0; i < count; i++) {
        bool has_any = false;
        for (uint32_t id = 0; id < interner_count(&profiles[i]->locations) && !has_any; id++)
            has_any = must_merge(&builds, profiles[i], id);
        if (!has_any)
            continue;
        CLEANUP(profile_deinit) struct profile original = *profiles[i];
        profile_init(profiles[i]);
        merge_in(&builds, &original, profiles[i]);
    }
}
