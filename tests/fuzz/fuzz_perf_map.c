/* The input is a perf map, which grows between two readings. */
#include "support/memory_file.h"
#include "symbols/jit/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up_some(struct perf_map *map, int descriptor)
{
    perf_map_update(map, descriptor);
    for (size_t i = 0; i < map->code.ranges.count && i < 32; i++) {
        const char *name = perf_map_name(map, descriptor, map->code.ranges.items[i].start);
        if (name && (!name[0] || strchr(name, '\n')))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int descriptor = memory_file(data, size / 2);
    CLEANUP(perf_map_deinit) struct perf_map map = {0};
    look_up_some(&map, descriptor);
    append_to_file(descriptor, data + size / 2, size - size / 2);
    look_up_some(&map, descriptor);
    return 0;
}
