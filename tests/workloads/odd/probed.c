/* Puts return probes on its own functions, as a tracer would. Usage: PROGRAM SCENE MILLISECONDS */
#include <err.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../work.h"

extern const char __executable_start[];

static void probe_return(void (*function)(void))
{
    char type[16] = "";
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    if (!file || !fgets(type, sizeof(type), file))
        err(1, "uprobes");
    fclose(file);
    struct perf_event_attr probe = {.type = atoi(type),
                                    .size = sizeof(probe),
                                    .config = 1,
                                    .uprobe_path = (unsigned long)"/proc/self/exe",
                                    .probe_offset = (const char *)function - __executable_start};
    if (syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0) < 0)
        err(1, "perf_event_open");
}

FRAME static void leaf(void)
{
    SPIN(3000000);
}

FRAME static void middle(void)
{
    leaf();
}

/* NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): only gcc builds this */
__attribute__((noipa)) static void jumps_on(void)
{
    middle();
}

FRAME static void outer(void)
{
    jumps_on();
}

FRAME static void probed(double milliseconds)
{
    probe_return(outer);
    probe_return(jumps_on);
    probe_return(middle);
    REPEAT_FOR(milliseconds)
        outer();
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"probed", probed}, {0}};
    return play_scene(scenes, argc, argv);
}
