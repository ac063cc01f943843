/* Which binary a futex's variable is sought in. */
#include "sources/waits/objects.h"
#include "unit.h"

#define PROGRAM 0x560000000000ULL
#define LIBC 0x7f0000000000ULL
#define LOCK (PROGRAM + 0x5340)

enum {
    NO_BINARY = 0
};

struct scene {
    struct recording_writer writer;
    struct wait_objects objects;
};

static int set_up(void **state)
{
    struct scene *scene = *state = must_calloc(1, sizeof(*scene));
    recording_writer_init(&scene->writer, 1, false);
    return 0;
}

/* Its files are only there to be told from NULL. */
static void end_recording(struct scene *scene)
{
    struct recording *taken = recording_writer_take(&scene->writer, 0);
    taken->mappings.count = 0;
    recording_destroy(taken);
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    end_recording(scene);
    recording_writer_deinit(&scene->writer);
    wait_objects_deinit(&scene->objects);
    free(scene);
    return 0;
}

static void add_frame_in(struct scene *scene, uint64_t start)
{
    static struct target_file file;
    struct recording *recording = scene->writer.recording;
    uint32_t index = 0;
    while (index < recording->mappings.count && recording->mappings.items[index].start != start)
        index++;
    if (index == recording->mappings.count)
        vector_push(&recording->mappings, {.start = start, .file = &file});
    struct recorded_frame frame = {RECORDED_NATIVE, index, .id = start};
    recording_writer_add_known_frame(&scene->writer, recording_add_frame(recording, frame), false);
}

/* A wait in libc, which the program called. Returns its label's number. */
static int64_t add_wait(struct scene *scene, uint32_t pid, uint64_t futex, enum stack_end end)
{
    add_frame_in(scene, LIBC);
    if (end == STACK_WHOLE)
        add_frame_in(scene, PROGRAM);
    uint32_t stack = recording_writer_end_stack(&scene->writer, end).id;
    struct wait_object object = {.kind = OBJECT_FUTEX, .address = futex};
    struct sample_record sample = {.pid = pid};
    return wait_object_label(&scene->objects, &object, &sample, &scene->writer, stack).number;
}

/* The start of the binary to ask. */
static uint64_t binary_of(const struct scene *scene, int64_t number, uint64_t futex)
{
    if (!number)
        return NO_BINARY;
    const struct recording *recording = scene->writer.recording;
    struct recorded_variable variable = recording->variables.items[number - 1];
    assert_int_equal(variable.address, futex);
    return variable.mapping == VARIABLE_HAS_NO_MAPPING
               ? NO_BINARY
               : recording->mappings.items[variable.mapping].start;
}

static uint64_t wait_on(struct scene *scene, uint32_t pid, uint64_t futex, enum stack_end end)
{
    return binary_of(scene, add_wait(scene, pid, futex, end), futex);
}

static void a_later_whole_stack_names_the_lock_of_an_incomplete_one(void **state)
{
    int64_t early = add_wait(*state, 1, LOCK, STACK_THREAD_WOKE);
    int64_t of_another_process = add_wait(*state, 2, LOCK, STACK_THREAD_WOKE);
    assert_int_equal(binary_of(*state, early, LOCK), NO_BINARY);
    assert_int_equal(wait_on(*state, 1, LOCK, STACK_WHOLE), PROGRAM);
    assert_int_equal(binary_of(*state, early, LOCK), PROGRAM);
    assert_int_equal(binary_of(*state, of_another_process, LOCK), NO_BINARY);
}

static void a_lock_keeps_its_name_among_too_many_futexes(void **state)
{
    assert_int_equal(wait_on(*state, 1, LOCK, STACK_WHOLE), PROGRAM);
    for (uint64_t i = 1; i <= MOST_VARIABLES; i++)
        add_wait(*state, 1, LOCK + 64 * i, STACK_THREAD_WOKE);
    assert_int_equal(wait_on(*state, 1, LOCK + 4, STACK_WHOLE), PROGRAM);
    for (uint64_t i = 1; i <= MOST_VARIABLES; i++)
        add_wait(*state, 1, LOCK + 64 * i, STACK_WHOLE);
    assert_int_equal(wait_on(*state, 1, LOCK + 8, STACK_WHOLE), NO_BINARY);
    assert_int_equal(wait_on(*state, 1, LOCK, STACK_WHOLE), PROGRAM);
    assert_int_equal(wait_on(*state, 1, LOCK, STACK_THREAD_WOKE), PROGRAM);
    assert_int_equal(wait_on(*state, 2, LOCK, STACK_WHOLE), PROGRAM);
}

static void an_incomplete_stack_names_a_lock_as_a_whole_one_did(void **state)
{
    assert_int_equal(wait_on(*state, 1, LOCK, STACK_WHOLE), PROGRAM);
    assert_int_equal(wait_on(*state, 1, LOCK, STACK_THREAD_WOKE), PROGRAM);
    assert_int_equal(wait_on(*state, 1, LIBC + 8, STACK_THREAD_WOKE), LIBC);
}

static void no_name_is_taken_from_another_process_lock_or_recording(void **state)
{
    assert_int_equal(wait_on(*state, 1, LOCK, STACK_WHOLE), PROGRAM);
    assert_int_equal(wait_on(*state, 2, LOCK, STACK_THREAD_WOKE), NO_BINARY);
    assert_int_equal(wait_on(*state, 1, LOCK + 8, STACK_THREAD_WOKE), NO_BINARY);
    assert_int_equal(wait_on(*state, 1 ^ 8, LOCK ^ 8, STACK_THREAD_WOKE), NO_BINARY);
    end_recording(*state);
    assert_int_equal(wait_on(*state, 1, LOCK, STACK_THREAD_WOKE), NO_BINARY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_incomplete_stack_names_a_lock_as_a_whole_one_did, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_later_whole_stack_names_the_lock_of_an_incomplete_one,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_lock_keeps_its_name_among_too_many_futexes, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(no_name_is_taken_from_another_process_lock_or_recording,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
