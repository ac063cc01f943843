#include "views/source/provenance.h"

#include "symbols/stored_files.h"
#include "symbols/symbolizer.h"

enum {
    MOST_OPEN_BINARIES = 16,
    /* Several programs may share a file, and only some of them be here. */
    MENTIONS_TRIED = 4,
};

static uint64_t key_of(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static void note_mentions(struct provenance *provenance)
{
    const struct profile *profile = provenance->profile;
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct profile_location *location = profile_location(profile, id);
        if (location->mapping == PROFILE_NO_MAPPING)
            continue;
        for (uint32_t i = 0; i < location->line_count; i++) {
            uint32_t file = profile_function(profile, location->lines[i].function)->file;
            table_insert(&provenance->mentions, key_of(file, id % MENTIONS_TRIED))->value = id;
        }
    }
}

void provenance_init(struct provenance *provenance, const struct profile *profile)
{
    *provenance = (struct provenance){.profile = profile};
}

static void close_witnesses(struct provenance *provenance)
{
    table_for_each(entry, &provenance->witnesses)
        target_file_release(entry->pointer);
    table_deinit(&provenance->witnesses);
}

void provenance_deinit(struct provenance *provenance)
{
    close_witnesses(provenance);
    table_deinit(&provenance->mentions);
    symbolizer_destroy(TAKE(provenance->symbolizer, NULL));
}

/* NULL if the binary is not here. */
static struct target_file *find_witness(struct provenance *provenance,
                                        const struct profile_mapping *mapping)
{
    const struct table_entry *known = table_find(&provenance->witnesses, mapping->file);
    if (known)
        return known->pointer;
    if (provenance->witnesses.count >= MOST_OPEN_BINARIES)
        close_witnesses(provenance);
    const char *path = profile_string(provenance->profile, mapping->file);
    return table_insert(&provenance->witnesses, mapping->file)->pointer =
               *path == '/' ? stored_file_open(symbolizer_link(provenance->symbolizer), path)
                            : NULL;
}

static bool binary_agrees(struct provenance *provenance, const struct profile_location *location,
                          const char *path)
{
    const struct profile_mapping *mapping = profile_mapping(provenance->profile, location->mapping);
    const char *build_id = profile_string(provenance->profile, mapping->build_id);
    struct target_file *witness = find_witness(provenance, mapping);
    struct mapping_fit fit;
    if (!witness ||
        stored_file_examine(symbolizer_link(provenance->symbolizer), witness, "", mapping, 1,
                            &fit) < 0 ||
        !fit.has_bias ||
        (*build_id && *witness->build_id && strcmp(build_id, witness->build_id) != 0))
        return false;
    uint64_t address = location->address - fit.bias;
    AUTO_VECTOR symbol_frames frames = {0};
    symbolizer_resolve(provenance->symbolizer, witness, &(u64_vector){&address, 1, 1});
    symbolizer_frames(provenance->symbolizer, witness, address, &frames);
    vector_for_each(frame, &frames)
        if (strcmp(frame->file, path) == 0)
            return true;
    return false;
}

bool provenance_confirms(struct provenance *provenance, uint32_t file)
{
    const struct profile *profile = provenance->profile;
    if (!provenance->symbolizer) {
        provenance->symbolizer = symbolizer_create(&(struct naming_options){0});
        note_mentions(provenance);
    }
    for (uint32_t ordinal = 0; ordinal < MENTIONS_TRIED; ordinal++) {
        const struct table_entry *mention =
            table_find(&provenance->mentions, key_of(file, ordinal));
        if (mention && binary_agrees(provenance, profile_location(profile, mention->value),
                                     profile_string(profile, file)))
            return true;
    }
    return false;
}
