/* Instructions, whether they are in a file or in a process's memory. */
#pragma once

#include "binary/binary.h"

struct code_view {
    /* At least one instruction's worth, or none. Valid until the next call. */
    struct span (*bytes_at)(void *context, uint64_t address);
    void *context;
};

static inline struct span code_at(struct code_view view, uint64_t address)
{
    return view.bytes_at(view.context, address);
}

static inline struct span binary_code_at(void *binary, uint64_t address)
{
    return binary_bytes_at(binary, address);
}

static inline struct code_view code_view_of(const struct binary *binary)
{
    return (struct code_view){binary_code_at, (void *)binary};
}
