/* A descriptor with the given contents, for code that reads files. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static inline void append_to_file(int descriptor, const void *data, size_t size)
{
    if (write(descriptor, data, size) != (ssize_t)size)
        abort();
}

static inline int memory_file(const void *data, size_t size)
{
    int descriptor = memfd_create("input", MFD_CLOEXEC);
    append_to_file(descriptor, data, size);
    return descriptor;
}

static inline int text_file(const char *text)
{
    return memory_file(text, strlen(text));
}
