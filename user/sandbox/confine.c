#include "sandbox/confine.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"

enum {
    NOBODY = 65534
};

/* It takes CAP_SETPCAP. Without that, no_new_privs keeps the bounding set out of reach. */
static void empty_bounding_set(void)
{
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;)
        capability++;
}

int confine_leave_root(void)
{
    empty_bounding_set();
    bool has_failed = (getuid() == 0 || geteuid() == 0) &&
                      (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
                       setresuid(NOBODY, NOBODY, NOBODY) < 0);
    return has_failed ? -errno : 0;
}

int confine_drop_capabilities(void)
{
    empty_bounding_set();
    /* Out of the terminal's reach. It fails only for one that has left already. */
    setsid();
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    /* Not dumpable, so that others of the same user cannot read the process's memory. */
    bool has_failed = syscall(SYS_capset, &header, none) < 0 ||
                      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
                      prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 || chdir("/") < 0;
    return has_failed ? -errno : 0;
}

int confine_drop_privileges(const char *who, struct error *error)
{
    int result = confine_leave_root();
    if (result < 0)
        return error_set(error, result,
                         "%s cannot give up root: %m; allow CAP_SETUID and "
                         "CAP_SETGID, or run as another user with capabilities",
                         who);
    result = confine_drop_capabilities();
    return result < 0 ? error_set(error, result, "%s cannot give up its privileges: %m", who) : 0;
}

void confine_limit_memory(uint64_t bytes)
{
    char line[256];
    file_read_line("/proc/self/statm", line, sizeof(line));
    uint64_t data_pages = 0;
    char *rest = line;
    for (int field = 0; field < 6; field++)
        data_pages = strtoull(rest, &rest, 10);
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = limit.rlim_max =
        MIN(limit.rlim_cur, data_pages * sysconf(_SC_PAGESIZE) + bytes);
    setrlimit(RLIMIT_DATA, &limit);
}

int confine_filter_system_calls(void)
{
    static const int calls[] = {
        SCMP_SYS(recvmsg),      SCMP_SYS(sendmsg),      SCMP_SYS(poll),
        SCMP_SYS(ppoll),        SCMP_SYS(pread64),      SCMP_SYS(write),
        SCMP_SYS(fstat),        SCMP_SYS(close),        SCMP_SYS(brk),
        SCMP_SYS(munmap),       SCMP_SYS(mremap),       SCMP_SYS(madvise),
        SCMP_SYS(rt_sigreturn), SCMP_SYS(rt_sigaction), SCMP_SYS(clock_gettime),
        SCMP_SYS(futex),        SCMP_SYS(uname),        SCMP_SYS(restart_syscall),
        SCMP_SYS(exit_group),
    };
    /* The C library asks for things that it can do without, so the rest fail and do not kill. */
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int result = filter ? 0 : -ENOSYS;
    for (size_t i = 0; i < ARRAY_COUNT(calls); i++)
        result = result ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
    /* Nothing new can be run, and no shared memory gets around the limit. */
    const struct scmp_arg_cmp is_data = SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0);
    const struct scmp_arg_cmp is_private =
        SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_GROWSDOWN, 0);
    result = result ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mprotect), 1, is_data);
    result =
        result ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 2, is_data, is_private);
    result = result ?: seccomp_load(filter);
    seccomp_release(filter);
    return result;
}

void confine_die_with(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
}

static int compare_descriptors(const void *left, const void *right)
{
    return COMPARE(*(const int *)left, *(const int *)right);
}

static void close_between(unsigned first, unsigned last)
{
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
        return;
    for (long limit = sysconf(_SC_OPEN_MAX); first <= last && first < limit; first++)
        close((int)first);
}

void confine_close_others(int *kept, size_t count)
{
    qsort(kept, count, sizeof(*kept), compare_descriptors);
    int next = STDERR_FILENO + 1;
    for (size_t i = 0; i < count; i++) {
        if (kept[i] < next)
            continue;
        close_between(next, kept[i] - 1);
        next = kept[i] + 1;
    }
    close_between(next, ~0U);
}
