/*
 * Allocation and scope-bound clean-up.
 *
 * The must_* functions end the program when memory runs out, so they are for sizes that bpfprof
 * chose or has already bounded. A size that an input dictates goes to malloc, and is checked.
 */
#pragma once

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_descriptor)
#define AUTO_FCLOSE CLEANUP(close_stream)

/* Moves a value out of a variable that has a clean-up. */
#define TAKE(variable, empty)                    \
    ({                                           \
        __typeof__(variable) taken = (variable); \
        (variable) = (empty);                    \
        taken;                                   \
    })

/* For what a library has just allocated. */
__attribute__((returns_nonnull)) void *must_have(void *memory);
__attribute__((returns_nonnull)) void *must_calloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *must_realloc(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *must_strdup(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *must_format(const char *format, ...);

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

static inline void close_descriptor(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static inline void close_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}
