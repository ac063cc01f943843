/* Puts probes on its own functions, as a tracer would. Usage: PROGRAM SCENE MILLISECONDS */
#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../work.h"
#include "assembly.h"

extern const char __executable_start[];

static void place_probe(const void *code, bool is_for_return)
{
    char type[16] = "";
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    if (!file || !fgets(type, sizeof(type), file))
        err(1, "uprobes");
    fclose(file);
    struct perf_event_attr probe = {.type = atoi(type),
                                    .size = sizeof(probe),
                                    .config = is_for_return,
                                    .uprobe_path = (unsigned long)"/proc/self/exe",
                                    .probe_offset = (const char *)code - __executable_start};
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
    place_probe(outer, true);
    place_probe(jumps_on, true);
    place_probe(middle, true);
    REPEAT_FOR(milliseconds)
        outer();
}

/* The kernel emulates a push, and steps over the others. Its caller has no frame to speak of. */
void brief(void);
void calls_brief(void);
ASSEMBLY(brief, "push %rbx\n.cfi_def_cfa_offset 16\npush %rbp\n.cfi_def_cfa_offset 24\n"
                "sub $8, %rsp\n.cfi_def_cfa_offset 32\nadd $8, %rsp\n.cfi_def_cfa_offset 24\n"
                "pop %rbp\n.cfi_def_cfa_offset 16\npop %rbx\n.cfi_def_cfa_offset 8\nret");
ASSEMBLY(calls_brief, "call brief\nret");
/* The kernel emulates a direct call, and mends the return address of any other once it has run. */
void calls_through(void (*callee)(void));
ASSEMBLY(calls_through, "call *%rdi\nret");

/* Until a thread's first hit is over, the kernel has no record that it meets probes. */
FRAME static void first_hit(void)
{
    calls_through(calls_brief);
}

static int number_in(const char *variable)
{
    return atoi(getenv(variable) ?: "0");
}

FRAME static void stepped(double milliseconds)
{
    const char *const functions[] = {(char *)calls_through, (char *)calls_brief, (char *)brief};
    place_probe(functions[number_in("DEPTH")] + number_in("OFFSET"), number_in("IS_FOR_RETURN"));
    first_hit();
    REPEAT_FOR(milliseconds)
        for (int i = 0; i < 100; i++)
            calls_through(calls_brief);
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"probed", probed}, {"stepped", stepped}, {0}};
    return play_scene(scenes, argc, argv);
}
