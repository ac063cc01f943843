#include "binary/block_store.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"

enum block_state {
    BLOCK_EMPTY,
    BLOCK_USED,
    BLOCK_RETIRED,
};

/* Only writable memory counts against a worker's limit, so the reservation opens as it is used. */
static void *reserve(void *place, size_t count)
{
    return mmap(place, count * STORED_BLOCK_SIZE, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place ? MAP_FIXED : 0), -1, 0);
}

int block_store_init(struct block_store *store, size_t count)
{
    void *start = reserve(NULL, count);
    if (start == MAP_FAILED)
        return -ENOMEM;
    *store = (struct block_store){start, must_calloc(count, 1), .count = count};
    return 0;
}

void block_store_deinit(struct block_store *store)
{
    if (store->start)
        munmap(store->start, store->count * STORED_BLOCK_SIZE);
    free(store->states);
}

bool block_store_has(const struct block_store *store, size_t block)
{
    return store->states[block] != BLOCK_EMPTY;
}

/* Reading goes forward, so the next after the last one taken is apt to be the oldest. */
static uint8_t *take_retired(struct block_store *store)
{
    while (store->states[store->last_taken] != BLOCK_RETIRED)
        store->last_taken = (store->last_taken + 1) % store->count;
    store->states[store->last_taken] = BLOCK_EMPTY;
    store->retired_count--;
    return store->start + store->last_taken * STORED_BLOCK_SIZE;
}

uint8_t *block_store_make_room(struct block_store *store, size_t block)
{
    uint8_t *place = store->start + block * STORED_BLOCK_SIZE;
    if (store->retired_count) {
        uint8_t *retired = take_retired(store);
        void *moved = mremap(retired, STORED_BLOCK_SIZE, STORED_BLOCK_SIZE,
                             MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, place);
        reserve(retired, 1);
        if (moved == place)
            return place;
    }
    return mprotect(place, STORED_BLOCK_SIZE, PROT_READ | PROT_WRITE) == 0 ? place : NULL;
}

void block_store_use(struct block_store *store, size_t block)
{
    enum block_state earlier = TAKE(store->states[block], BLOCK_USED);
    store->used_count += earlier != BLOCK_USED;
    store->retired_count -= earlier == BLOCK_RETIRED;
}

void block_store_retire_all(struct block_store *store)
{
    for (size_t block = 0; block < store->count; block++)
        if (store->states[block] == BLOCK_USED)
            store->states[block] = BLOCK_RETIRED;
    store->retired_count += TAKE(store->used_count, 0);
}

void block_store_clear(struct block_store *store)
{
    reserve(store->start, store->count);
    memset(store->states, BLOCK_EMPTY, store->count);
    store->used_count = store->retired_count = 0;
}
