#include "sinks/push/push_sink.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/commands.h"
#include "profile/formats/pprof.h"

static int hand_over(const struct push_sink *push, const struct profile *profile,
                     bool ends_interval)
{
    AUTO_VECTOR byte_vector bytes = {0};
    AUTO_CLOSE int file = memfd_create("bpfprof-push", MFD_CLOEXEC);
    if (file < 0)
        return -errno;
    struct pusher_message message = {{profile->time, 0}, ends_interval};
    message.time.end = (int64_t)((uint64_t)profile->time + profile->duration);
    return pprof_encode(profile, &(struct pprof_write_options){0}, &bytes)
               ?: file_write_all(file, bytes.items, bytes.count)
                   ?: link_send(push->link.socket, &message, sizeof(message), file);
}

void push_sink_send(struct push_sink *push, const struct profile *profile)
{
    int result = hand_over(push, profile, true);
    if (result < 0)
        log_error("cannot hand the profile to the pusher: %s", strerror(-result));
}

static int64_t interval_number_at(const struct push_sink *push, int64_t monotonic_time)
{
    return (monotonic_time + clock_unix_offset()) / push->interval;
}

static void take(struct sink *sink, const struct sink_piece *piece)
{
    struct push_sink *push = (struct push_sink *)sink;
    if (!push->interval) {
        push_sink_send(push, piece->profile);
        return;
    }
    int64_t number = interval_number_at(push, piece->cut_at);
    bool ends_interval = TAKE(push->interval_number, number) != number || piece->is_last;
    int result = piece->profile->duration > 0 ? hand_over(push, piece->profile, ends_interval) : 0;
    push->has_lost_pusher |= result == -EPIPE || result == -ECONNRESET;
    bool is_congested = result < 0 && !push->has_lost_pusher;
    push->status->dropped[PUSH_BACKLOG_FULL] += is_congested;
    if (!TAKE(push->is_congested, is_congested) && is_congested)
        log_warning("the pusher cannot be given profiles, so some will not be pushed: %s",
                    strerror(-result));
}

static bool after_wait(struct sink *sink, __attribute__((unused)) enum session_event event)
{
    return !((struct push_sink *)sink)->has_lost_pusher;
}

static int fork_pusher(struct push_sink *push, struct pusher_setup *setup)
{
    push->status = mmap(NULL, sizeof(*push->status), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (push->status == MAP_FAILED)
        return -errno;
    setup->status = push->status;
    int result = link_create(&push->link, &setup->link);
    /* Whoever started us may have left it ignored, which would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = result < 0 ? -1 : fork();
    if (pid == 0)
        _exit(pusher_main(setup));
    if (pid < 0)
        result = result ?: -errno;
    else
        push->pid = pid;
    link_close(&setup->link);
    return result;
}

int push_sink_start(struct push_sink *push, const struct push_options *options,
                    const struct pusher_schedule *schedule)
{
    static const struct sink_operations operations = {.take = take, .after_wait = after_wait};
    *push = (struct push_sink){.sink.operations = &operations};
    struct pusher_setup setup = {
        .options = options, .parent = getpid(), .started_at = clock_read(CLOCK_REALTIME)};
    if (schedule) {
        setup.schedule = *schedule;
        push->interval = schedule->interval;
        push->interval_number = interval_number_at(push, clock_read(CLOCK_MONOTONIC));
    }
    int result = fork_pusher(push, &setup);
    if (result < 0) {
        log_error("cannot start the pusher: %s", strerror(-result));
        return EXIT_FAILED;
    }
    char ready;
    if (link_receive(push->link.socket, &ready, sizeof(ready), true, NULL) == 0)
        return 0;
    push_sink_finish(push); /* it has said why */
    return EXIT_FAILED;
}

/* Its end of the link closes when it exits. Returns whether it has. */
static bool wait_for_pusher(const struct push_sink *push)
{
    sigset_t ending;
    sigprocmask(SIG_BLOCK, NULL, &ending);
    /* `serve` is already stopping because of one, and waits only briefly. */
    AUTO_CLOSE int signals = push->interval ? -1 : signalfd(-1, &ending, SFD_CLOEXEC);
    struct pollfd watched[] = {{.fd = push->link.socket}, {.fd = signals, .events = POLLIN}};
    int milliseconds = push->interval ? (PUSHER_FAREWELL_SECONDS + 1) * 1000 : -1;
    TEMP_FAILURE_RETRY(poll(watched, ARRAY_COUNT(watched), milliseconds));
    return watched[0].revents;
}

int push_sink_finish(struct push_sink *push)
{
    pid_t pid = TAKE(push->pid, 0);
    if (!pid)
        return 0;
    shutdown(push->link.socket, SHUT_WR);
    int status = -1;
    if (wait_for_pusher(push) || kill(pid, SIGKILL) == 0)
        waitpid(pid, &status, 0);
    if (!push->interval && !WIFEXITED(status))
        log_error("pushing was cut short");
    return status == 0 ? 0 : EXIT_FAILED;
}
