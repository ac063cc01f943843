/* Records that go ahead of a sample: copies of the target's memory, for the most part. */
#pragma once

#include "bpf/core/maps.h"

/* Enough to cross a large, untouched buffer in a stack whose top is not known. */
#define MAX_ABSENT_PAGES 16

/* Sends the first `size` of `attachment_bytes`. The ring's last quarter is kept from copies. */
INLINE int send_attachment(struct walk *walk, enum record_type type, __u64 address, __u64 size)
{
    OPAQUE(size);
    if (size > COPY_PAGE_SIZE ||
        (type != RECORD_DETAILS &&
         bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > settings.ring_size / 4 * 3))
        return 0;
    walk->attachment.header = walk->sample.header;
    walk->attachment.header.type = type;
    walk->attachment.address = address;
    return bpf_ringbuf_output(&records, &walk->attachment, sizeof(walk->attachment) + size,
                              BPF_RB_NO_WAKEUP) == 0;
}

/* Whether there is more to copy. */
GLOBAL int copy_next_page(__u32 slot, __u32 absent_limit)
{
    struct walk *walk = walk_of(slot);
    if (!walk || walk->copy_next >= walk->copy_end)
        return 0;
    __u64 address = walk->copy_next;
    __u64 size = COPY_PAGE_SIZE - address % COPY_PAGE_SIZE;
    if (size > walk->copy_end - address)
        size = walk->copy_end - address;
    OPAQUE(size);
    if (size > COPY_PAGE_SIZE)
        return 0;
    walk->copy_next += size;
    if (bpf_probe_read_user(walk->attachment_bytes, size, (void *)address) < 0)
        return ++walk->absent_pages < absent_limit;
    walk->absent_pages = 0;
    if (send_attachment(walk, RECORD_MEMORY, address, size))
        return 1;
    walk->miss.is_copy_cut = 1;
    return 0;
}

/*
 * Copies at most MAX_STACK_COPY bytes, skipping absent pages. An `end` of 0 means not known.
 * Returns how many pages were absent at the end.
 */
GLOBAL int copy_memory(__u32 slot, __u64 start, __u64 end)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    walk->copy_next = start;
    walk->copy_end = end ? end : start + MAX_STACK_COPY;
    walk->absent_pages = 0;
    __u32 absent_limit = end ? ~0U : MAX_ABSENT_PAGES;
    for (int page = 0; page <= MAX_STACK_COPY / COPY_PAGE_SIZE; page++)
        if (!copy_next_page(slot, absent_limit))
            break;
    return walk->absent_pages;
}

/* The first thread's stack ends where it began. */
INLINE __u64 first_stack_top(const struct walk *walk)
{
    return walk->miss.first_sp + 64;
}

/* libc keeps any other thread's stack just under its TLS. */
INLINE __u64 stack_top(struct walk *walk, __u64 sp)
{
    __u64 first_stack = first_stack_top(walk);
    if (first_stack - sp <= 4 * MAX_STACK_COPY)
        return first_stack;
    return walk->miss.thread_pointer - sp <= MAX_STACK_COPY ? walk->miss.thread_pointer : 0;
}
