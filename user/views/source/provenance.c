#include "views/source/provenance.h"

#include "symbols/file_symbols.h"

enum {
    MOST_OPEN_BINARIES = 16,
    /* Several programs may share a file, and only some of them be here. */
    MENTIONS_TRIED = 4,
};

/* Both are NULL if the binary is not here, or is another build. */
struct witness {
    struct binary *binary;
    struct file_symbols *symbols;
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
    table_for_each(entry, &provenance->witnesses) {
        struct witness *witness = entry->pointer;
        if (witness->symbols)
            file_symbols_destroy(witness->symbols);
        binary_release(witness->binary);
        free(witness);
    }
    table_deinit(&provenance->witnesses);
}

void provenance_deinit(struct provenance *provenance)
{
    close_witnesses(provenance);
    table_deinit(&provenance->mentions);
    if (provenance->finder)
        debug_finder_destroy(TAKE(provenance->finder, NULL));
}

static void open_witness(struct provenance *provenance, const struct profile_mapping *mapping,
                         struct witness *witness)
{
    const char *path = profile_string(provenance->profile, mapping->file);
    const char *build_id = profile_string(provenance->profile, mapping->build_id);
    AUTO_BINARY struct binary *binary = NULL;
    if (*path != '/' || binary_open(NULL, path, &binary) < 0 ||
        (*build_id && *binary->build_id && strcmp(build_id, binary->build_id) != 0))
        return;
    witness->symbols = file_symbols_open(binary, NAMING_FULL, provenance->finder);
    witness->binary = TAKE(binary, NULL);
}

static const struct witness *find_witness(struct provenance *provenance,
                                          const struct profile_mapping *mapping)
{
    uint64_t key = key_of(mapping->file, mapping->build_id);
    struct witness *witness = table_get_pointer(&provenance->witnesses, key);
    if (witness)
        return witness;
    if (provenance->witnesses.count >= MOST_OPEN_BINARIES)
        close_witnesses(provenance);
    witness = must_calloc(1, sizeof(*witness));
    open_witness(provenance, mapping, witness);
    table_insert(&provenance->witnesses, key)->pointer = witness;
    return witness;
}

static bool binary_agrees(struct provenance *provenance, const struct profile_location *location,
                          const char *path)
{
    const struct profile_mapping *mapping = profile_mapping(provenance->profile, location->mapping);
    const struct witness *witness = find_witness(provenance, mapping);
    uint64_t bias;
    if (!witness->binary || binary_load_bias(witness->binary, mapping->start, mapping->limit,
                                             mapping->file_offset, &bias) < 0)
        return false;
    uint64_t address = location->address - bias;
    AUTO_VECTOR symbol_frames frames = {0};
    file_symbols_begin_batch(witness->symbols, &(u64_vector){&address, 1, 1});
    file_symbols_lookup(witness->symbols, address, &frames);
    vector_for_each(frame, &frames)
        if (strcmp(frame->file, path) == 0)
            return true;
    return false;
}

bool provenance_confirms(struct provenance *provenance, uint32_t file)
{
    static const text_vector no_directories;
    const struct profile *profile = provenance->profile;
    if (!provenance->finder) {
        provenance->finder = debug_finder_create(&no_directories, NULL);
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
