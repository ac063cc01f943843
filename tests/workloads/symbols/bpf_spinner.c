/*
 * Loads a BPF program named "spinner", runs it for 300 ms of CPU time and unloads it. With an
 * argument it says "ready" and runs it for ever.
 */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    LENGTH = 2000
};

static int load(void)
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
    strcpy(request.prog_name, "spinner");
    return syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
}

int main(int argc, char **argv)
{
    (void)argv;
    char packet[64] = {0};
    union bpf_attr request;
    memset(&request, 0, sizeof(request));
    request.test.prog_fd = load();
    request.test.data_in = (uintptr_t)packet;
    request.test.data_size_in = sizeof(packet);
    request.test.repeat = 2000;
    puts("ready");
    fflush(stdout);
    while (argc > 1 || clock() < CLOCKS_PER_SEC * 3 / 10)
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof(request)) < 0) {
            perror("bpf");
            return 1;
        }
    return close(request.test.prog_fd);
}
