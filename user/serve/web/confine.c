#include "serve/web/confine.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/vector.h"

enum {
    NOBODY = 65534
};

/* It takes CAP_SETPCAP. Without that, no_new_privs keeps the bounding set out of reach. */
static void empty_bounding_set(void)
{
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;)
        capability++;
}

int confine_drop_capabilities(void)
{
    empty_bounding_set();
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    /* Not dumpable, so that others of the same user cannot read the token or the profiles. */
    if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 || setsid() < 0 || chdir("/") < 0)
        return -errno;
    return 0;
}

int confine_drop_privileges(const char *who, struct error *error)
{
    empty_bounding_set();
    if ((getuid() == 0 || geteuid() == 0) &&
        (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
         setresuid(NOBODY, NOBODY, NOBODY) < 0))
        return error_set(error, -errno,
                         "%s cannot give up root: %m; allow CAP_SETUID and "
                         "CAP_SETGID, or run as another user with capabilities",
                         who);
    int result = confine_drop_capabilities();
    return result < 0 ? error_set(error, result, "%s cannot give up its privileges: %m", who) : 0;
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
