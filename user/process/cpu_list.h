/* Lists of CPUs as the kernel and taskset write them: "0,2-5". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_CPUS = 8192
};

struct cpu_list {
    uint64_t words[MAX_CPUS / 64];
};

/* Adds to the list. */
int cpu_list_parse(const char *text, struct cpu_list *list);
/* `which` is "online" or "possible". */
int cpu_list_read(const char *which, struct cpu_list *list);
/* The highest CPU plus 1. */
unsigned cpu_list_end(const struct cpu_list *list);

static inline bool cpu_list_has(const struct cpu_list *list, unsigned cpu)
{
    return list->words[cpu / 64] >> cpu % 64 & 1;
}
