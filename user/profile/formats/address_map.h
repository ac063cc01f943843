/*
 * The memory map that ends a legacy profile, and stacks of bare addresses under it. A profile
 * without a map gets one mapping with no name, whose addresses are taken for the binary's own.
 */
#pragma once

#include "base/range_index.h"
#include "base/table.h"
#include "profile/formats/text_lines.h"
#include "profile/profile.h"

struct address_map {
    struct profile *profile;
    struct range_index mappings;
    bool is_java;
    struct table java_places; /* instead, in a profile of Java: see java_places.h */
    u32_vector stack;         /* leaf first */
};

/* Adds the executable mappings among the lines of `text`, the program's own first. */
void address_map_init(struct address_map *map, struct profile *profile, struct span text);
void address_map_init_java(struct address_map *map, struct profile *profile, struct span text);
void address_map_deinit(struct address_map *map);

/* Whether the line is the title of a memory map. */
bool address_map_starts_at(struct span line);

/* The mapped file's base name, or "". */
const char *address_map_file(struct address_map *map, uint64_t address);

/* Adds a caller to the stack. `line` may be NULL. */
void address_map_push(struct address_map *map, uint64_t address, const struct profile_line *line);
/* Adds the stack to the profile, and starts another. */
uint32_t address_map_finish_stack(struct address_map *map);

/* Whether a mapped file's path may be that of a program, and not of a library or of no file. */
bool is_program_path(struct span path);
