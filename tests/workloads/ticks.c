/* Programs that a sampling clock finds hard. Usage: PROGRAM SCENE MILLISECONDS */
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "work.h"

static double cycle; /* in milliseconds */

static inline int is_early_in_cycle(void)
{
    double cycles = wall_milliseconds() / cycle;
    return cycles - (double)(long)cycles < 0.3;
}

FRAME static void early(void)
{
    while (is_early_in_cycle())
        continue;
}

FRAME static void late(void)
{
    while (!is_early_in_cycle())
        continue;
}

/* Spends 30% of each cycle in `early`, by the clock. $CYCLE is in nanoseconds. */
FRAME static void in_step(double milliseconds)
{
    cycle = strtod(getenv("CYCLE") ?: "1e6", NULL) / 1e6;
    REPEAT_FOR(milliseconds) {
        early();
        late();
    }
}

/* The kernel runs no sampler while it copies a map's value. */
FRAME static void in_map(double milliseconds)
{
    static char value[1 << 18];
    uint32_t key = 0;
    union bpf_attr array = {.map_type = BPF_MAP_TYPE_ARRAY,
                            .key_size = sizeof(key),
                            .value_size = sizeof(value),
                            .max_entries = 1};
    union bpf_attr lookup = {.map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &array, sizeof(array)),
                             .key = (uintptr_t)&key,
                             .value = (uintptr_t)value};
    REPEAT_FOR(milliseconds)
        if (syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof(lookup)) < 0)
            abort();
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"in_step", in_step}, {"in_map", in_map}, {0}};
    return play_scene(scenes, argc, argv);
}
