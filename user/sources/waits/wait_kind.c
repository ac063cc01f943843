#include "sources/waits/wait_kind.h"

#include <sys/stat.h>
#include <sys/syscall.h>

/* Newer than some C libraries' headers, and the same on every processor. */
enum {
    CALL_OPENAT2 = 437,
    CALL_FACCESSAT2 = 439,
    CALL_EPOLL_PWAIT2 = 441,
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
};

enum call_kind {
    CALL_OTHER,
    CALL_LOCK,
    CALL_SLEEP,
    CALL_NETWORK,
    CALL_DISK,
    CALL_BY_FILE,  /* it depends on what the descriptor leads to */
    CALL_BY_WAKER, /* it waits for any of several things */
};

static const struct call {
    enum call_kind kind;
    enum wait_subject subject;
} calls[KNOWN_SYSTEM_CALLS] = {
    [SYS_futex] = {CALL_LOCK, SUBJECT_FUTEX},
    [CALL_FUTEX_WAIT] = {CALL_LOCK, SUBJECT_FUTEX},
    [CALL_FUTEX_WAITV] = {CALL_LOCK, SUBJECT_NONE},
    [SYS_semop] = {CALL_LOCK, SUBJECT_NONE},
    [SYS_semtimedop] = {CALL_LOCK, SUBJECT_NONE},
    [SYS_flock] = {CALL_LOCK, SUBJECT_DESCRIPTOR},
    [SYS_fcntl] = {CALL_LOCK, SUBJECT_DESCRIPTOR},
    [SYS_nanosleep] = {CALL_SLEEP, SUBJECT_NONE},
    [SYS_clock_nanosleep] = {CALL_SLEEP, SUBJECT_NONE},
#ifdef SYS_poll
    [SYS_poll] = {CALL_BY_WAKER, SUBJECT_POLL},
    [SYS_select] = {CALL_BY_WAKER, SUBJECT_SELECT},
    [SYS_epoll_wait] = {CALL_BY_WAKER, SUBJECT_EPOLL},
#endif
    [SYS_epoll_pwait] = {CALL_BY_WAKER, SUBJECT_EPOLL},
    [CALL_EPOLL_PWAIT2] = {CALL_BY_WAKER, SUBJECT_EPOLL},
    [SYS_ppoll] = {CALL_BY_WAKER, SUBJECT_POLL},
    [SYS_pselect6] = {CALL_BY_WAKER, SUBJECT_SELECT},
    [SYS_io_uring_enter] = {CALL_BY_WAKER, SUBJECT_NONE},
    [SYS_accept] = {CALL_NETWORK, SUBJECT_DESCRIPTOR},
    [SYS_accept4] = {CALL_NETWORK, SUBJECT_DESCRIPTOR},
    [SYS_connect] = {CALL_NETWORK, SUBJECT_DESCRIPTOR},
    [SYS_recvfrom] = {CALL_NETWORK, SUBJECT_DESCRIPTOR},
    [SYS_recvmsg] = {CALL_NETWORK, SUBJECT_DESCRIPTOR},
    [SYS_recvmmsg] = {CALL_NETWORK, SUBJECT_DESCRIPTOR},
    [SYS_sendto] = {CALL_NETWORK, SUBJECT_DESCRIPTOR},
    [SYS_sendmsg] = {CALL_NETWORK, SUBJECT_DESCRIPTOR},
    [SYS_sendmmsg] = {CALL_NETWORK, SUBJECT_DESCRIPTOR},
    [SYS_fsync] = {CALL_DISK, SUBJECT_DESCRIPTOR},
    [SYS_fdatasync] = {CALL_DISK, SUBJECT_DESCRIPTOR},
    [SYS_syncfs] = {CALL_DISK, SUBJECT_DESCRIPTOR},
    [SYS_sync_file_range] = {CALL_DISK, SUBJECT_DESCRIPTOR},
    [SYS_sync] = {CALL_DISK, SUBJECT_NONE},
    [SYS_msync] = {CALL_DISK, SUBJECT_MAPPING},
    [SYS_io_getevents] = {CALL_DISK, SUBJECT_NONE},
    [SYS_read] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_readv] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_pread64] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_preadv] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_preadv2] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_write] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_writev] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_pwrite64] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_pwritev] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_pwritev2] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_sendfile] = {CALL_BY_FILE, SUBJECT_SENDFILE},
    [SYS_splice] = {CALL_BY_FILE, SUBJECT_SPLICE},
    [SYS_readahead] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_fadvise64] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_fallocate] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_ftruncate] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_getdents64] = {CALL_BY_FILE, SUBJECT_DESCRIPTOR},
    [SYS_ioctl] = {CALL_OTHER, SUBJECT_DESCRIPTOR},
    [SYS_fstat] = {CALL_OTHER, SUBJECT_DESCRIPTOR},
    [SYS_fchmod] = {CALL_OTHER, SUBJECT_DESCRIPTOR},
    [SYS_fchown] = {CALL_OTHER, SUBJECT_DESCRIPTOR},
    [SYS_openat] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_newfstatat] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_statx] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_faccessat] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_readlinkat] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_unlinkat] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_renameat] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_renameat2] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_linkat] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_mkdirat] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_fchmodat] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_fchownat] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [CALL_OPENAT2] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [CALL_FACCESSAT2] = {CALL_OTHER, SUBJECT_DIRECTORY},
    [SYS_truncate] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_statfs] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_chdir] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_getxattr] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_lgetxattr] = {CALL_OTHER, SUBJECT_PATH},
#ifdef SYS_open
    [SYS_open] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_creat] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_stat] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_lstat] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_access] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_readlink] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_unlink] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_rename] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_link] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_mkdir] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_rmdir] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_chmod] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_chown] = {CALL_OTHER, SUBJECT_PATH},
    [SYS_lchown] = {CALL_OTHER, SUBJECT_PATH},
#endif
};

void wait_subjects_list(__u8 subjects[KNOWN_SYSTEM_CALLS])
{
    for (size_t number = 0; number < KNOWN_SYSTEM_CALLS; number++)
        subjects[number] = calls[number].subject;
}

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

static enum call_kind kind_of_call(int number)
{
    return number == RESTARTED_FUTEX               ? CALL_LOCK
           : number == RESTARTED_POLL              ? CALL_BY_WAKER
           : number == RESTARTED_SLEEP             ? CALL_SLEEP
           : (unsigned)number < KNOWN_SYSTEM_CALLS ? calls[number].kind
                                                   : CALL_OTHER;
}

const char *wait_kind_name(const struct waits_details *wait, uint16_t file_mode,
                           enum wake_cause cause)
{
    /* io_uring calls any wait one for I/O. */
    if (wait->is_for_io && wait->system_call != SYS_io_uring_enter)
        return "disk";
    switch (kind_of_call(wait->system_call)) {
    case CALL_LOCK:
        return "lock";
    case CALL_SLEEP:
        return "sleep";
    case CALL_NETWORK:
        return "network";
    case CALL_DISK:
        return "disk";
    case CALL_BY_WAKER:
        return cause == WOKEN_BY_NETWORK ? "network" : cause == WOKEN_BY_DISK ? "disk" : "event";
    case CALL_BY_FILE:
        if (S_ISSOCK(file_mode))
            return "network";
        /* A regular file that blocks interruptibly is one such as /proc/kmsg. */
        return (S_ISREG(file_mode) || S_ISBLK(file_mode) || S_ISDIR(file_mode)) &&
                       wait->state == THREAD_UNINTERRUPTIBLE
                   ? "disk"
                   : "other";
    default:
        return "other";
    }
}
