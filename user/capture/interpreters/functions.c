#include "capture/interpreters/functions.h"

#include "base/hash.h"

enum {
    BYTES_IN_A_TABLE = 4 << 20,
    NAMED_POSITIONS = 8192,
};

struct named_position {
    uint64_t key;
    uint32_t id;
};

static void destroy(struct interpreted_function *function)
{
    if (!function)
        return;
    free(function->name);
    free(function->file);
    vector_deinit(&function->lines);
    free(function);
}

static void clear(struct table *functions)
{
    table_for_each(entry, functions)
        destroy(entry->pointer);
    table_deinit(functions);
}

void function_cache_deinit(struct function_cache *cache)
{
    clear(&cache->current);
    clear(&cache->previous);
    free(cache->positions);
    *cache = (struct function_cache){0};
}

static size_t size_of(const struct interpreted_function *function)
{
    return 2 * sizeof(*function) + strlen(function->name) + strlen(function->file ?: "") +
           function->lines.capacity * sizeof(struct line_start);
}

static struct interpreted_function *read_function(struct function_source *source,
                                                  const struct chain_frame *frame)
{
    if (!source->may_read)
        return NULL;
    struct interpreted_function *function = must_calloc(1, sizeof(*function));
    memset(&source->chain->cursor, 0, sizeof(source->chain->cursor));
    if (!source->interpreter->read_function(source->chain, frame, function)) {
        destroy(function);
        return NULL;
    }
    source->bytes_kept += size_of(function);
    return function;
}

static const struct interpreted_function *find(struct function_cache *cache,
                                               struct function_source *source,
                                               const struct chain_frame *frame, uint64_t key)
{
    struct interpreted_function *function = table_get_pointer(&cache->current, key);
    if (function)
        return function;
    function = table_get_pointer(&cache->previous, key);
    table_remove(&cache->previous, key);
    if (!function && !(function = read_function(source, frame)))
        return NULL;
    if (cache->bytes > BYTES_IN_A_TABLE) {
        clear(&cache->previous);
        cache->previous = TAKE(cache->current, (struct table){0});
        cache->bytes = 0;
    }
    cache->bytes += size_of(function);
    return table_insert(&cache->current, key)->pointer = function;
}

static uint32_t line_at(const struct interpreted_function *function, uint64_t position)
{
    if (function->position_is_line)
        return position;
    size_t count = vector_count_up_to(&function->lines, position, position);
    return count ? function->lines.items[count - 1].line : 0;
}

bool function_cache_frame(struct function_cache *cache, struct function_source *source,
                          const struct chain_frame *frame, struct recording_writer *writer,
                          uint32_t *id)
{
    if (!cache->positions)
        cache->positions = must_calloc(NAMED_POSITIONS, sizeof(*cache->positions));
    uint64_t function_key = hash_combine(hash_combine(1, source->process), frame->identity);
    uint64_t key = hash_combine(hash_combine(function_key, frame->position), writer->serial);
    struct named_position *named = &cache->positions[key % NAMED_POSITIONS];
    if (named->key != key) {
        const struct interpreted_function *function = find(cache, source, frame, function_key);
        if (!function)
            return false;
        struct symbol_frame call = {.name = function->name,
                                    .file = function->file ?: "",
                                    .line = line_at(function, frame->position),
                                    .start_line = function->start_line};
        named->key = key;
        named->id = function->is_hidden ? NO_FRAME
                                        : recording_writer_describe_frame(
                                              writer, source->interpreter->mapping, &call, 1, 0);
    }
    *id = named->id;
    return true;
}
