#include "symbols/jit/perf_map.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/line_reader.h"

/* Keeps the lines in the later half of the bytes that they span. */
static void forget_older_lines(struct perf_map *map)
{
    uint64_t oldest = UINT64_MAX;
    vector_for_each(range, &map->code.ranges)
        oldest = MIN(oldest, range->value);
    struct range_index kept = {0};
    vector_for_each(range, &map->code.ranges)
        if (range->value > oldest + (map->read_size - oldest) / 2)
            range_index_add(&kept, range->start, range->start + range->size, range->value);
    range_index_deinit(&map->code);
    map->code = kept;
}

void perf_map_update(struct perf_map *map, int descriptor)
{
    struct stat status;
    if (file_status(descriptor, &status) < 0)
        return;
    uint64_t file_size = status.st_size;
    bool skips_ahead = file_size > map->read_size + PERF_MAP_MAX_READ;
    struct line_reader reader;
    line_reader_init(&reader, descriptor,
                     skips_ahead ? file_size - PERF_MAP_MAX_READ : map->read_size, file_size);
    if (skips_ahead) {
        perf_map_deinit(map);
        if (!line_reader_next(&reader))
            return;
    }
    for (char *line; (line = line_reader_next(&reader));) {
        char *name = line;
        uint64_t start;
        uint64_t size;
        if (parse_hex_field(&name, &start) && parse_hex_field(&name, &size) && name[0])
            range_index_add(&map->code, start, start + size, reader.line_offset + (name - line));
        map->read_size = reader.next_offset;
        if (map->code.ranges.count > PERF_MAP_MAX_LINES)
            while (map->code.ranges.count > PERF_MAP_MAX_LINES / 4 * 3)
                forget_older_lines(map);
    }
}

void perf_map_deinit(struct perf_map *map)
{
    range_index_deinit(&map->code);
    map->read_size = 0;
}

const char *perf_map_name(struct perf_map *map, int descriptor, uint64_t address)
{
    uint64_t last = 0;
    range_index_for_each(range, &map->code, address)
        last = range->value > last ? range->value : last;
    ssize_t size = last ? pread(descriptor, map->name, sizeof(map->name) - 1, last) : 0;
    if (size <= 0)
        return NULL;
    map->name[size] = '\0';
    map->name[strcspn(map->name, "\r\n")] = '\0';
    return map->name[0] ? map->name : NULL;
}
