/* Address spaces and processes over time, and the text that describes them. */
#include "unit.h"

#include <sys/sysmacros.h>

#include "process/cgroups.h"
#include "process/cpu_list.h"
#include "process/mapping_list.h"
#include "process/target_memory.h"

enum {
    PAGE = 4096,
    PAGES = 24,
    STEPS = 200,
};

static void map(struct processes *processes, pid_t pid, int64_t time, const char *path)
{
    processes_note_mapping(processes, pid, time,
                           &(struct mapping_report){0x1000, 0x2000, .path = path});
}

static const char *mapped(struct processes *processes, pid_t pid, int64_t time)
{
    const struct process *process = processes_find(processes, pid, time);
    const struct mapping *mapping =
        process ? mappings_find(&process->mappings, 0x1800, time) : NULL;
    return !process ? "unknown" : mapping ? mapping->file->path : "nothing";
}

/* The model: for each moment and page, the step that mapped it and its page in the file. */
TEST(mappings_agree_with_a_model_at_every_moment)
{
    static struct {
        int step;
        int file_page;
    } model[STEPS][PAGES];
    CLEANUP(mappings_deinit) struct mappings mappings = {0};
    uint64_t seed = 5;
    for (int step = 1; step < STEPS; step++) {
        uint64_t first = next_random(&seed) % PAGES;
        uint64_t end = first + 1 + next_random(&seed) % (PAGES - first) % 6;
        bool is_file = next_random(&seed) % 3;
        struct mapping_report report = {.inode = step, .path = is_file ? "/file" : "//anon"};
        mappings_add(&mappings, (struct mapping){first * PAGE, end * PAGE, 0, step, FOREVER,
                                                 .file = mapped_file_create(&report, step)});
        memcpy(model[step], model[step - 1], sizeof(model[step]));
        for (uint64_t page = first; page < end; page++) {
            model[step][page].step = is_file ? step : -1;
            model[step][page].file_page = page - first;
        }
    }
    for (int time = 0; time < STEPS; time++) {
        for (uint64_t page = 0; page < PAGES; page++) {
            const struct mapping *found = mappings_find(&mappings, page * PAGE, time);
            if (model[time][page].step <= 0) {
                assert_true(found ? !found->file : model[time][page].step == 0);
                continue;
            }
            assert_int_equal(found->file->inode, model[time][page].step);
            assert_int_equal((found->offset + page * PAGE - found->start) / PAGE,
                             model[time][page].file_page);
        }
    }
}

TEST(a_pid_means_whoever_had_it_then)
{
    CLEANUP(processes_deinit) struct processes processes = {0};
    processes_note_exec(&processes, 1, 10);
    map(&processes, 1, 11, "/shell");
    processes_note_fork(&processes, 1, 2, 20);
    map(&processes, 1, 25, "/plugin (deleted)");
    processes_note_exec(&processes, 2, 30);
    map(&processes, 2, 35, "/compiler");
    processes_note_fork(&processes, 1, 2, 40);
    assert_string_equal(mapped(&processes, 1, 24), "/shell");
    assert_string_equal(mapped(&processes, 2, 29), "/shell");
    assert_string_equal(mapped(&processes, 2, 32), "nothing");
    assert_string_equal(mapped(&processes, 2, 39), "/compiler");
    assert_string_equal(mapped(&processes, 2, 40), "/plugin");

    processes_note_loss(&processes, 50, 60);
    map(&processes, 1, 55, "/too late");
    assert_string_equal(mapped(&processes, 1, 49), "/plugin");
    assert_string_equal(mapped(&processes, 1, 56), "unknown");
    assert_string_equal(mapped(&processes, 1, 61), "nothing");
    assert_true(processes_find(&processes, 1, 61)->is_unread);
}

TEST(maps_text)
{
    char text[] = "1000-2000 r--p 00000000 fe:01 7 /not code\n"
                  "garbage\n"
                  "2000-3000 r-xp 00001000 fe:01 7          /a path/with spaces\n"
                  "4000-5000 rwxp 00000000 00:00 0\n"
                  "6000-";
    char *at = text;
    struct mapping_report report;
    assert_true(procfs_next_mapping(&at, &report));
    assert_true(report.start == 0x2000 && report.end == 0x3000 && report.offset == 0x1000);
    assert_true(report.device == makedev(0xfe, 1) && report.inode == 7);
    assert_string_equal(report.path, "/a path/with spaces");
    assert_true(procfs_next_mapping(&at, &report));
    assert_null(mapped_file_create(&report, 0));
    assert_false(procfs_next_mapping(&at, &report));
}

#define ID "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"

