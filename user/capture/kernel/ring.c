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
    raw_sample_deinit(&ring->sample);
    *ring = (struct ring){0};
}

uint64_t ring_end(const struct ring *ring)
{
    return __atomic_load_n(ring->producer_position, __ATOMIC_ACQUIRE);
}

static bool is_attachment(enum record_type type)
{
    return type == RECORD_MISS || type == RECORD_MEMORY || type == RECORD_LABELS ||
           type == RECORD_CHAIN || type == RECORD_DETAILS;
}

static void attach(struct raw_sample *sample, const struct attachment *attachment)
{
    if (attachment->header->type == RECORD_MISS) {
        sample->miss = (const struct miss_record *)attachment->header;
        return;
    }
    if (attachment->header->type == RECORD_CHAIN) {
        sample->chain = sampled_chain_at((const struct chain_summary *)(attachment->header + 1));
        return;
    }
    const struct bytes_record *record = (const struct bytes_record *)attachment->header;
    struct span bytes = {(const uint8_t *)(record + 1), attachment->size - sizeof(*record)};
    if (record->header.type == RECORD_LABELS) {
        sample->labels = bytes;
        sample->label_runtime = record->address;
    } else if (record->header.type == RECORD_DETAILS) {
        sample->details = bytes;
    } else {
        vector_push(&sample->snapshot.pieces, {record->address, bytes});
    }
}

static struct raw_sample *assemble(struct ring *ring, const struct sample_record *record)
{
    struct raw_sample *sample = &ring->sample;
    raw_sample_begin(sample, record, (const uint64_t *)(record + 1));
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

bool ring_next(struct ring *ring, uint64_t end, struct ring_item *item)
{
    give_back(ring);
    while (ring->position < end) {
        uint64_t position = ring->position;
        const uint8_t *start = ring->data + (position & (ring->size - 1));
        uint32_t size = __atomic_load_n((const uint32_t *)start, __ATOMIC_ACQUIRE);
        if (size & BPF_RINGBUF_BUSY_BIT)
            return false;
        ring->position += BPF_RINGBUF_HDR_SZ + ((size + 7) & ~7U);
        const struct record_header *header =
            (const struct record_header *)(start + BPF_RINGBUF_HDR_SZ);
        *item = (struct ring_item){.record = {(const uint8_t *)header, size}};
        if (ring->tap)
            ring->tap->on_record(ring->tap, item->record);
        if (header->type == RECORD_SAMPLE)
            item->sample = assemble(ring, (const struct sample_record *)header);
        if (!is_attachment(header->type))
            return true;
        vector_push(&ring->waiting, {header, size, position});
    }
    if (end == ring_end(ring))
        drop_orphans(ring);
    give_back(ring);
    return false;
}
