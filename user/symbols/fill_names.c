#include "symbols/fill_names.h"

#include <ctype.h>

#include "base/log.h"
#include "base/table.h"
#include "base/text.h"
#include "profile/copy.h"
#include "symbols/locations.h"
#include "symbols/stored_files.h"
#include "symbols/symbolizer.h"

#define KERNEL_PREFIX "[kernel.kallsyms]"

/* The mappings, of one process or many, that have the same path and build ID. */
struct file_in_profile {
    u32_vector mappings;
    u32_vector locations;
};

struct mapping_state {
    const struct profile_mapping *original;
    uint32_t file;
    uint32_t replacement;
    struct mapping_fit fit;
};

/* The profile gets new mappings, locations and stacks, and then what is used is copied out. */
struct filling {
    const text_vector *vouched_files;
    struct profile *profile;
    struct symbolizer *symbolizer;
    VECTOR(struct file_in_profile) files;
    struct frame_location *frame_locations; /* by original location */
    struct interner original_mappings;
    struct mapping_state *mappings;
    symbol_frames frames;
};

static void group_by_file(struct filling *filling)
{
    const struct profile *profile = filling->profile;
    CLEANUP(table_deinit) struct table known = {0};
    vector_reserve(&filling->files, 1);
    for (uint32_t id = 0; id < interner_count(&filling->original_mappings); id++) {
        const struct profile_mapping *mapping = interner_data(&filling->original_mappings, id);
        struct table_entry *entry =
            table_insert(&known, (uint64_t)mapping->file << 32 | mapping->build_id);
        if (!entry->value) {
            vector_push(&filling->files, {0});
            entry->value = filling->files.count;
        }
        filling->mappings[id] = (struct mapping_state){mapping, .file = entry->value - 1};
        vector_push(&filling->files.items[entry->value - 1].mappings, id);
    }
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        uint32_t mapping = profile_location(profile, id)->mapping;
        filling->frame_locations[id] = location_as_it_is(id, true);
        if (mapping != PROFILE_NO_MAPPING)
            vector_push(&filling->files.items[filling->mappings[mapping].file].locations, id);
    }
}

static bool has_lines(const struct profile_location *location)
{
    for (uint32_t i = 0; i < location->line_count; i++)
        if (location->lines[i].line)
            return true;
    return false;
}

static const char *outermost_name(const struct profile *profile,
                                  const struct profile_location *location)
{
    if (!location->line_count)
        return "";
    uint32_t function = location->lines[location->line_count - 1].function;
    return profile_string(profile, profile_function(profile, function)->name);
}

static bool has_name(const struct profile *profile, const struct profile_location *location)
{
    const char *name = outermost_name(profile, location);
    return name[0] && !strstr(name, "+0x") && !starts_with(name, "0x");
}

static bool lacks_something(const struct profile *profile, uint32_t id)
{
    const struct profile_location *location = profile_location(profile, id);
    return !has_lines(location) || !has_name(profile, location);
}

/* It becomes part of paths, and comes from a file that anyone may have written. */
static char *checked_build_id(const char *text)
{
    size_t length = strlen(text);
    if (length && (length < 4 || length > 2 * (size_t)BINARY_MAX_BUILD_ID ||
                   strspn(text, "0123456789abcdefABCDEF") != length))
        return NULL;
    char *id = must_strdup(text);
    for (char *at = id; *at; at++)
        *at = (char)tolower(*at);
    return id;
}

/* Without a build ID, a file counts only if nothing speaks against it. */
static bool is_plausible(const struct profile *profile, const struct mapping_state *first,
                         const struct target_file *found, bool is_vouched)
{
    const char *objection = NULL;
    if (!is_vouched && profile->time && timespec_nanoseconds(found->status.st_mtim) > profile->time)
        objection = "it is newer than the profile";
    else if (first->original->start && !first->fit.is_whole_segment)
        objection = "its code has another size";
    if (objection)
        log_warning("not using %s: the profile has no build ID for it, and %s", found->path,
                    objection);
    return !objection;
}

