/*
 * Names for the code that processes generate, from the jitdump files and perf maps that they write.
 * Anyone can put such a file in /tmp, so one is used only if it is the process's own.
 */
#pragma once

#include "profile/recording.h"
#include "symbols/frame.h"

/* All zeroes is an empty one. */
struct jit_cache {
    VECTOR(struct jit_symbols *) processes; /* the most recently used is last */
};

void jit_cache_deinit(struct jit_cache *cache);

/*
 * Opens a process's files, and reads what is new in them. `jitdump_path` may be empty.
 * The result must be closed before another process is opened.
 */
struct jit_symbols *jit_symbols_open(struct jit_cache *cache,
                                     const struct recorded_process *process,
                                     const char *jitdump_path);
void jit_symbols_close(struct jit_cache *cache, struct jit_symbols *symbols);

bool jit_symbols_have_lines(const struct jit_symbols *symbols);

/* Equal for two CLOCK_MONOTONIC times if the same code was at the address. Below 2^32. */
uint32_t jit_symbols_version(struct jit_symbols *symbols, uint64_t address, int64_t time);

/* Time 0 asks for the latest code. The frame's strings are valid until the next call. */
bool jit_symbols_lookup(struct jit_symbols *symbols, uint64_t address, int64_t time,
                        struct symbol_frame *frame);
