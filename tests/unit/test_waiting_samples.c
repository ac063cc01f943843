/* The queue of samples that wait for a worker. */
#include "capture/stacks/waiting_samples.h"
#include "unit.h"

struct scene {
    struct waiting_samples waiting;
    struct worker_pool pool;
    u64_vector retried; /* the samples' numbers */
};

static void add(struct scene *scene, uint32_t number, uint64_t key, size_t walked_frames)
{
    struct stack_progress progress = {.awaited = {&scene->pool, key}};
    walker_begin(&progress.walk, &(struct miss_record){0});
    vector_resize(&progress.walk.frames, walked_frames);
    waiting_samples_add(&scene->waiting,
                        &(struct raw_sample){.record = &(struct sample_record){.tid = number}},
                        &progress);
}

static bool note_retry(void *context, struct raw_sample *sample, struct stack_progress *progress,
                       bool may_wait)
{
    (void)progress;
    (void)may_wait;
    vector_push(&((struct scene *)context)->retried, sample->record->tid);
    return true;
}

static void scene_deinit(struct scene *scene)
{
    waiting_samples_deinit(&scene->waiting);
    table_deinit(&scene->pool.unfinished);
    vector_deinit(&scene->retried);
}

TEST(a_sample_keeps_room_only_for_its_frames_and_they_are_counted)
{
    CLEANUP(scene_deinit) struct scene scene = {0};
    add(&scene, 1, 7, 2);
    assert_int_equal(scene.waiting.queue.items[0].waiter->progress.walk.frames.capacity, 2);
    size_t shallow = scene.waiting.bytes;
    add(&scene, 2, 7, 102);
    assert_int_equal(scene.waiting.bytes, 2 * shallow + 100 * sizeof(struct walked_frame));
}

TEST(an_answer_wakes_its_own_samples_and_those_without_a_job)
{
    CLEANUP(scene_deinit) struct scene scene = {.waiting.byte_limit = SIZE_MAX};
    const uint64_t first = 7;
    const uint64_t second = 8;
    table_insert(&scene.pool.unfinished, first);
    table_insert(&scene.pool.unfinished, second);
    add(&scene, 1, first, 1);
    add(&scene, 2, second, 1);
    add(&scene, 3, 9, 1);
    add(&scene, 4, first, 1);

    table_remove(&scene.pool.unfinished, first);
    waiting_samples_retry(&scene.waiting, &first, 0, note_retry, &scene);
    assert_int_equal(scene.retried.count, 3);
    assert_memory_equal(scene.retried.items, ((uint64_t[]){1, 3, 4}), 3 * sizeof(uint64_t));

    waiting_samples_retry(&scene.waiting, NULL, FOREVER, note_retry, &scene);
    assert_int_equal(scene.retried.count, 4);
    assert_int_equal(scene.waiting.queue.count + scene.waiting.bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_keeps_room_only_for_its_frames_and_they_are_counted),
        cmocka_unit_test(an_answer_wakes_its_own_samples_and_those_without_a_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
