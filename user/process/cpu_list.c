#include "process/cpu_list.h"

#include <errno.h>

#include "base/file.h"

static bool take_cpu(const char **text, unsigned long *cpu)
{
    if (**text < '0' || **text > '9')
        return false;
    char *end;
    *cpu = strtoul(*text, &end, 10);
    *text = end;
    return *cpu < MAX_CPUS;
}

int cpu_list_parse(const char *text, struct cpu_list *list)
{
    for (;; text++) {
        unsigned long first;
        if (!take_cpu(&text, &first))
            return -EINVAL;
        unsigned long last = first;
        if (*text == '-' && (text++, !take_cpu(&text, &last) || last < first))
            return -EINVAL;
        for (unsigned long cpu = first; cpu <= last; cpu++)
            list->words[cpu / 64] |= 1ULL << cpu % 64;
        if (*text != ',')
            return *text ? -EINVAL : 0;
    }
}

int cpu_list_read(const char *which, struct cpu_list *list)
{
    char line[4096];
    AUTO_FREE char *path = must_format("/sys/devices/system/cpu/%s", which);
    *list = (struct cpu_list){0};
    int result = file_read_line(path, line, sizeof(line));
    return result < 0 ? result : cpu_list_parse(line, list);
}

unsigned cpu_list_end(const struct cpu_list *list)
{
    unsigned end = MAX_CPUS;
    while (end > 0 && !cpu_list_has(list, end - 1))
        end--;
    return end;
}
