#include "symbols/demangling.h"

#include <sys/param.h>

#define CPU_TIME_LIMIT (100 * MILLISECOND)

enum {
    SYMBOLS_AT_ONCE = 256,
    MOST_ACCIDENTS = 3,
};

static int demangle_some(struct naming_link *link, struct name_cache *cache,
                         const uint32_t *symbols, size_t count)
{
    struct received reply;
    message_begin(&link->request, DEMANGLE);
    for (size_t i = 0; i < count; i++)
        message_put_text(&link->request, interner_data(&cache->strings, symbols[i]));
    int result = naming_link_ask_once(link, NULL, CPU_TIME_LIMIT, &reply);
    for (size_t i = 0; result == 0 && i < count; i++) {
        const char *name = cursor_string(&reply.body);
        if (!name[0] || strlen(name) >= sizeof(demangled_name))
            return worker_reject(&link->worker);
        name_cache_set_demangled(cache, symbols[i], name);
    }
    return result;
}

void demangle_new_symbols(struct naming_link *link, struct name_cache *cache)
{
    const u32_vector *symbols = &cache->new_mangled_symbols;
    unsigned accidents = 0;
    for (size_t first = 0; first < symbols->count && accidents < MOST_ACCIDENTS;
         first += SYMBOLS_AT_ONCE) {
        size_t count = MIN(SYMBOLS_AT_ONCE, symbols->count - first);
        if (demangle_some(link, cache, symbols->items + first, count) == 0)
            continue;
        for (size_t i = 0; i < count && accidents < MOST_ACCIDENTS; i++)
            accidents += demangle_some(link, cache, symbols->items + first + i, 1) < 0;
    }
    cache->new_mangled_symbols.count = 0;
}
