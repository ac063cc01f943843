/* A process's jitdump and perf map together, as the worker keeps them between recordings. */
#pragma once

#include "base/clock.h"
#include "symbols/frame.h"

/* A process's start time is known only roughly, and some file systems keep whole seconds. */
#define JIT_CLOCK_SLACK (2 * SECOND)

/* All zeroes is an empty one. */
struct jit_cache {
    VECTOR(struct jit_symbols *) processes; /* the most recently used is last */
};

/*
 * Takes the descriptors, which may be negative, and reads what is new in the files.
 * The result must be closed before another process is opened.
 */
struct jit_symbols *jit_symbols_open(struct jit_cache *cache, pid_t pid, int64_t start_time,
                                     int perf_map, int jitdump);
void jit_symbols_close(struct jit_cache *cache, struct jit_symbols *symbols);

/* Valid until the process is closed. */
struct jitdump *jit_symbols_dump(struct jit_symbols *symbols);

bool jit_symbols_have_lines(const struct jit_symbols *symbols);

/* Equal for two CLOCK_MONOTONIC times if the same code was at the address. Below 2^32. */
uint32_t jit_symbols_version(struct jit_symbols *symbols, uint64_t address, int64_t time);

/* Time 0 asks for the latest code. The frame's strings are valid until the next call. */
bool jit_symbols_lookup(struct jit_symbols *symbols, uint64_t address, int64_t time,
                        struct symbol_frame *frame);
