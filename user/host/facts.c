#include "host/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "binary/binary.h"

/* The kernel gives its first namespaces these inode numbers. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU
#define FIRST_USER_NAMESPACE 0xEFFFFFFDU

static uint64_t read_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return (uint64_t)sets[1].effective << 32 | sets[0].effective;
}

static bool is_other_namespace(const char *path, ino_t first)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino != first;
}

static bool has_own_proc(void)
{
    char link[32] = {0};
    return readlink("/proc/self", link, sizeof(link) - 1) > 0 && strtol(link, NULL, 10) == getpid();
}

static enum lockdown read_lockdown(void)
{
    char line[4096];
    if (file_read_line("/sys/kernel/security/lockdown", line, sizeof(line)) == 0) {
        if (strstr(line, "[confidentiality]"))
            return LOCKDOWN_CONFIDENTIALITY;
        return strstr(line, "[integrity]") ? LOCKDOWN_INTEGRITY : LOCKDOWN_NONE;
    }
    /* Containers seldom have securityfs. */
    if (file_read_line("/proc/cmdline", line, sizeof(line)) < 0)
        return LOCKDOWN_NONE;
    if (strstr(line, "lockdown=confidentiality"))
        return LOCKDOWN_CONFIDENTIALITY;
    return strstr(line, "lockdown=integrity") ? LOCKDOWN_INTEGRITY : LOCKDOWN_NONE;
}

static int check_btf_file(const char *path)
{
    uint16_t magic = 0;
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || read(file, &magic, sizeof(magic)) < 0)
        return -errno;
    if (magic == BTF_MAGIC)
        return 0;
    AUTO_BINARY struct binary *binary = NULL;
    if (binary_create(TAKE(file, -1), path, &binary) < 0)
        return -ENODATA;
    return binary_find_section(binary, ".BTF") ? 0 : -ENODATA;
}

static int probe_bpf(void)
{
    union bpf_attr attributes;
    memset(&attributes, 0, sizeof(attributes));
    attributes.map_type = BPF_MAP_TYPE_RINGBUF;
    attributes.max_entries = getpagesize();
    AUTO_CLOSE int map = syscall(SYS_bpf, BPF_MAP_CREATE, &attributes, sizeof(attributes));
    return map < 0 ? -errno : 0;
}

static int probe_perf(void)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof(attributes),
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .disabled = 1};
    /* An event for a CPU, as the sampler's are: one for a task would patch the scheduler's code. */
    unsigned cpu = 0;
    syscall(SYS_getcpu, &cpu, NULL, NULL);
    AUTO_CLOSE int event =
        syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return event < 0 ? -errno : 0;
}

static long read_setting(const char *path, long otherwise)
{
    long number;
    return file_read_number(path, &number) == 0 ? number : otherwise;
}

static rlim_t read_limit(int resource)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

void host_facts_read(const char *btf_path, struct host_facts *facts)
{
    *facts = (struct host_facts){
        .kernel = kernel_version_running(),
        .is_realtime = kernel_running_is_realtime(),
        .capabilities = read_capabilities(),
        .in_user_namespace = is_other_namespace("/proc/self/ns/user", FIRST_USER_NAMESPACE),
        .in_pid_namespace = is_other_namespace("/proc/self/ns/pid", FIRST_PID_NAMESPACE),
        .under_seccomp = prctl(PR_GET_SECCOMP) > 0,
        .has_own_proc = has_own_proc(),
        .has_btf = access(KERNEL_BTF_PATH, R_OK) == 0,
        .btf_file_error = btf_path ? check_btf_file(btf_path) : 0,
        .lockdown = read_lockdown(),
        .bpf_error = probe_bpf(),
        .perf_error = probe_perf(),
        .kptr_restrict = read_setting("/proc/sys/kernel/kptr_restrict", 0),
        .perf_paranoid = read_setting("/proc/sys/kernel/perf_event_paranoid", 2),
        .max_sample_rate = read_setting("/proc/sys/kernel/perf_event_max_sample_rate", 0),
        .online_cpus = sysconf(_SC_NPROCESSORS_ONLN),
        .descriptor_limit = read_limit(RLIMIT_NOFILE),
        .memlock_limit = read_limit(RLIMIT_MEMLOCK),
    };
}

static void raise_limit(int resource, rlim_t wanted)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return;
    if (limit.rlim_max < wanted && setrlimit(resource, &(struct rlimit){wanted, wanted}) == 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
}

void host_raise_limits(void)
{
    raise_limit(RLIMIT_NOFILE, 65536);
    raise_limit(RLIMIT_MEMLOCK, RLIM_INFINITY);
}
