/* From the kernel's records to a profile, on made-up input whose order the tests choose. */
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "sandbox/spawner.h"
#include "support/fake_kernel.h"
#include "unit.h"

#define PID (MAX_PID - 1) /* that of no process, in all likelihood */
#define LIBRARY 0x7f0000000000ULL
#define STACK 0x7ffc00000000ULL

enum {
    EVENT_RING_SIZE = 8192,
    PAGE = 4096,
};

struct scene {
    struct capture_options options;
    struct fake_kernel *kernel;
    bool looks_newborn;
    int64_t time; /* in the past, and a microsecond later for each thing that happens */
};

static int64_t tick(struct scene *scene)
{
    return scene->time += MICROSECOND;
}

static bool send_event(struct scene *scene, uint32_t type, uint16_t misc, const void *body,
                       size_t body_size, const char *text)
{
    uint64_t record[(PATH_MAX + 256) / 8] = {0};
    size_t words = 1 + body_size / 8 + strlen(text) / 8 + 1;
    memcpy(record + 1, body, body_size);
    memcpy((char *)(record + 1) + body_size, text, strlen(text) + 1);
    record[words++] = tick(scene);
    memcpy(record, &(struct perf_event_header){type, misc, words * 8}, 8);
    return fake_kernel_send_task_event(scene->kernel, (struct span){(uint8_t *)record, words * 8});
}

static bool send_exec(struct scene *scene, uint32_t pid)
{
    const uint32_t ids[] = {pid, pid};
    return send_event(scene, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, ids, sizeof(ids), "a");
}

/* `status` is NULL for anonymous memory. */
static bool send_mapping(struct scene *scene, uint64_t start, const char *path,
                         const struct stat *status)
{
    struct {
        uint32_t pid, tid;
        uint64_t start, size, offset;
        uint32_t major, minor;
        uint64_t inode, generation, protection;
    } body = {PID, PID, start, .size = PAGE};
    if (status) {
        body.major = major(status->st_dev);
        body.minor = minor(status->st_dev);
        body.inode = status->st_ino;
    }
    return send_event(scene, PERF_RECORD_MMAP2, 0, &body, sizeof(body), path);
}

static struct sample_record next_sample(struct scene *scene, uint32_t slot,
                                        enum walk_outcome outcome)
{
    return (struct sample_record){{RECORD_SAMPLE, slot, tick(scene)},
                                  .pid = PID,
                                  .tid = PID,
                                  .outcome = outcome,
                                  .trigger = TRIGGER_clock};
}

#define SEND(scene, record) \
    fake_kernel_send_record((scene)->kernel, (struct span){(uint8_t *)&(record), sizeof(record)})

/* The thread is at `leaf`, and has a frame pointer that leads nowhere. */
static void send_miss(struct scene *scene, const struct sample_record *sample, uint64_t leaf)
{
    struct {
        struct bytes_record record;
        uint64_t words[4];
    } memory = {{sample->header, STACK}, {0}};
    memory.record.header.type = RECORD_MEMORY;
    struct miss_record miss = {sample->header, .position = {leaf, .is_exact = true}};
    miss.header.type = RECORD_MISS;
    miss.is_newborn = scene->looks_newborn;
    position_set(&miss.position, REGISTER_SP, STACK);
    position_set(&miss.position, REGISTER_FP, STACK);
    assert_true(SEND(scene, memory) && SEND(scene, miss));
}

static void send_sample_at(struct scene *scene, uint64_t leaf)
{
    struct sample_record sample = next_sample(scene, 0, WALK_MISSED);
    send_miss(scene, &sample, leaf);
    assert_true(SEND(scene, sample));
}

static int set_up(void **state)
{
    struct scene *scene = *state = must_calloc(1, sizeof(*scene));
    scene->options = (struct capture_options){.source = sources[0], .rate = 100};
    scene->time = clock_read(CLOCK_MONOTONIC) - 100 * MILLISECOND;
    scene->kernel = fake_kernel_create(&scene->options, EVENT_RING_SIZE, scene->time);
    return !send_exec(scene, PID) || !send_mapping(scene, LIBRARY, "//anon", NULL);
}

/* Every sample is accounted for, whatever a test has done. */
static int tear_down(void **state)
{
    struct scene *scene = *state;
    struct capture_stats stats = pipeline_stats(&scene->kernel->pipeline);
    fake_kernel_destroy(scene->kernel);
    free(scene);
    return !stats.taken ||
           stats.taken != stats.samples + capture_stats_lost(&stats) + stats.filtered;
}

static struct capture_stats drain(struct scene *scene)
{
    fake_kernel_drain(scene->kernel);
    return pipeline_stats(&scene->kernel->pipeline);
}

/* The kernel drops a record that is too large for what is left, and may still take a small one. */
static void a_gap_is_dated_from_when_the_ring_ran_short(void **state)
{
    struct scene *scene = *state;
    send_sample_at(scene, LIBRARY);
    char long_path[3000] = "/";
    memset(long_path + 1, 'x', sizeof(long_path) - 2);
    uint64_t unreported = LIBRARY + PAGE;
    while (send_mapping(scene, unreported, long_path, NULL))
        unreported += PAGE;
    send_sample_at(scene, unreported);
    assert_true(send_exec(scene, PID - 1));

    struct capture_stats stats = drain(scene);
    assert_int_equal(stats.task_event_gaps, 1);
    assert_int_equal(stats.samples, 2);
    assert_int_equal(stats.by_end[STACK_NOT_CODE], 0);
    assert_int_equal(stats.by_end[STACK_MAPPINGS_UNKNOWN], 1);
}

