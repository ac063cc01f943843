#include "sources/waits/sweep.h"

#include <errno.h>
#include <sys/uio.h>

enum {
    /* Few, so that each stack is read soon after its registers were. */
    BATCH_SIZE = 8,
    MAX_PAGES = 2 * MAX_USER_FRAMES,
};

struct sleeper {
    struct sampler *sampler;
    const struct sweep_record *record;
    VECTOR(uint8_t *) pages;
};

static bool is_still_waiting(const struct sleeper *sleeper)
{
    struct tracked_thread thread;
    return sampler_find_thread(sleeper->sampler, sleeper->record->thread, &thread) == 0 &&
           thread.turns == sleeper->record->turns;
}

static bool fetch_page(struct snapshot *snapshot, uint64_t address)
{
    struct sleeper *sleeper = snapshot->fetch_context;
    if (sleeper->pages.count == MAX_PAGES || snapshot->is_outdated)
        return false;
    uint8_t *page = must_realloc(NULL, COPY_PAGE_SIZE, 1);
    vector_push(&sleeper->pages, page);
    address -= address % COPY_PAGE_SIZE;
    struct iovec local = {page, COPY_PAGE_SIZE};
    struct iovec remote = {(void *)address, COPY_PAGE_SIZE};
    bool is_read =
        process_vm_readv(sleeper->record->sample.tid, &local, 1, &remote, 1, 0) == COPY_PAGE_SIZE;
    snapshot->is_outdated = !is_still_waiting(sleeper);
    if (is_read && !snapshot->is_outdated)
        vector_push(&snapshot->pieces, {address, {page, COPY_PAGE_SIZE}});
    return is_read && !snapshot->is_outdated;
}

static void add_sleeper(struct collector *collector, struct sweep_record *record)
{
    struct sleeper sleeper = {collector->sampler, record, {0}};
    if (record->sample.outcome == WALK_32_BIT) {
        record->frames[record->sample.kernel_frame_count] = record->miss.position.address;
        record->sample.user_frame_count = 1;
    }
    struct raw_sample sample = {
        .record = &record->sample,
        .frames = (const uint64_t *)record->frames,
        .miss = &record->miss,
        .snapshot = {.fetch = fetch_page, .fetch_context = &sleeper},
    };
    collector_add_sample(collector, &sample);
    vector_deinit(&sample.snapshot.pieces);
    vector_deinit(&sample.fetched_labels);
    vector_for_each(page, &sleeper.pages)
        free(*page);
    vector_deinit(&sleeper.pages);
}

int sweep_threads(struct collector *collector, void (*between_batches)(void *context),
                  void *context)
{
    AUTO_CLOSE int iterator = sampler_open_sweep(collector->sampler);
    if (iterator < 0)
        return iterator;
    struct sweep_record records[BATCH_SIZE];
    for (size_t filled = 0;;) {
        ssize_t got = read(iterator, (char *)records + filled, sizeof(records) - filled);
        if (got < 0 && errno != EAGAIN && errno != EINTR)
            return -errno;
        if (got == 0)
            return 0;
        filled += got > 0 ? got : 0;
        collector_catch_up(collector);
        size_t count = filled / sizeof(*records);
        for (size_t i = 0; i < count; i++)
            add_sleeper(collector, &records[i]);
        filled %= sizeof(*records);
        memmove(records, records + count, filled);
        between_batches(context);
    }
}
