#include "process/target_memory.h"

#include <sys/param.h>

enum {
    MOST_PAGES = 2048
};

void target_memory_deinit(struct target_memory *memory)
{
    table_for_each(page, &memory->pages)
        free(page->pointer);
    table_deinit(&memory->pages);
}

static struct span copied_from(const struct snapshot *copied, uint64_t address)
{
    if (copied)
        vector_for_each(piece, &copied->pieces)
            if (address - piece->address < piece->bytes.size)
                return span_from(piece->bytes, address - piece->address);
    return (struct span){0};
}

static struct span live_from(struct target_memory *memory, uint64_t address)
{
    uint64_t start = address - address % TARGET_PAGE_SIZE;
    struct table_entry *page = table_find(&memory->pages, start);
    if (!page && memory->pages.count < MOST_PAGES) {
        page = table_insert(&memory->pages, start);
        page->pointer = must_realloc(NULL, TARGET_PAGE_SIZE, 1);
        if (!memory->reader->read_page(memory->reader, memory->task, start, page->pointer))
            free(TAKE(page->pointer, NULL));
    }
    return span_from((struct span){page ? page->pointer : NULL, TARGET_PAGE_SIZE}, address - start);
}

bool target_memory_read(struct target_memory *memory, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct span found = copied_from(memory->copied, address + done);
        if (!found.data)
            found = live_from(memory, address + done);
        if (!found.data) {
            memset(bytes, 0, size);
            return false;
        }
        size_t part = MIN(found.size, size - done);
        memcpy((uint8_t *)bytes + done, found.data, part);
        done += part;
    }
    return true;
}

uint64_t target_memory_word(struct target_memory *memory, uint64_t base, int64_t offset)
{
    uint64_t word = 0;
    if (base)
        target_memory_read(memory, base + offset, &word, sizeof(word));
    return word;
}
