/* The frames already worked out for addresses, by file ID. It holds no file open. */
#pragma once

#include "base/interner.h"
#include "base/table.h"
#include "symbols/frame.h"
#include "symbols/worker/demangle.h"

/* All zeroes is an empty one. */
struct name_cache {
    struct interner keys;
    VECTOR(struct cached_address) by_key;
    VECTOR(struct stored_frame) frames;
    struct interner strings;
    struct table demangled;         /* string ID to string ID */
    u32_vector new_mangled_symbols; /* which go by themselves until they are demangled */
};

void name_cache_deinit(struct name_cache *cache);
size_t name_cache_memory(const struct name_cache *cache);

/* Replaces any earlier entry. Frames without a name go by their demangled system name. */
void name_cache_put(struct name_cache *cache, uint64_t file, uint64_t address,
                    const symbol_frames *frames, bool is_named, bool is_draft);

/* Returns its string ID. */
uint32_t name_cache_add_symbol(struct name_cache *cache, const char *symbol);
void name_cache_set_demangled(struct name_cache *cache, uint32_t symbol, const char *name);
const char *name_cache_demangled(const struct name_cache *cache, uint32_t symbol);

bool name_cache_has(const struct name_cache *cache, uint64_t file, uint64_t address,
                    bool may_be_draft);

/* Replaces `frames`, whose strings then live as long as the cache. Returns `is_named`. */
bool name_cache_get(const struct name_cache *cache, uint64_t file, uint64_t address,
                    symbol_frames *frames);
