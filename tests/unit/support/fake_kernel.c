#include "fake_kernel.h"

#include <linux/bpf.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "symbols/namer.h"

enum {
    ROOM_TO_WRAP = 64 * 1024
};

/* The maps let go of it. */
static void *shared_memory(struct kernel_maps *maps, size_t count, size_t size)
{
    void *memory =
        mmap(NULL, count * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    vector_push(&maps->views, {memory, count * size});
    return memory;
}

#define FAKE_ARRAY(maps, name, count) \
    ((maps)->name = shared_memory(maps, count, sizeof(*(maps)->name)))

/* The hash maps have no descriptors, so writes to them fail, as a real kernel's may. */
static void create_maps(struct kernel_maps *maps, const struct capture_options *options)
{
    kernel_maps_init(maps);
    if (sizes_choose(options, &maps->sizes) < 0)
        abort();
    FAKE_ARRAY(maps, counters, maps->sizes.slots);
    FAKE_ARRAY(maps, target_ids, MAX_PID / 64);
    FAKE_ARRAY(maps, spaces, maps->sizes.spaces);
    FAKE_ARRAY(maps, space_mappings, maps->sizes.space_mappings);
    FAKE_ARRAY(maps, row_pool, maps->sizes.pool_words);
    FAKE_ARRAY(maps, rules, maps->sizes.rules);
    FAKE_ARRAY(maps, rule_cache, maps->sizes.cache_entries);
    FAKE_ARRAY(maps, stack_epoch, 1);
    FAKE_ARRAY(maps, current_generation, 1);
    FAKE_ARRAY(maps, is_polled, 1);
}

struct fake_kernel *fake_kernel_create(const struct capture_options *options,
                                       size_t event_ring_size, int64_t started_at)
{
    struct fake_kernel *kernel = must_calloc(1, sizeof(*kernel));
    struct kernel_maps *maps = &kernel->maps;
    create_maps(maps, options);
    kernel->ring = (struct ring){&kernel->consumer_position, &kernel->producer_position,
                                 shared_memory(maps, 1, maps->sizes.ring + ROOM_TO_WRAP),
                                 .size = maps->sizes.ring};
    kernel->event_page = shared_memory(maps, 1, sizeof(*kernel->event_page) + event_ring_size);
    kernel->event_page->data_offset = sizeof(*kernel->event_page);
    kernel->event_page->data_size = event_ring_size;

    struct pipeline *pipeline = &kernel->pipeline;
    kernel->poller = epoll_create1(EPOLL_CLOEXEC);
    pipeline_init(pipeline, options, maps, kernel->poller);
    pipeline_use_maps(pipeline);
    vector_push(&pipeline->events.rings, {kernel->event_page, .complete_until = started_at});
    pipeline->time.started_at = pipeline->writer.recording->start = started_at;
    return kernel;
}

void fake_kernel_destroy(struct fake_kernel *kernel)
{
    kernel->ring.consumer_position = NULL;
    kernel->ring.producer_position = NULL;
    ring_deinit(&kernel->ring);
    pipeline_deinit(&kernel->pipeline);
    kernel_maps_deinit(&kernel->maps);
    close(kernel->poller);
    free(kernel);
}

bool fake_kernel_send_record(struct fake_kernel *kernel, struct span record)
{
    size_t size = BPF_RINGBUF_HDR_SZ + (record.size + 7) / 8 * 8;
    bool has_room =
        kernel->producer_position + size - kernel->consumer_position <= kernel->ring.size;
    if (((const struct record_header *)record.data)->type == RECORD_SAMPLE) {
        kernel->maps.counters[0].taken++;
        kernel->maps.counters[0].lost += !has_room;
    }
    if (!has_room)
        return false;
    uint8_t *place = (uint8_t *)kernel->ring.data + kernel->producer_position % kernel->ring.size;
    *(uint32_t *)place = record.size;
    memcpy(place + BPF_RINGBUF_HDR_SZ, record.data, record.size);
    kernel->producer_position += size;
    return true;
}

bool fake_kernel_send_task_event(struct fake_kernel *kernel, struct span record)
{
    struct perf_event_mmap_page *page = kernel->event_page;
    if (page->data_head + record.size - page->data_tail > page->data_size)
        return false;
    for (size_t i = 0; i < record.size; i++)
        ((uint8_t *)page)[page->data_offset + page->data_head++ % page->data_size] = record.data[i];
    return true;
}

void fake_kernel_drain(struct fake_kernel *kernel)
{
    pipeline_drain(&kernel->pipeline, &kernel->ring);
    pipeline_settle(&kernel->pipeline, FOREVER);
}

void fake_kernel_take_profile(struct fake_kernel *kernel, int64_t end, struct profile *profile)
{
    profile_init(profile);
    for (const struct sample_type *type = kernel->pipeline.options->source->sample_types;
         type->name; type++)
        profile_add_sample_type(profile, type->name, type->unit);
    pipeline_stop_waiting(&kernel->pipeline);
    struct recording *recording = pipeline_take(&kernel->pipeline, end);
    struct namer *namer = namer_create(&(struct naming_options){0});
    namer_add(namer, recording, profile);
    namer_destroy(namer);
    recording_destroy(recording);
}
