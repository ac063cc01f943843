#include "sources/go/served.h"

#include "sources/go/heap.h"

extern const struct source goroutine_source, block_source, go_mutex_source;

const struct served_profile go_served_profiles[GO_SERVED_PROFILE_COUNT] = {
    {"heap", &heap_source, &heap_source},   {"allocs", &go_past_alloc_source, &go_alloc_source},
    {"goroutine", &goroutine_source, NULL}, {"block", NULL, &block_source},
    {"mutex", NULL, &go_mutex_source},
};
