/*
 * A perf map: lines of "START SIZE NAME" that a runtime appends as it generates code. Only the
 * ranges are held in memory; a name is read from the file when it is wanted. Lines have no times,
 * so where addresses were reused the last line wins.
 */
#pragma once

#include "base/range_index.h"

/* Past these the oldest lines are left out. The newest must count, or names would be stale. */
enum {
    PERF_MAP_MAX_READ = 256 << 20,
    PERF_MAP_MAX_LINES = 1 << 20,
    PERF_MAP_MAX_NAME = 1024,
};

/* All zeroes is an empty one. */
struct perf_map {
    struct range_index code;
    uint64_t read_size;
    char name[PERF_MAP_MAX_NAME];
};

/* Reads what has been appended since the last call. */
void perf_map_update(struct perf_map *map, int descriptor);
void perf_map_deinit(struct perf_map *map);

/* NULL, or valid until the next call. */
const char *perf_map_name(struct perf_map *map, int descriptor, uint64_t address);
