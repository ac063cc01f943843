#include "sources/source.h"

#define EACH_SOURCE(USE) \
    USE(cpu)             \
    USE(off_cpu)         \
    USE(wall)            \
    USE(alloc)           \
    USE(heap)            \
    USE(goroutine)       \
    USE(block)

#define DECLARE(name) extern const struct source name##_source;
#define LIST(name) &name##_source,

EACH_SOURCE(DECLARE)

const struct source *const sources[] = {EACH_SOURCE(LIST) NULL};

size_t source_value_count(const struct source *source)
{
    size_t count = 0;
    while (source->sample_types[count].name)
        count++;
    return count;
}
