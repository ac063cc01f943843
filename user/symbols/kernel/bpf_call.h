/* The bpf system call itself. Only capture links libbpf, and naming needs very little. */
#pragma once

#include <errno.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel wants every unused byte to be zero, which an initializer does not promise. */
static inline union bpf_attr *cleared(union bpf_attr *request)
{
    return memset(request, 0, sizeof(*request));
}

static inline int bpf_call(enum bpf_cmd command, union bpf_attr *request)
{
    int result = syscall(SYS_bpf, command, request, sizeof(*request));
    return result < 0 ? -errno : result;
}
