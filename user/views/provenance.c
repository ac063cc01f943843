#include "views/provenance.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include "golang/pclntab.h"

enum {
    MOST_OPEN_BINARIES = 32
};

struct witness {
    struct binary *binary; /* NULL if it is not here, or is another build */
    bool is_go;
    struct go_table go;
    Dwarf *dwarf;
};

void provenance_init(struct provenance *provenance, const struct profile *profile)
{
    *provenance = (struct provenance){.profile = profile};
    for (uint32_t id = interner_count(&profile->locations); id-- > 0;) {
        const struct profile_location *location = profile_location(profile, id);
        for (uint32_t i = 0; i < location->line_count && location->mapping != PROFILE_NO_MAPPING;
             i++)
            table_insert(&provenance->locations,
                         profile_function(profile, location->lines[i].function)->file)
                ->value = id;
    }
}

static void close_witnesses(struct provenance *provenance)
{
    table_for_each(entry, &provenance->witnesses) {
        struct witness *witness = entry->pointer;
        dwarf_end(witness->dwarf);
        if (witness->is_go)
            go_table_deinit(&witness->go);
        binary_release(witness->binary);
        free(witness);
    }
    table_deinit(&provenance->witnesses);
}

void provenance_deinit(struct provenance *provenance)
{
    close_witnesses(provenance);
    table_deinit(&provenance->locations);
}

static void open_witness(struct witness *witness, const char *path, const char *build_id)
{
    struct stat status;
    if (*path != '/' || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    AUTO_BINARY struct binary *binary = NULL;
    if (descriptor < 0 || binary_create(descriptor, path, NULL, &binary) < 0)
        return;
    if (*build_id && *binary->build_id && strcmp(build_id, binary->build_id) != 0)
        return;
    witness->is_go = go_table_init(&witness->go, binary) == 0;
    witness->binary = TAKE(binary, NULL);
}

static struct witness *find_witness(struct provenance *provenance, uint32_t mapping_id)
{
    const struct profile *profile = provenance->profile;
    const struct profile_mapping *mapping = profile_mapping(profile, mapping_id);
    uint64_t key = (uint64_t)mapping->file << 32 | mapping->build_id;
    struct witness *witness = table_get_pointer(&provenance->witnesses, key);
    if (witness)
        return witness;
    if (provenance->witnesses.count >= MOST_OPEN_BINARIES)
        close_witnesses(provenance);
    witness = must_calloc(1, sizeof(*witness));
    open_witness(witness, profile_string(profile, mapping->file),
                 profile_string(profile, mapping->build_id));
    table_insert(&provenance->witnesses, key)->pointer = witness;
    return witness;
}

static bool go_lists_file(const struct go_table *table, const char *path)
{
    size_t size = strlen(path) + 1;
    for (struct span rest = table->files; rest.size >= size;) {
        const uint8_t *found = memmem(rest.data, rest.size, path, size);
        if (!found)
            break;
        if (found == table->files.data || found[-1] == '\0')
            return true;
        rest = span_from(rest, found + 1 - rest.data);
    }
    return false;
}

/* Paths are spelled in many ways, so the files themselves are compared. */
static bool unit_lists_file(Dwarf_Die *unit, const char *path)
{
    Dwarf_Files *files;
    size_t count;
    struct stat wanted;
    if (stat(path, &wanted) < 0 || dwarf_getsrcfiles(unit, &files, &count) != 0)
        return false;
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    for (size_t i = 0; i < count; i++) {
        const char *name = dwarf_filesrc(files, i, NULL, NULL);
        if (!name || strcmp(basename(name), basename(path)) != 0)
            continue;
        AUTO_FREE char *whole =
            *name == '/' || !directory ? must_strdup(name) : must_format("%s/%s", directory, name);
        struct stat listed;
        if (stat(whole, &listed) == 0 && listed.st_dev == wanted.st_dev &&
            listed.st_ino == wanted.st_ino)
            return true;
    }
    return false;
}

static bool dwarf_lists_file(struct witness *witness, uint64_t address, const char *path)
{
    if (!witness->dwarf)
        witness->dwarf = dwarf_begin(witness->binary->descriptor, DWARF_C_READ);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         witness->dwarf && dwarf_get_units(witness->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (dwarf_haspc(&unit, address) > 0 && unit_lists_file(&unit, path))
            return true;
    return false;
}

bool provenance_confirms(struct provenance *provenance, uint32_t file)
{
    const struct profile *profile = provenance->profile;
    const struct table_entry *mention = table_find(&provenance->locations, file);
    if (!mention)
        return false;
    const struct profile_location *location = profile_location(profile, mention->value);
    struct witness *witness = find_witness(provenance, location->mapping);
    if (!witness->binary)
        return false;
    const char *path = profile_string(profile, file);
    if (witness->is_go && go_lists_file(&witness->go, path))
        return true;
    const struct profile_mapping *mapping = profile_mapping(profile, location->mapping);
    uint64_t bias;
    return binary_load_bias(witness->binary, mapping->start, mapping->limit, mapping->file_offset,
                            &bias) == 0 &&
           dwarf_lists_file(witness, location->address - bias, path);
}