static void a_lost_notice_of_hotplug_is_acted_on(void **state)
{
    struct scene *scene = *state;
    send_sample_at(scene, LIBRARY);
    assert_int_equal(drain(scene).task_event_gaps, 0);
    scene->kernel->maps.counters[0].lost_cpu_changes++;
    assert_int_equal(drain(scene).task_event_gaps, 1);
    assert_true(scene->kernel->pipeline.cpus_changed_at);
}

static void a_ring_with_room_has_no_gap(void **state)
{
    struct scene *scene = *state;
    for (int round = 0; round < 200; round++) {
        assert_true(send_mapping(scene, LIBRARY + PAGE + round * PAGE, "//anon", NULL));
        send_sample_at(scene, LIBRARY + PAGE + round * PAGE);
        drain(scene);
    }
    struct capture_stats stats = drain(scene);
    assert_int_equal(stats.task_event_gaps, 0);
    assert_int_equal(stats.by_end[STACK_NO_FRAME_POINTER], 200);
}

/* The registers are the same after any system call that has returned 0. */
static void generated_code_that_looks_newborn_is_not_whole(void **state)
{
    struct scene *scene = *state;
    scene->looks_newborn = true;
    assert_true(send_mapping(scene, LIBRARY + PAGE, "//anon", NULL));
    send_sample_at(scene, LIBRARY + PAGE);
    struct capture_stats stats = drain(scene);
    assert_int_equal(stats.by_end[STACK_NO_FRAME_POINTER], 1);
    assert_int_equal(stats.by_end[STACK_WHOLE], 0);
}

static void a_thread_that_looks_newborn_is_not_whole_for_lack_of_a_file(void **state)
{
    struct scene *scene = *state;
    scene->looks_newborn = true;
    assert_true(send_mapping(scene, LIBRARY + PAGE, "/no/such/library.so",
                             &(struct stat){.st_dev = 1, .st_ino = 1}));
    send_sample_at(scene, LIBRARY + PAGE);
    struct capture_stats stats = drain(scene);
    assert_int_equal(stats.by_end[STACK_FILE_UNREADABLE], 1);
    assert_int_equal(stats.by_end[STACK_WHOLE], 0);
}

/* Those that see the file fail to read it, and the others find nothing there. */
static void a_sample_sees_the_mappings_of_its_own_moment(void **state)
{
    struct scene *scene = *state;
    send_sample_at(scene, LIBRARY + PAGE);
    assert_true(send_mapping(scene, LIBRARY + PAGE, "/no/such/library.so",
                             &(struct stat){.st_dev = 1, .st_ino = 1}));
    send_sample_at(scene, LIBRARY + PAGE);
    assert_true(send_exec(scene, PID));
    send_sample_at(scene, LIBRARY + PAGE);

    struct capture_stats stats = drain(scene);
    assert_int_equal(stats.by_end[STACK_NOT_CODE], 2);
    assert_int_equal(stats.by_end[STACK_FILE_UNREADABLE], 1);
}

static void attachments_of_two_cpus_may_be_mixed(void **state)
{
    struct scene *scene = *state;
    /* The ring takes an attachment that is a second old for an orphan. */
    scene->time += 3600 * SECOND;
    struct sample_record first = next_sample(scene, 0, WALK_MISSED);
    struct sample_record second = next_sample(scene, 1, WALK_MISSED);
    send_miss(scene, &first, LIBRARY);
    send_miss(scene, &second, STACK);
    assert_true(SEND(scene, second));
    assert_int_equal(drain(scene).by_end[STACK_NOT_CODE], 1);
    assert_true(SEND(scene, first));
    assert_int_equal(drain(scene).by_end[STACK_NO_FRAME_POINTER], 1);
}

static void every_sample_is_kept_lost_or_filtered(void **state)
{
    struct scene *scene = *state;
    struct sample_record early = next_sample(scene, 0, WALK_NO_USER_STACK);
    early.header.time -= SECOND;
    struct sample_record unknown = next_sample(scene, 0, WALK_WHOLE);
    unknown.user_stack = 1234;
    struct sample_record plain = next_sample(scene, 0, WALK_NO_USER_STACK);
    assert_true(SEND(scene, early) && SEND(scene, unknown));
    uint64_t kept = 0;
    while (SEND(scene, plain))
        kept++;

    struct capture_stats stats = drain(scene);
    assert_int_equal(stats.filtered, 1);
    assert_int_equal(stats.lost_to_unknown_stack, 1);
    assert_int_equal(stats.lost_to_full_ring, 1);
    assert_int_equal(stats.samples, kept);
    CLEANUP(profile_deinit) struct profile profile;
    fake_kernel_take_profile(scene->kernel, scene->time, &profile);
    assert_int_equal(profile_sample_count(&profile), 1);
    assert_int_equal(profile_values(&profile, 0)[0], kept);
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE(a_gap_is_dated_from_when_the_ring_ran_short),
        SCENE(a_lost_notice_of_hotplug_is_acted_on),
        SCENE(a_ring_with_room_has_no_gap),
        SCENE(generated_code_that_looks_newborn_is_not_whole),
        SCENE(a_thread_that_looks_newborn_is_not_whole_for_lack_of_a_file),
        SCENE(a_sample_sees_the_mappings_of_its_own_moment),
        SCENE(attachments_of_two_cpus_may_be_mixed),
        SCENE(every_sample_is_kept_lost_or_filtered),
    };
    return spawner_start() || cmocka_run_group_tests(tests, NULL, NULL);
}
