/* Lets user space run the code that it shares with the BPF walker. */
#pragma once

#include "runtimes/hotspot/jvm.h"

struct hotspot_walker {
    const struct hotspot_process *vm;
    struct target_memory *memory;
    struct walk_position *at; /* these two only for steps */
    struct snapshot *snapshot;
};

static inline struct hotspot_walker jvm_walker(const struct jvm *jvm)
{
    return (struct hotspot_walker){&jvm->vm, jvm->memory, NULL, NULL};
}

static inline uint64_t hotspot_stack(struct hotspot_walker *walker, uint64_t address)
{
    uint64_t value;
    return address % 8 == 0 && snapshot_read(walker->snapshot, address, &value) ? value : 0;
}

static inline uint64_t hotspot_read(struct hotspot_walker *walker, uint64_t address, size_t size)
{
    return target_memory_number(walker->memory, address, size);
}

#include "bpf/runtimes/hotspot/continuations.h"