static int fit_mappings(struct filling *filling, const struct file_in_profile *file,
                        struct target_file *found, const char *anchor)
{
    AUTO_VECTOR VECTOR(struct profile_mapping) mappings = {0};
    vector_for_each(id, &file->mappings)
        vector_push(&mappings, *filling->mappings[*id].original);
    AUTO_FREE struct mapping_fit *fits = must_calloc(mappings.count, sizeof(*fits));
    int result = stored_file_examine(symbolizer_link(filling->symbolizer), found, anchor,
                                     mappings.items, mappings.count, fits);
    for (size_t i = 0; i < mappings.count; i++)
        filling->mappings[file->mappings.items[i]].fit = fits[i];
    return result;
}

static struct target_file *find_file(struct filling *filling, const struct file_in_profile *file)
{
    const struct mapping_state *first = &filling->mappings[file->mappings.items[0]];
    const char *path = profile_string(filling->profile, first->original->file);
    AUTO_FREE char *id =
        checked_build_id(profile_string(filling->profile, first->original->build_id));
    if (!id || (!id[0] && (path[0] == '[' || !path[0])) || starts_with(path, MAPPING_MODULE_PREFIX))
        return NULL;
    struct naming_link *link = symbolizer_link(filling->symbolizer);
    bool is_kernel = starts_with(path, KERNEL_PREFIX);
    bool is_vouched = false;
    vector_for_each(vouched, filling->vouched_files)
        is_vouched |= strcmp(*vouched, path) == 0;
    AUTO_TARGET_FILE struct target_file *found = is_vouched ? stored_file_open(link, path)
                                                 : is_kernel
                                                     ? stored_file_find_kernel(link, id, "vmlinux")
                                                     : stored_file_find(link, id, path);
    /* The rest of the kernel's name is the symbol at which its mapping starts. */
    const char *anchor = !is_kernel                    ? ""
                         : path[strlen(KERNEL_PREFIX)] ? path + strlen(KERNEL_PREFIX)
                                                       : "_stext";
    if (found && fit_mappings(filling, file, found, anchor) == 0 &&
        (id[0] ? strcmp(id, found->build_id) == 0
               : is_plausible(filling->profile, first, found, is_vouched)))
        return TAKE(found, NULL);
    vector_for_each(mapping, &file->mappings)
        filling->mappings[*mapping].fit.has_bias = false;
    return NULL;
}

static bool is_worth_asking(const struct filling *filling, uint32_t id, uint64_t *elf_address)
{
    const struct profile_location *location = profile_location(filling->profile, id);
    const struct mapping_state *state = &filling->mappings[location->mapping];
    *elf_address = location->address - state->fit.bias;
    return state->fit.has_bias && lacks_something(filling->profile, id);
}

static void replace_location(struct filling *filling, uint32_t id, const struct target_file *binary,
                             struct filled_file *summary)
{
    struct profile *profile = filling->profile;
    const struct profile_location *old = profile_location(profile, id);
    uint32_t mapping = filling->mappings[old->mapping].replacement;
    uint64_t elf_address;
    bool is_named = false;
    bool gains = false;
    if (is_worth_asking(filling, id, &elf_address)) {
        is_named = symbolizer_frames(filling->symbolizer, binary, elf_address, &filling->frames);
        bool has_new_lines = false;
        vector_for_each(frame, &filling->frames)
            has_new_lines |= frame->line != 0;
        gains = has_name(profile, old) ? is_named && (has_new_lines || filling->frames.count > 1 ||
                                                      filling->frames.items[0].file[0])
                                       : is_named || (has_new_lines && !has_lines(old));
        summary->gained_count += gains;
        /* A function with a bare offset still splits better than none. */
        gains |= !old->line_count;
    }
    filling->frame_locations[id] =
        gains ? location_of_frames(profile, mapping, old->address, &filling->frames, is_named)
              : location_as_it_is(profile_add_location(profile, mapping, old->address, old->lines,
                                                       old->line_count),
                                  true);
    summary->unnamed_count += !is_named && !has_name(profile, old);
}

