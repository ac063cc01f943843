/*
 * Reads the BPF ring buffer, and puts each sample together with its attachments.
 *
 * libbpf's reader will not do: it cannot stop at a chosen position, and it frees each record at
 * once, so stacks would have to be copied out while their samples are still on the way.
 */
#pragma once

#include "records.h"
#include "unwind/snapshot.h"

/* All of it is in the ring, and valid until the next call on that. */
struct raw_sample {
    const struct sample_record *record;
    const uint64_t *frames;
    const struct miss_record *miss; /* or NULL */
    struct snapshot snapshot;
    struct span labels;
    byte_vector fetched_labels; /* holds `labels` for a thread that is asleep */
};

struct attachment {
    const struct record_header *header;
    uint32_t size;
    uint64_t position;
};

struct ring {
    uint64_t *consumer_position;
    const uint64_t *producer_position;
    const uint8_t *data; /* its start is mapped again after its end, so that no record wraps */
    size_t size;
    uint64_t position;
    VECTOR(struct attachment) waiting;
    struct raw_sample sample;
    /* The other records, for the caller to take. */
    VECTOR(struct totals_record) totals;
    int64_t cpus_changed_at; /* or 0 */
};

int ring_init(struct ring *ring, int descriptor, size_t size);
void ring_deinit(struct ring *ring);

/* Every record before this position has a time before now. */
uint64_t ring_end(const struct ring *ring);
/* NULL when there are no more samples before `end`. */
struct raw_sample *ring_next(struct ring *ring, uint64_t end);
