#include "capture/kernel/handles.h"

#include <errno.h>
#include <fcntl.h>

enum {
    HASH_OVERHEAD = 72
};

static int add(struct handles *handles, const char *name, int descriptor)
{
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return -errno;
    vector_push(&handles->list, {must_strdup(name), copy});
    return 0;
}

static uint64_t size_of(const struct bpf_map *map)
{
    enum bpf_map_type type = bpf_map__type(map);
    uint64_t entry_size =
        bpf_map__value_size(map) + (type == BPF_MAP_TYPE_HASH ? HASH_OVERHEAD : 0);
    return bpf_map__max_entries(map) * (type == BPF_MAP_TYPE_RINGBUF ? 1 : entry_size);
}

int handles_init(struct handles *handles, const struct bpf_object *loaded)
{
    *handles = (struct handles){0};
    int result = 0;
    struct bpf_program *program;
    bpf_object__for_each_program(program, loaded)
        if (bpf_program__autoload(program))
            result = result ?: add(handles, bpf_program__name(program), bpf_program__fd(program));
    struct bpf_map *map;
    bpf_object__for_each_map(map, loaded) {
        if (!bpf_map__autocreate(map))
            continue;
        result = result ?: add(handles, bpf_map__name(map), bpf_map__fd(map));
        handles->map_bytes += size_of(map);
    }
    return result;
}

void handles_deinit(struct handles *handles)
{
    vector_for_each(handle, &handles->list) {
        free(handle->name);
        close(handle->descriptor);
    }
    vector_deinit(&handles->list);
}

int handles_find(const struct handles *handles, const char *name)
{
    vector_for_each(handle, &handles->list)
        if (strcmp(handle->name, name) == 0)
            return handle->descriptor;
    return -ENOENT;
}
