#include "sources/waits/wait_kind.h"

#include <sys/stat.h>
#include <sys/syscall.h>

/* Newer than some C libraries' headers, and the same on every processor. */
enum {
    CALL_EPOLL_PWAIT2 = 441,
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
};

const char *thread_state_name(enum thread_state state)
{
    static const char *const names[] = {
        [THREAD_RUNNING] = "running",
        [THREAD_RUNNABLE] = "runnable",
        [THREAD_SLEEPING] = "sleeping",
        [THREAD_UNINTERRUPTIBLE] = "uninterruptible",
    };
    return names[state];
}

static const char *kind_of_file(const struct waits_details *wait)
{
    if (S_ISSOCK(wait->file_mode))
        return "network";
    /* A regular file that blocks interruptibly is one such as /proc/kmsg. */
    return (S_ISREG(wait->file_mode) || S_ISBLK(wait->file_mode)) &&
                   wait->state == THREAD_UNINTERRUPTIBLE
               ? "disk"
               : "other";
}

const char *wait_kind_name(const struct waits_details *wait)
{
    if (wait->is_for_io)
        return "disk";
    switch (wait->system_call) {
    case SYS_futex:
    case RESTARTED_FUTEX:
    case CALL_FUTEX_WAITV:
    case CALL_FUTEX_WAIT:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semop:
    case SYS_semtimedop:
        return "lock";
    case SYS_nanosleep:
    case RESTARTED_SLEEP:
    case SYS_clock_nanosleep:
        return "sleep";
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
#endif
    case SYS_ppoll:
    case RESTARTED_POLL:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case CALL_EPOLL_PWAIT2:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
        return "network";
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_msync:
    case SYS_sync_file_range:
    case SYS_io_getevents:
        return "disk";
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendfile:
    case SYS_splice:
        return kind_of_file(wait);
    default:
        return "other";
    }
}
