#include "sandbox/worker_main.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/log.h"
#include "sandbox/confine.h"

enum {
    MILLISECONDS_BEFORE_REST = 1000
};

/* The log has no other way to reach it. */
static struct channel *log_channel;

void worker_main_detach(const char *name, int socket, pid_t parent)
{
    prctl(PR_SET_NAME, name, 0, 0, 0);
    confine_die_with(parent);
    confine_close_others(&socket, 1);
    /* A worker that is stuck must not keep a reader of bpfprof's output from seeing its end. */
    int nothing = open("/", O_PATH);
    int last = log_shows(LOG_LEVEL_DEBUG) ? STDOUT_FILENO : STDERR_FILENO;
    for (int standard = STDIN_FILENO; standard <= last; standard++)
        if (standard != socket)
            dup2(nothing, standard);
    if (nothing > STDERR_FILENO)
        close(nothing);
    /* A signal to the whole group ends the run, and the workers are needed to finish it. */
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    sigprocmask(SIG_SETMASK, &all, NULL);
}

/* It allocates nothing, since the message may be that memory has run out. */
static void send_to_log(enum log_level level, const char *text)
{
    uint8_t body[2048] = {level};
    snprintf((char *)body + 1, sizeof(body) - 1, "%s", text);
    struct message message = {MESSAGE_LOG, .body = {body, strlen((char *)body + 1) + 2, 0}};
    channel_send(log_channel, &message, -1);
}

static void confine(const struct worker_kind *kind, pid_t parent)
{
    /* Root without CAP_KILL could not end a worker that is another user, so that one stays root. */
    if (prctl(PR_CAPBSET_READ, CAP_KILL, 0, 0, 0) == 1)
        confine_leave_root();
    if (confine_drop_capabilities() < 0)
        _exit(WORKER_EXIT_NOT_CONFINED);
    confine_die_with(parent);
    confine_limit_memory(kind->memory_limit);
    int result = confine_filter_system_calls();
    if (result < 0)
        log_warning("%s has no privileges, but no seccomp filter either: %s", kind->name,
                    strerror(-result));
}

void worker_main(const struct worker_kind *kind, int socket, pid_t parent)
{
    struct channel channel = {.socket = socket, .takes_descriptors = true};
    log_channel = &channel;
    log_divert(send_to_log);
    prctl(PR_SET_NAME, kind->name, 0, 0, 0);
    if (kind->keeps_privileges)
        confine_die_with(parent);
    else
        confine(kind, parent);
    kind->serve(&channel);
    _exit(0);
}

int worker_await_request(struct channel *channel, struct received *request,
                         void (*rest)(void *context), void *context)
{
    int result = channel_receive(channel, MILLISECONDS_BEFORE_REST, request);
    if (result != -EAGAIN)
        return result;
    if (rest)
        rest(context);
    malloc_trim(0);
    return channel_receive(channel, -1, request);
}
