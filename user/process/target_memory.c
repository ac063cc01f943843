#include "process/target_memory.h"

#include <sys/param.h>

enum {
    MOST_PAGES = 2048,
    READS_BETWEEN_CHARGES = 256,
    /* Each waits for a thread to get a CPU, and one stale chain can lead to a thousand. */
    MOST_FAILED_TOUCHES = 16,
};

#define MOST_TIME_AT_ONCE (2 * SECOND)
#define TIME_PER_MILLISECOND (MILLISECOND / 4)

/* Charges the time since the last call, since what is done with the bytes may cost more than they.
 */
static bool has_time(struct target_memory *memory)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);
    memory->time->left -= now - (memory->charged_until ?: now);
    memory->charged_until = now;
    memory->is_overdue = !allowance_remains(memory->time, MOST_TIME_AT_ONCE, TIME_PER_MILLISECOND);
    return !memory->is_overdue;
}

void target_memory_deinit(struct target_memory *memory)
{
    if (memory->charged_until)
        has_time(memory);
    memory->charged_until = 0;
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

/* Linux maps nothing above 48 bits unless it is asked to, and the top byte may be a tag. */
static bool is_likely_address(uint64_t address)
{
    return (uint8_t)(address >> 48) == 0;
}

static bool read_from(const struct target_reader *reader, pid_t task, uint64_t address,
                      uint8_t *page, bool may_touch)
{
    return task && (reader->read_page(reader, task, address, page) ||
                    (may_touch && reader->read_untouched_page &&
                     reader->read_untouched_page(reader, task, address, page)));
}

static bool read_constants(const struct target_memory *memory, uint64_t address, uint8_t *page,
                           bool may_touch)
{
    const struct shared_constants *shared = &memory->constants;
    size_t offset = shared->signature_address % TARGET_PAGE_SIZE;
    return shared->start <= address && address < shared->end &&
           offset + sizeof(shared->signature) <= TARGET_PAGE_SIZE &&
           read_from(memory->reader, shared->task, shared->signature_address - offset, page,
                     may_touch) &&
           memcmp(page + offset, &shared->signature, sizeof(shared->signature)) == 0 &&
           read_from(memory->reader, shared->task, address, page, may_touch);
}

static bool read_page(struct target_memory *memory, uint64_t address, uint8_t *page, bool may_touch)
{
    const struct target_reader *reader = memory->reader;
    if (!memory->time)
        return reader->read_page(reader, memory->task, address, page);
    if (!address || !memory->task || !has_time(memory))
        return false;
    may_touch &= is_likely_address(address) && memory->failed_touches < MOST_FAILED_TOUCHES;
    bool is_read = read_from(reader, memory->task, address, page, may_touch) ||
                   read_from(reader, memory->spare_task, address, page, may_touch) ||
                   read_constants(memory, address, page, may_touch);
    memory->failed_touches += may_touch && !is_read;
    return is_read;
}

static struct span live_from(struct target_memory *memory, uint64_t address, bool may_touch)
{
    uint64_t start = address - address % TARGET_PAGE_SIZE;
    struct table_entry *page = table_find(&memory->pages, start);
    if (!page && memory->pages.count < MOST_PAGES) {
        page = table_insert(&memory->pages, start);
        page->pointer = must_realloc(NULL, TARGET_PAGE_SIZE, 1);
        if (!read_page(memory, start, page->pointer, may_touch))
            free(TAKE(page->pointer, NULL));
    }
    return span_from((struct span){page ? page->pointer : NULL, TARGET_PAGE_SIZE}, address - start);
}

static bool read_bytes(struct target_memory *memory, uint64_t address, void *bytes, size_t size,
                       bool may_touch)
{
    if (memory->time && ++memory->read_count % READS_BETWEEN_CHARGES == 0)
        has_time(memory);
    for (size_t done = 0; done < size;) {
        struct span found = copied_from(memory->copied, address + done);
        if (!found.data)
            found = live_from(memory, address + done, may_touch);
        if (!found.data || memory->is_overdue) {
            memset(bytes, 0, size);
            return false;
        }
        size_t part = MIN(found.size, size - done);
        memcpy((uint8_t *)bytes + done, found.data, part);
        memory->bytes_read += part;
        done += part;
    }
    return true;
}

bool target_memory_read(struct target_memory *memory, uint64_t address, void *bytes, size_t size)
{
    return read_bytes(memory, address, bytes, size, true);
}

bool target_memory_peek(struct target_memory *memory, uint64_t address, void *bytes, size_t size)
{
    return read_bytes(memory, address, bytes, size, false);
}

uint64_t target_memory_word(struct target_memory *memory, uint64_t base, int64_t offset)
{
    uint64_t word = 0;
    if (base)
        target_memory_read(memory, base + offset, &word, sizeof(word));
    return word;
}

uint64_t target_memory_number(struct target_memory *memory, uint64_t address, size_t size)
{
    uint64_t number = 0;
    target_memory_read(memory, address, &number, MIN(size, sizeof(number)));
    return number;
}

bool target_memory_text(struct target_memory *memory, uint64_t address, char *text, size_t size)
{
    text[size - 1] = '\0';
    /* The page after the string's last may not be there. */
    for (size_t done = 0, part; done < size - 1; done += part) {
        part = MIN(size - 1 - done, TARGET_PAGE_SIZE - (address + done) % TARGET_PAGE_SIZE);
        if (!target_memory_read(memory, address + done, text + done, part))
            return false;
        if (memchr(text + done, '\0', part))
            break;
    }
    return true;
}
