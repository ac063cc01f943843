/*
 * Loads a BPF program, runs it for 300 ms of CPU time and unloads it. The thread has its name.
 *   bpf_spinner           one program, "spinner"
 *   bpf_spinner forever   says "ready", and runs that one for ever
 *   bpf_spinner turns     "turn0", "turn1" and so on, until one lies where the one before it did
 *   bpf_spinner replaced  says "ready" with "spinner" loaded; after a line, does as for `turns`
 */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    LENGTH = 2000
};

static int load(const char *name)
{
    static struct bpf_insn code[LENGTH] = {{.code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = 1}};
    for (int i = 1; i < LENGTH - 1; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_X};
    code[LENGTH - 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
    union bpf_attr request;
    memset(&request, 0, sizeof(request));
    request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    request.insn_cnt = LENGTH;
    request.insns = (uintptr_t)code;
    request.license = (uintptr_t) "GPL";
    snprintf(request.prog_name, sizeof(request.prog_name), "%s", name);
    return syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
}

static uint64_t address_of(int program)
{
    uint64_t address = 0;
    struct bpf_prog_info info = {.nr_jited_ksyms = 1, .jited_ksyms = (uintptr_t)&address};
    union bpf_attr request;
    memset(&request, 0, sizeof(request));
    request.info.bpf_fd = program;
    request.info.info_len = sizeof(info);
    request.info.info = (uintptr_t)&info;
    syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request));
    return address;
}

/* Returns where the program was. */
static uint64_t spin(int program, const char *name)
{
    char packet[64] = {0};
    union bpf_attr request;
    memset(&request, 0, sizeof(request));
    request.test.prog_fd = program;
    request.test.data_in = (uintptr_t)packet;
    request.test.data_size_in = sizeof(packet);
    request.test.repeat = 2000;
    prctl(PR_SET_NAME, name);
    for (clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;)
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof(request)) < 0) {
            perror("bpf");
            exit(1);
        }
    return address_of(program);
}

static void take_turns(int program, const char *first_name)
{
    uint64_t previous = spin(program, first_name);
    for (int turn = 1;; turn++) {
        char name[16];
        snprintf(name, sizeof(name), "turn%d", turn);
        close(program);
        usleep(200000); /* the kernel frees it after a grace period */
        program = load(name);
        uint64_t address = spin(program, name);
        /* Each starts a random few bytes into its place. */
        if (llabs((long long)(address - previous)) < LENGTH)
            return;
        previous = address;
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    const char *name = strcmp(mode, "turns") == 0 ? "turn0" : "spinner";
    int program = load(name);
    puts("ready");
    fflush(stdout);
    if (strcmp(mode, "replaced") == 0)
        getchar();
    while (strcmp(mode, "forever") == 0)
        spin(program, name);
    if (mode[0])
        take_turns(program, name);
    else
        spin(program, name);
    return 0;
}
