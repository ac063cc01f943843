#include "profile/formats/address_map.h"

#include "profile/formats/java_places.h"

struct mapping_line {
    struct profile_mapping mapping;
    struct span path;
};

bool is_program_path(struct span path)
{
    take_suffix(&path, " (deleted)");
    return path.size && path.data[0] != '[' && !span_starts_with(path, "/anon_hugepage") &&
           !span_contains(path, ".so.") && !take_suffix(&path, ".so");
}

bool address_map_starts_at(struct span line)
{
    return span_starts_with(line, "MAPPED_LIBRARIES:") || span_starts_with(line, "--- Memory map:");
}

/* As in /proc/PID/maps, or the brief "START-END: PATH (@OFFSET)". Only code is wanted. */
static bool parse_mapping(struct span line, struct mapping_line *parsed)
{
    struct profile_mapping *mapping = &parsed->mapping;
    *parsed = (struct mapping_line){0};
    if (!take_hex(&line, &mapping->start) || !take_prefix(&line, "-") ||
        !take_hex(&line, &mapping->limit) || mapping->limit <= mapping->start)
        return false;
    if (take_prefix(&line, ":")) {
        parsed->path = take_word(&line);
        return !take_prefix(&line, "(@") || take_hex(&line, &mapping->file_offset);
    }
    if (!span_contains(take_word(&line), "x") || !take_hex(&line, &mapping->file_offset))
        return false;
    take_word(&line); /* the device */
    take_word(&line); /* the inode */
    parsed->path = line;
    return true;
}

static uint32_t add_mapping(struct profile *profile, struct mapping_line parsed)
{
    take_suffix(&parsed.path, " (deleted)");
    if (parsed.path.size)
        parsed.mapping.file = interner_add(&profile->strings, parsed.path.data, parsed.path.size);
    return profile_add_mapping(profile, &parsed.mapping);
}

void address_map_init(struct address_map *map, struct profile *profile, struct span text)
{
    *map = (struct address_map){.profile = profile};
    struct mapping_line parsed;
    for (struct text_lines lines = {.rest = text}; lines_next(&lines);) {
        if (parse_mapping(lines.line, &parsed) && is_program_path(parsed.path)) {
            add_mapping(profile, parsed);
            break;
        }
    }
    for (struct text_lines lines = {.rest = text}; lines_next(&lines);)
        if (parse_mapping(lines.line, &parsed))
            range_index_add(&map->mappings, parsed.mapping.start, parsed.mapping.limit,
                            add_mapping(profile, parsed));
}

void address_map_init_java(struct address_map *map, struct profile *profile, struct span text)
{
    *map = (struct address_map){.profile = profile, .is_java = true};
    java_places_read(text, profile, &map->java_places);
}

void address_map_deinit(struct address_map *map)
{
    table_deinit(&map->java_places);
    range_index_deinit(&map->mappings);
    vector_deinit(&map->stack);
}

static uint32_t mapping_of(struct address_map *map, uint64_t address)
{
    const struct indexed_range *range = range_index_find(&map->mappings, address);
    return range
               ? range->value
               : profile_add_mapping(map->profile, &(struct profile_mapping){.limit = UINT64_MAX});
}

const char *address_map_file(struct address_map *map, uint64_t address)
{
    uint32_t file = profile_mapping(map->profile, mapping_of(map, address))->file;
    return basename(profile_string(map->profile, file));
}

void address_map_push(struct address_map *map, uint64_t address, const struct profile_line *line)
{
    vector_push(&map->stack, map->is_java
                                 ? java_places_find(map->profile, &map->java_places, address)
                                 : profile_add_location(map->profile, mapping_of(map, address),
                                                        address, line, line != NULL));
}

uint32_t address_map_finish_stack(struct address_map *map)
{
    return profile_add_stack(map->profile, map->stack.items, TAKE(map->stack.count, 0));
}