static unsigned resolve_in_file(struct filling *filling, const struct file_in_profile *file,
                                struct target_file *binary)
{
    AUTO_VECTOR u64_vector addresses = {0};
    vector_for_each(id, &file->locations) {
        uint64_t address;
        if (is_worth_asking(filling, *id, &address))
            vector_push(&addresses, address);
    }
    return symbolizer_resolve(filling->symbolizer, binary, &addresses);
}

static struct filled_file fill_file(struct filling *filling, const struct file_in_profile *file)
{
    const struct profile_mapping *first = filling->mappings[file->mappings.items[0]].original;
    struct filled_file summary = {first->file, first->build_id,
                                  .location_count = file->locations.count};
    bool has_gaps = false;
    vector_for_each(id, &file->locations)
        has_gaps |= lacks_something(filling->profile, *id);
    AUTO_TARGET_FILE struct target_file *binary = has_gaps ? find_file(filling, file) : NULL;
    summary.was_found = binary;
    unsigned flags = summary.was_found ? resolve_in_file(filling, file, binary) : 0;
    vector_for_each(id, &file->mappings) {
        struct mapping_state *state = &filling->mappings[*id];
        struct profile_mapping mapping = *state->original;
        mapping.flags |= state->fit.has_bias ? flags : 0;
        state->replacement = profile_add_mapping(filling->profile, &mapping);
    }
    vector_for_each(id, &file->locations)
        replace_location(filling, *id, binary, &summary);
    return summary;
}

static void copy_out(struct filling *filling, struct profile *named)
{
    struct profile *profile = filling->profile;
    size_t stack_count = interner_count(&profile->stacks);
    AUTO_FREE uint32_t *stacks = must_calloc(stack_count, sizeof(*stacks));
    struct location_stack stack_in_progress = {0};
    for (uint32_t id = 0; id < stack_count; id++) {
        struct profile_stack stack = profile_stack(profile, id);
        for (size_t i = 0; i < stack.count; i++)
            location_stack_add(&stack_in_progress, profile,
                               filling->frame_locations[stack.locations[i]]);
        stacks[id] = location_stack_finish(&stack_in_progress, profile);
    }
    vector_deinit(&stack_in_progress.locations);

    struct profile_copier copier;
    copier_init(&copier, named, profile);
    copy_header(&copier);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        struct profile_sample sample = *profile_sample(profile, id);
        sample.stack = copy_stack(&copier, stacks[sample.stack]);
        sample.labels = copy_labels(&copier, sample.labels);
        profile_add_sample(named, sample, profile_values(profile, id));
    }
    copier_deinit(&copier);
}

void profile_fill_names(struct profile *profile, const struct naming_options *options,
                        struct profile *named, filled_files *files)
{
    struct filling filling = {
        .vouched_files = &options->vouched_files,
        .profile = profile,
        .symbolizer = symbolizer_create(options),
        .frame_locations =
            must_calloc(interner_count(&profile->locations), sizeof(struct frame_location)),
        .mappings = must_calloc(interner_count(&profile->mappings), sizeof(struct mapping_state)),
    };
    filling.original_mappings = TAKE(profile->mappings, (struct interner){0});
    group_by_file(&filling);
    vector_for_each(file, &filling.files) {
        vector_push(files, fill_file(&filling, file));
        vector_deinit(&file->mappings);
        vector_deinit(&file->locations);
    }
    symbolizer_destroy(filling.symbolizer);
    copy_out(&filling, named);
    vector_deinit(&filling.files);
    vector_deinit(&filling.frames);
    interner_deinit(&filling.original_mappings);
    free(filling.frame_locations);
    free(filling.mappings);
}
