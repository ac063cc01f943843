#include "symbols/perf_map.h"

#include "symbols/line_reader.h"

void perf_map_update(struct perf_map *map, int descriptor)
{
    struct line_reader reader;
    line_reader_init(&reader, descriptor, map->read_size, PERF_MAP_MAX_SIZE);
    for (char *line; (line = line_reader_next(&reader));) {
        char *name = line;
        uint64_t start;
        uint64_t size;
        if (parse_hex_field(&name, &start) && parse_hex_field(&name, &size) && name[0] &&
            !range_index_add(&map->code, start, start + size, reader.line_offset + (name - line)))
            break;
        map->read_size = reader.next_offset;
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
