#include "base/vector.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t grown = *capacity + *capacity / 2 + 4;
    *capacity = grown > needed ? grown : needed;
    return must_realloc(items, *capacity, item_size);
}
