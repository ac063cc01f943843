/*
 * What this host and this process are like, as far as sampling goes. These are readings only;
 * host/findings.h says what follows from them.
 */
#pragma once

#include <stdint.h>
#include <sys/resource.h>

#include "host/kernel_version.h"

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

enum lockdown {
    LOCKDOWN_NONE,
    LOCKDOWN_INTEGRITY,
    LOCKDOWN_CONFIDENTIALITY,
};

struct host_facts {
    struct kernel_version kernel;
    bool is_realtime;
    uint64_t capabilities; /* the effective set, a bit each */
    bool in_user_namespace;
    bool in_pid_namespace;
    bool under_seccomp;
    bool has_own_proc; /* /proc is mounted, and numbers processes as this process does */
    bool has_btf;
    int btf_file_error; /* -ENODATA if the file that the user gave holds no BTF */
    enum lockdown lockdown;
    int bpf_error;  /* from creating a ring buffer: 0 or a negative errno */
    int perf_error; /* from opening a cpu-clock event */
    long kptr_restrict;
    long perf_paranoid;
    long max_sample_rate;
    long online_cpus;
    rlim_t descriptor_limit;
    rlim_t memlock_limit;
};

/* `btf_path` may be NULL. */
void host_facts_read(const char *btf_path, struct host_facts *facts);

/* Raises the limits on descriptors and locked memory as far as this process may. */
void host_raise_limits(void);
