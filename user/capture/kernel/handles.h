/*
 * The descriptors of one load's programs and maps, by name. They stand in for libbpf's object,
 * which keeps megabytes of code and types that are of no use once all is attached.
 */
#pragma once

#include <bpf/libbpf.h>

#include "base/vector.h"

struct handle {
    char *name;
    int descriptor;
};

/* All zeroes is an empty one. */
struct handles {
    VECTOR(struct handle) list;
    uint64_t map_bytes;
};

int handles_init(struct handles *handles, const struct bpf_object *loaded);
void handles_deinit(struct handles *handles);
/* -ENOENT for one that was left out. */
int handles_find(const struct handles *handles, const char *name);
