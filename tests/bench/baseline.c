/*
 * Usage: baseline HZ OBJECT|none COMMAND...
 * Runs a command under a cpu-clock event with baseline.bpf.c on it, or with nothing on it, and
 * prints the program's nanoseconds a sample.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: baseline HZ OBJECT|none COMMAND...");
    struct bpf_object *object = NULL;
    if (strcmp(argv[2], "none") != 0 &&
        (!(object = bpf_object__open(argv[2])) || bpf_object__load(object) < 0))
        err(1, "%s", argv[2]);
    pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        execvp(argv[3], argv + 3);
        err(1, "%s", argv[3]);
    }
    waitpid(child, NULL, WUNTRACED);
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof(attributes),
                                         .sample_period = 1000000000 / strtol(argv[1], NULL, 10),
                                         .disabled = 1,
                                         .enable_on_exec = 1};
    int event = syscall(SYS_perf_event_open, &attributes, child, -1, -1, 0);
    if (event < 0 || (object && ioctl(event, PERF_EVENT_IOC_SET_BPF,
                                      bpf_program__fd(bpf_object__next_program(object, NULL))) < 0))
        err(1, "perf event");
    kill(child, SIGCONT);
    waitpid(child, NULL, 0);

    __u64 totals[2];
    if (object && bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, ".bss"), &(int){0},
                                      totals) == 0)
        printf("%f\n", (double)totals[1] / (double)totals[0]);
    return 0;
}
