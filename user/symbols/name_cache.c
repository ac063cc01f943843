#include "symbols/name_cache.h"

#define GOES_BY_SYMBOL UINT32_MAX

struct cached_address {
    uint32_t first_frame;
    uint32_t frame_count : 30;
    uint32_t is_draft : 1;
    uint32_t is_named : 1;
};

struct stored_frame {
    uint32_t name;
    uint32_t system_name;
    uint32_t file;
    uint32_t line;
    uint32_t start_line;
    uint32_t column : 29;
    uint32_t is_hidden : 1;
    uint32_t reveals_caller : 1;
    uint32_t is_part : 1;
};

void name_cache_deinit(struct name_cache *cache)
{
    interner_deinit(&cache->keys);
    interner_deinit(&cache->strings);
    table_deinit(&cache->demangled);
    vector_deinit(&cache->new_mangled_symbols);
    vector_deinit(&cache->by_key);
    vector_deinit(&cache->frames);
}

static size_t interner_memory(const struct interner *interner)
{
    return interner->stored_bytes + interner->entries.count * sizeof(struct interned) +
           interner->slot_count * sizeof(*interner->slots);
}

size_t name_cache_memory(const struct name_cache *cache)
{
    return interner_memory(&cache->keys) + interner_memory(&cache->strings) +
           cache->by_key.count * sizeof(struct cached_address) +
           cache->frames.count * sizeof(struct stored_frame) +
           cache->demangled.capacity * sizeof(struct table_entry);
}

void name_cache_set_demangled(struct name_cache *cache, uint32_t symbol, const char *name)
{
    uint32_t id = interner_add_text(&cache->strings, name);
    table_insert(&cache->demangled, symbol)->value = id;
}

uint32_t name_cache_add_symbol(struct name_cache *cache, const char *symbol)
{
    uint32_t id = interner_add_text(&cache->strings, symbol);
    if (table_find(&cache->demangled, id))
        return id;
    demangled_name name;
    name_cache_set_demangled(cache, id, drop_clone_suffixes(symbol, name));
    if (is_mangled(symbol))
        vector_push(&cache->new_mangled_symbols, id);
    return id;
}

const char *name_cache_demangled(const struct name_cache *cache, uint32_t symbol)
{
    return interner_data(&cache->strings, table_find(&cache->demangled, symbol)->value);
}

void name_cache_put(struct name_cache *cache, uint64_t file, uint64_t address,
                    const symbol_frames *frames, bool is_named, bool is_draft)
{
    const uint64_t key[] = {file, address};
    uint32_t id = interner_add(&cache->keys, key, sizeof(key));
    vector_resize(&cache->by_key, interner_count(&cache->keys));
    cache->by_key.items[id] =
        (struct cached_address){cache->frames.count, frames->count, is_draft, is_named};
    vector_for_each(frame, frames) {
        uint32_t symbol = frame->name[0] ? interner_add_text(&cache->strings, frame->system_name)
                                         : name_cache_add_symbol(cache, frame->system_name);
        uint32_t name =
            frame->name[0] ? interner_add_text(&cache->strings, frame->name) : GOES_BY_SYMBOL;
        vector_push(&cache->frames, {name, symbol, interner_add_text(&cache->strings, frame->file),
                                     frame->line, frame->start_line, frame->column,
                                     frame->is_hidden, frame->reveals_caller, frame->is_part});
    }
}

static const struct cached_address *find(const struct name_cache *cache, uint64_t file,
                                         uint64_t address)
{
    const uint64_t key[] = {file, address};
    uint32_t id;
    return interner_find(&cache->keys, key, sizeof(key), &id) ? &cache->by_key.items[id] : NULL;
}

bool name_cache_has(const struct name_cache *cache, uint64_t file, uint64_t address,
                    bool may_be_draft)
{
    const struct cached_address *cached = find(cache, file, address);
    return cached && (may_be_draft || !cached->is_draft);
}

bool name_cache_get(const struct name_cache *cache, uint64_t file, uint64_t address,
                    symbol_frames *frames)
{
    const struct cached_address *cached = find(cache, file, address);
    frames->count = 0;
    for (uint32_t i = 0; cached && i < cached->frame_count; i++) {
        const struct stored_frame *frame = &cache->frames.items[cached->first_frame + i];
        const char *name = frame->name == GOES_BY_SYMBOL
                               ? name_cache_demangled(cache, frame->system_name)
                               : interner_data(&cache->strings, frame->name);
        vector_push(frames, {
                                .name = name,
                                .system_name = interner_data(&cache->strings, frame->system_name),
                                .file = interner_data(&cache->strings, frame->file),
                                .line = frame->line,
                                .column = frame->column,
                                .start_line = frame->start_line,
                                .is_hidden = frame->is_hidden,
                                .reveals_caller = frame->reveals_caller,
                                .is_part = frame->is_part,
                            });
    }
    return cached && cached->is_named;
}