TEST(container_ids)
{
    static const char *const containers[] = {
        "/docker/" ID,
        "/system.slice/docker-" ID ".scope",
        "/kubepods.slice/kubepods-pod12_34.slice/cri-containerd-" ID ".scope",
        "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" ID,
        "/kubepods.slice/crio-" ID ".scope",
        "/machine.slice/libpod-" ID ".scope/container",
    };
    static const char *const others[] = {"/", "/user.slice", "/docker/" ID "0",
                                         "/crio-conmon-" ID ".scope"};
    char id[CONTAINER_ID_LENGTH + 1];
    for (size_t i = 0; i < ARRAY_COUNT(containers); i++) {
        assert_true(cgroup_container_id(containers[i], id));
        assert_string_equal(id, ID);
    }
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        assert_false(cgroup_container_id(others[i], id));
}

TEST(cpu_lists)
{
    struct cpu_list list = {0};
    assert_int_equal(cpu_list_parse("0,2-4,70", &list), 0);
    assert_true(list.words[0] == 0x1d && cpu_list_end(&list) == 71);
    static const char *const bad[] = {"", "1,", "3-1", "-1", "1-", "9999999", "a"};
    for (size_t i = 0; i < ARRAY_COUNT(bad); i++)
        assert_true(cpu_list_parse(bad[i], &list) < 0);
}

static const char *listing;

static int read_listing(const struct target_reader *reader, pid_t pid, byte_vector *text,
                        char program[PATH_MAX])
{
    (void)reader;
    (void)pid;
    program[0] = '\0';
    vector_append(text, listing, strlen(listing) + 1);
    return 0;
}

static void no_events(void *context)
{
    (void)context;
}

static void code_that_has_gone_is_looked_for(void **state)
{
    (void)state;
    const struct list_reader reader = {&(struct target_reader){.read_maps = read_listing},
                                       .catch_up = no_events};
    const uint32_t pages = 0x100000 / getpagesize();
    struct processes processes = {0};
    processes_note_exec(&processes, 7, 10);
    processes_note_mapping(&processes, 7, 20,
                           &(struct mapping_report){0x1000, 0x101000, .inode = 1, .path = "/a"});
    struct process *process = processes_find(&processes, 7, 20);
    /* A sample from before an event does not count what that brought. */
    assert_false(process_may_have_lost_code(process, 15, 1));
    assert_false(process_may_have_lost_code(process, 30, pages));
    assert_true(process_may_have_lost_code(process, 40, pages - 1));

    listing = "1000-2000 r-xp 00005000 08:01 2 /b\n";
    assert_true(process_read_again(process, 40, &reader));
    assert_string_equal(mapped(&processes, 7, 39), "/a");
    assert_string_equal(mapped(&processes, 7, 40), "/b");
    /* What is only missing may have been there for the samples that are still to come. */
    assert_non_null(mappings_find(&process->mappings, 0x3000, 50));
    assert_null(mappings_find(&process->mappings, 0x3000, clock_read(CLOCK_MONOTONIC)));
    assert_false(process_may_have_lost_code(process, 50, pages - 1));
    processes_deinit(&processes);
}

#define UNTOUCHED_PAGE 0x7f0000000000ULL

static unsigned touch_count;

static bool read_nothing(const struct target_reader *reader, pid_t task, uint64_t address,
                         uint8_t page[TARGET_PAGE_SIZE])
{
    (void)reader, (void)task, (void)address;
    memset(page, 0, TARGET_PAGE_SIZE);
    return false;
}

static bool touch(const struct target_reader *reader, pid_t task, uint64_t address,
                  uint8_t page[TARGET_PAGE_SIZE])
{
    (void)reader, (void)task;
    touch_count++;
    memset(page, 1, TARGET_PAGE_SIZE);
    return address >= UNTOUCHED_PAGE && address < 2 * UNTOUCHED_PAGE;
}

TEST(stale_pointers_cause_few_waits_for_untouched_pages)
{
    const struct target_reader reader = {.read_page = read_nothing, .read_untouched_page = touch};
    struct allowance time = {0};
    AUTO_TARGET_MEMORY struct target_memory memory = {&reader, 1, .time = &time};
    for (uint64_t i = 1; i <= 200; i++)
        assert_int_equal(target_memory_number(&memory, i << 48, 1), 0);
    assert_int_equal(touch_count, 0);
    for (uint64_t i = 0; i < 100; i++)
        assert_int_equal(target_memory_number(&memory, UNTOUCHED_PAGE + i * TARGET_PAGE_SIZE, 1),
                         1);
    for (uint64_t i = 1; i <= 200; i++)
        assert_int_equal(target_memory_number(&memory, i * TARGET_PAGE_SIZE, 1), 0);
    assert_int_equal(touch_count, 100 + 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stale_pointers_cause_few_waits_for_untouched_pages),
        cmocka_unit_test(mappings_agree_with_a_model_at_every_moment),
        cmocka_unit_test(a_pid_means_whoever_had_it_then),
        cmocka_unit_test(code_that_has_gone_is_looked_for),
        cmocka_unit_test(maps_text),
        cmocka_unit_test(container_ids),
        cmocka_unit_test(cpu_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
