#include "capture/kernel/task_events.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/cursor.h"

/* A mapping with the longest path. */
enum {
    LARGEST_RECORD = PATH_MAX + 256
};

void task_events_deinit(struct task_events *events)
{
    vector_for_each(event, &events->queue)
        free((char *)event->mapping.path);
    vector_deinit(&events->queue);
    vector_deinit(&events->rings);
}

void task_events_add_ring(struct task_events *events, struct perf_event_mmap_page *page)
{
    vector_push(&events->rings, {page, clock_read(CLOCK_MONOTONIC)});
}

static void read_mapping(struct cursor *body, struct mapping_report *mapping)
{
    mapping->start = cursor_u64(body);
    mapping->end = mapping->start + cursor_u64(body);
    mapping->offset = cursor_u64(body);
    uint32_t major = cursor_u32(body);
    mapping->device = makedev(major, cursor_u32(body));
    mapping->inode = cursor_u64(body);
    mapping->generation = cursor_u64(body);
    mapping->is_writable = cursor_u32(body) & PROT_WRITE;
    cursor_u32(body); /* flags */
    mapping->path = cursor_string(body);
}

/* Tasks outside the profiler's namespace have PID 0. */
static bool parse(const struct perf_event_header *header, struct cursor *body,
                  struct task_event *event)
{
    switch (header->type) {
    case PERF_RECORD_FORK:
        event->kind = EVENT_FORK;
        event->pid = cursor_u32(body);
        event->parent = cursor_u32(body);
        return event->pid && event->pid == (pid_t)cursor_u32(body); /* and so not a thread */
    case PERF_RECORD_COMM:
        event->kind = EVENT_EXEC;
        event->pid = cursor_u32(body);
        return event->pid && (header->misc & PERF_RECORD_MISC_COMM_EXEC);
    case PERF_RECORD_MMAP2:
        event->kind = EVENT_MAPPING;
        event->pid = cursor_u32(body);
        cursor_u32(body);
        read_mapping(body, &event->mapping);
        return event->pid;
    case PERF_RECORD_KSYMBOL: {
        event->kind = EVENT_KERNEL_SYMBOL;
        event->mapping.start = cursor_u64(body);
        event->mapping.end = event->mapping.start + cursor_u32(body);
        uint16_t flags = cursor_u32(body) >> 16;
        event->mapping.path = cursor_string(body);
        return !(flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
    }
    default:
        return false;
    }
}

/* It comes last. But a symbol's record grows by unwritten bytes for each earlier listener. */
static size_t offset_of_time(const struct perf_event_header *header, struct span bytes)
{
    if (header->type != PERF_RECORD_KSYMBOL)
        return header->size - sizeof(uint64_t);
    size_t name_offset = sizeof(*header) + 2 * sizeof(uint64_t);
    struct cursor name = cursor_at(bytes, name_offset);
    return name_offset + roundup(strlen(cursor_string(&name)) + 1, sizeof(uint64_t));
}

/* Returns the record's time. */
static int64_t take_record(struct task_events *events, const struct perf_event_header *header)
{
    struct span bytes = {(const uint8_t *)header, header->size};
    if (events->tap)
        events->tap->on_task_event(events->tap, bytes);
    struct cursor body = cursor_at(bytes, offset_of_time(header, bytes));
    struct task_event event = {.time = (int64_t)cursor_u64(&body) + events->clock_offset};
    body = cursor_at(bytes, sizeof(*header));
    if (header->type == PERF_RECORD_LOST) {
        cursor_u64(&body);
        events->lost += cursor_u64(&body);
    }
    events->throttles += header->type == PERF_RECORD_THROTTLE;
    if (parse(header, &body, &event) && !body.failed) {
        event.mapping.path = event.mapping.path ? must_strdup(event.mapping.path) : NULL;
        vector_push(&events->queue, event);
    }
    return event.time;
}

static void read_ring(struct task_events *events, struct task_ring *ring)
{
    struct perf_event_mmap_page *page = ring->page;
    const uint8_t *data = (const uint8_t *)page + page->data_offset;
    uint64_t first = page->data_tail;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    if (head == first)
        return;
    for (uint64_t tail = first; tail < head;) {
        uint64_t record[LARGEST_RECORD / sizeof(uint64_t)];
        size_t offset = tail % page->data_size;
        size_t size = ((const struct perf_event_header *)(data + offset))->size;
        size_t before_wrap = MIN(size, page->data_size - offset);
        if (size <= sizeof(record)) {
            memcpy(record, data + offset, before_wrap);
            memcpy((uint8_t *)record + before_wrap, data, size - before_wrap);
            int64_t time = take_record(events, (const struct perf_event_header *)record);
            /* In a ring this full, a small record can follow larger ones that were lost. */
            if (tail - first + LARGEST_RECORD <= page->data_size)
                ring->complete_until = time;
        }
        tail += size;
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_SEQ_CST);
    /* The kernel owns up to a loss only with its next event, too late for the samples between. */
    if (__atomic_load_n(&page->data_head, __ATOMIC_SEQ_CST) - first + LARGEST_RECORD >
        page->data_size)
        vector_push(&events->queue,
                    {EVENT_LOSS, ring->complete_until, .until = clock_read(CLOCK_MONOTONIC)});
}

static int compare_times(const void *left_pointer, const void *right_pointer)
{
    const struct task_event *left = left_pointer;
    const struct task_event *right = right_pointer;
    return left->time != right->time ? COMPARE(left->time, right->time)
                                     : COMPARE(left->kind, right->kind);
}

void task_events_drain(struct task_events *events, task_event_handler *handle, void *context)
{
    /* A later event waits, since one that led to it may be in a ring that was already read. */
    int64_t start = clock_read(CLOCK_MONOTONIC);
    vector_for_each(ring, &events->rings)
        read_ring(events, ring);
    vector_sort(&events->queue, compare_times);
    size_t count = vector_count_up_to(&events->queue, time, start);
    for (size_t i = 0; i < count; i++) {
        handle(&events->queue.items[i], context);
        free((char *)events->queue.items[i].mapping.path);
    }
    vector_remove(&events->queue, 0, count);
}
