/*
 * Reads the BPF ring buffer, and puts each sample together with its attachments.
 *
 * libbpf's reader will not do: it cannot stop at a chosen position, and it frees each record at
 * once, so stacks would have to be copied out while their samples are still on the way.
 */
#pragma once

#include "capture/input_tap.h"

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
    struct input_tap *tap;
};

int ring_init(struct ring *ring, int descriptor, size_t size);
void ring_deinit(struct ring *ring);

/* Every record before this position has a time before now. */
uint64_t ring_end(const struct ring *ring);

/* A sample, or else a record that belongs to none. It is valid until the next call on the ring. */
struct ring_item {
    struct raw_sample *sample;
    struct span record;
};

/* False when there is no more before `end`. */
bool ring_next(struct ring *ring, uint64_t end, struct ring_item *item);
