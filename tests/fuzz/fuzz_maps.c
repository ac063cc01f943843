/* The input is the text of /proc/PID/maps. It also stands in for a list of CPUs and a cgroup. */
#include "process/cgroups.h"
#include "process/cpu_list.h"
#include "process/procfs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_and_find(struct mappings *mappings, const struct mapping_report *report,
                         int64_t time)
{
    struct mapped_file *file = mapped_file_create(report, time);
    mappings_add(mappings, (struct mapping){report->start, report->end, report->offset, time,
                                            INT64_MAX, .file = file});
    const struct mapping *found = mappings_find(mappings, report->end - 1, time);
    if (!found || !found->file != !file ||
        (file && found->offset - found->start != report->offset - report->start))
        abort();
    uint64_t reached = 0;
    vector_for_each(mapping, &mappings->current) {
        if (mapping->start < reached || mapping->end <= mapping->start)
            abort();
        reached = mapping->end;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = memcpy(must_calloc(size + 1, 1), data, size);
    struct cpu_list cpus = {0};
    if (cpu_list_parse(text, &cpus) == 0 && cpu_list_end(&cpus) > MAX_CPUS)
        abort();
    char container[CONTAINER_ID_LENGTH + 1];
    if (cgroup_container_id(text, container) && !strstr(text, container))
        abort();

    CLEANUP(mappings_deinit) struct mappings mappings = {0};
    struct mapping_report report;
    int64_t time = 0;
    for (char *rest = text; procfs_next_mapping(&rest, &report);)
        add_and_find(&mappings, &report, ++time);
    mappings_forget_before(&mappings, time / 2);
    return 0;
}
