#include "capture/kernel/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/mman.h>

#include "base/clock.h"

/* Mapping only this much of the second copy keeps the ring from counting twice in our memory. */
enum {
    LONGEST_WRAP = 64 * 1024
};

int ring_init(struct ring *ring, int descriptor, size_t size)
{
    size_t page = sysconf(_SC_PAGESIZE);
    *ring = (struct ring){.size = size};
    void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (consumer == MAP_FAILED)
        return -errno;
    ring->consumer_position = consumer;
    void *producer =
        mmap(NULL, page + size + LONGEST_WRAP, PROT_READ, MAP_SHARED, descriptor, page);
    if (producer == MAP_FAILED)
        return -errno;
    ring->producer_position = producer;
    ring->data = (const uint8_t *)producer + page;
    return 0;
}

void ring_deinit(struct ring *ring)
{
    size_t page = sysconf(_SC_PAGESIZE);
    if (ring->consumer_position)
        munmap(ring->consumer_position, page);
    if (ring->producer_position)
        munmap((void *)ring->producer_position, page + ring->size + LONGEST_WRAP);
    vector_deinit(&ring->waiting);
    vector_deinit(&ring->totals);
    vector_deinit(&ring->sample.snapshot.pieces);
    *ring = (struct ring){0};
}

uint64_t ring_end(const struct ring *ring)
{
    return __atomic_load_n(ring->producer_position, __ATOMIC_ACQUIRE);
}

static void attach(struct raw_sample *sample, const struct attachment *attachment)
{
    if (attachment->header->type == RECORD_MISS) {
        sample->miss = (const struct miss_record *)attachment->header;
        return;
    }
    const struct bytes_record *record = (const struct bytes_record *)attachment->header;
    struct span bytes = {(const uint8_t *)(record + 1), attachment->size - sizeof(*record)};
    if (record->header.type == RECORD_LABELS)
        sample->labels = bytes;
    else
        vector_push(&sample->snapshot.pieces, {record->address, bytes});
}

static struct raw_sample *assemble(struct ring *ring, const struct sample_record *record)
{
    struct raw_sample *sample = &ring->sample;
    sample->record = record;
    sample->frames = (const uint64_t *)(record + 1);
    sample->miss = NULL;
    sample->labels = (struct span){0};
    sample->snapshot.pieces.count = 0;
    size_t kept = 0;
    vector_for_each(attachment, &ring->waiting) {
        if (attachment->header->slot != record->header.slot)
            ring->waiting.items[kept++] = *attachment;
        else if (attachment->header->time == record->header.time)
            attach(sample, attachment);
    }
    ring->waiting.count = kept;
    return sample;
}

/* An attachment whose sample found no room must not hold the ring up for ever. */
static void drop_orphans(struct ring *ring)
{
    int64_t oldest = ring->waiting.count ? clock_read(CLOCK_MONOTONIC) - SECOND : 0;
    size_t count = 0;
    while (count < ring->waiting.count && (int64_t)ring->waiting.items[count].header->time < oldest)
        count++;
    vector_remove(&ring->waiting, 0, count);
}

static void give_back(struct ring *ring)
{
    uint64_t position = ring->waiting.count ? ring->waiting.items[0].position : ring->position;
    __atomic_store_n(ring->consumer_position, position, __ATOMIC_RELEASE);
}

struct raw_sample *ring_next(struct ring *ring, uint64_t end)
{
    give_back(ring);
    while (ring->position < end) {
        uint64_t position = ring->position;
        const uint8_t *start = ring->data + (position & (ring->size - 1));
        uint32_t size = __atomic_load_n((const uint32_t *)start, __ATOMIC_ACQUIRE);
        if (size & BPF_RINGBUF_BUSY_BIT)
            return NULL;
        ring->position += BPF_RINGBUF_HDR_SZ + ((size + 7) & ~7U);
        const struct record_header *header =
            (const struct record_header *)(start + BPF_RINGBUF_HDR_SZ);
        if (header->type == RECORD_SAMPLE)
            return assemble(ring, (const struct sample_record *)header);
        if (header->type == RECORD_CPUS_CHANGED)
            ring->cpus_changed_at =
                ring->cpus_changed_at ? ring->cpus_changed_at : (int64_t)header->time;
        else if (header->type == RECORD_TOTALS)
            vector_push(&ring->totals, *(const struct totals_record *)header);
        else
            vector_push(&ring->waiting, {header, size, position});
    }
    if (end == ring_end(ring))
        drop_orphans(ring);
    give_back(ring);
    return NULL;
}
