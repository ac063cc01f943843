#include "sandbox/spawner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "host/urgency.h"
#include "process/procfs.h"
#include "sandbox/worker_main.h"

enum {
    /* One that is stuck in a file system never exits. */
    EXIT_PATIENCE_MILLISECONDS = 100,
    /* A file system that stalls again and again must not fill the host with stuck workers. */
    MOST_CHILDREN = 48,
};

struct child {
    pid_t pid;
    bool is_ended;
};

static struct {
    pthread_mutex_t lock;
    int socket;
    VECTOR(struct child) children; /* the spawner too */
    struct workers_cost cost;      /* with the CPU time of those that were reaped */
} spawner = {PTHREAD_MUTEX_INITIALIZER, .socket = -1};

static void spawn_on_request(int socket, pid_t parent)
{
    for (;;) {
        const struct worker_kind *kind;
        int descriptors[MESSAGE_MAX_DESCRIPTORS];
        size_t count;
        if (socket_receive(socket, (struct iovec){&kind, sizeof(kind)}, 0, descriptors, &count) <=
            0)
            return;
        pid_t pid = count ? syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0) : -1;
        if (pid == 0) {
            close(socket);
            worker_main(kind, descriptors[0], parent);
        }
        pid = pid < 0 ? -EAGAIN : pid;
        socket_send(socket, &(struct iovec){&pid, sizeof(pid)}, 1, NULL, 0);
        if (count)
            close(descriptors[0]);
    }
}

static int start_locked(void)
{
    int ends[2];
    if (spawner.socket >= 0)
        return 0;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    /* If it were ignored, how a worker ended would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid < 0)
        return -errno;
    if (pid == 0) {
        worker_main_detach("bpfprof-spawner", theirs, parent);
        spawn_on_request(theirs, parent);
        _exit(0);
    }
    spawner.socket = TAKE(ours, -1);
    vector_push(&spawner.children, {pid, false});
    urgency_enrol(pid, URGENT_NICENESS);
    return 0;
}

int spawner_start(void)
{
    pthread_mutex_lock(&spawner.lock);
    int result = start_locked();
    pthread_mutex_unlock(&spawner.lock);
    return result;
}

static void wait_for_exit(pid_t pid)
{
    AUTO_CLOSE int handle = syscall(SYS_pidfd_open, pid, 0);
    poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, EXIT_PATIENCE_MILLISECONDS);
}

/* Returns the wait status of `wanted`, or -1 if it is not among those reaped. */
static int reap(pid_t wanted)
{
    int wanted_status = -1;
    for (size_t i = spawner.children.count; i-- > 0;) {
        struct child child = spawner.children.items[i];
        struct rusage usage = {0};
        int status = -1;
        if (!child.is_ended)
            continue;
        urgency_withdraw(child.pid);
        if (wait4(child.pid, &status, WNOHANG, &usage) == 0)
            continue;
        spawner.cost.cpu_time += (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
                                 (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND;
        wanted_status = child.pid == wanted ? status : wanted_status;
        vector_remove(&spawner.children, i, 1);
    }
    return wanted_status;
}

static void measure_memory(void)
{
    uint64_t peaks = 0;
    spawner.cost.resident_bytes = 0;
    vector_for_each(child, &spawner.children) {
        struct task_status status;
        if (child->is_ended || procfs_read_status(child->pid, &status) < 0)
            continue;
        spawner.cost.resident_bytes += status.resident_bytes;
        peaks += status.peak_resident_bytes;
    }
    spawner.cost.peak_resident_bytes = MAX(spawner.cost.peak_resident_bytes, peaks);
}

void spawner_stop(void)
{
    pthread_mutex_lock(&spawner.lock);
    close_descriptor(&spawner.socket);
    vector_for_each(child, &spawner.children)
        if (!TAKE(child->is_ended, true))
            kill(child->pid, SIGKILL);
    int64_t deadline = clock_read(CLOCK_MONOTONIC) + EXIT_PATIENCE_MILLISECONDS * MILLISECOND;
    vector_for_each(child, &spawner.children)
        if (clock_read(CLOCK_MONOTONIC) < deadline)
            wait_for_exit(child->pid);
    reap(0);
    pthread_mutex_unlock(&spawner.lock);
}

static pid_t create_locked(const struct worker_kind *kind, int *socket)
{
    reap(0);
    int ends[2];
    int result = spawner.children.count < MOST_CHILDREN ? start_locked() : -EAGAIN;
    if (result < 0)
        return result;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = -EPIPE;
    /* The spawner is a fork, so the pointer means the same there. */
    if (socket_send(spawner.socket, &(struct iovec){&kind, sizeof(kind)}, 1, &theirs, 1) > 0)
        TEMP_FAILURE_RETRY(read(spawner.socket, &pid, sizeof(pid)));
    if (pid < 0)
        return pid;
    vector_push(&spawner.children, {pid, false});
    urgency_enrol(pid, kind->is_urgent ? URGENT_NICENESS : 0);
    *socket = TAKE(ours, -1);
    return pid;
}

pid_t spawner_create_worker(const struct worker_kind *kind, int *socket)
{
    pthread_mutex_lock(&spawner.lock);
    pid_t pid = create_locked(kind, socket);
    pthread_mutex_unlock(&spawner.lock);
    return pid;
}

int spawner_end_worker(pid_t pid, bool has_exited)
{
    if (has_exited)
        wait_for_exit(pid);
    pthread_mutex_lock(&spawner.lock);
    measure_memory();
    vector_for_each(child, &spawner.children)
        if (child->pid == pid && !TAKE(child->is_ended, true))
            kill(pid, SIGKILL);
    int status = reap(pid);
    pthread_mutex_unlock(&spawner.lock);
    return status;
}

struct workers_cost spawner_cost(void)
{
    pthread_mutex_lock(&spawner.lock);
    reap(0);
    measure_memory();
    struct workers_cost cost = spawner.cost;
    vector_for_each(child, &spawner.children)
        cost.cpu_time += clock_read_process(child->pid);
    pthread_mutex_unlock(&spawner.lock);
    return cost;
}
