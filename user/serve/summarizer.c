#include "serve/summarizer.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "history/summary.h"
#include "host/invoking_user.h"
#include "sandbox/confine.h"
#include "serve/link.h"

enum {
    NICENESS = 10,
    REPORTS_AT_ONCE = 2048,
};

/* It comes with the directory's descriptor. */
struct order {
    int64_t retention;
};

struct report {
    struct stretch made; /* zeroes at the end of an order */
    int64_t cpu_time;
};

static void send_report(void *pipe, struct stretch made)
{
    struct report report = {made, clock_read(CLOCK_PROCESS_CPUTIME_ID)};
    file_write_all(*(int *)pipe, &report, sizeof(report));
}

static void take_orders(int orders, int reports)
{
    struct summary_maker maker = {.announce = send_report, .context = &reports};
    for (int last_result = 0;;) {
        struct order order;
        AUTO_CLOSE int directory = -1;
        if (link_receive(orders, &order, sizeof(order), true, &directory) < 0)
            return;
        int64_t now = clock_read(CLOCK_REALTIME);
        int result = summary_make_missing(&maker, directory, now - order.retention, now);
        /* The sampler tells of a full disk and of a deleted directory. */
        if (result < 0 && result != last_result && result != -ENOSPC && result != -ENOENT)
            log_warning("cannot make summaries, so long ranges will be slow: %s",
                        strerror(-result));
        last_result = result;
        malloc_trim(0);
        send_report(&reports, (struct stretch){0});
    }
}

static int become_summarizer(int orders, int reports, pid_t parent)
{
    confine_close_others((int[]){orders, reports}, 2);
    signal(SIGTERM, SIG_IGN);
    prctl(PR_SET_NAME, "bpfprof-summary", 0, 0, 0);
    CLEANUP(invoking_user_deinit) struct invoking_user user;
    invoking_user_init(&user);
    if ((user.through_sudo && invoking_user_become(&user) < 0) || confine_drop_capabilities() < 0)
        return EXIT_FAILURE;
    confine_die_with(parent);
    setpriority(PRIO_PROCESS, 0, NICENESS);
    take_orders(orders, reports);
    return EXIT_SUCCESS;
}

int summarizer_start(struct summarizer *summarizer, struct error *error)
{
    int orders[2] = {-1, -1};
    int reports[2] = {-1, -1};
    pid_t parent = getpid();
    pid_t pid = -1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, orders) == 0 &&
        pipe2(reports, O_CLOEXEC) == 0 && fcntl(reports[0], F_SETFL, O_NONBLOCK) == 0)
        pid = fork();
    if (pid == 0)
        _exit(become_summarizer(orders[1], reports[1], parent));
    int result = pid < 0 ? error_set(error, -errno, "cannot start a process for summaries: %m") : 0;
    close_descriptor(&orders[1]);
    close_descriptor(&reports[1]);
    if (result == 0) {
        *summarizer = (struct summarizer){.pid = pid, .orders = orders[0], .reports = reports[0]};
    } else {
        close_descriptor(&orders[0]);
        close_descriptor(&reports[0]);
    }
    return result;
}

void summarizer_stop(struct summarizer *summarizer)
{
    pid_t pid = TAKE(summarizer->pid, 0);
    if (!pid)
        return;
    close_descriptor(&summarizer->orders);
    close_descriptor(&summarizer->reports);
    if (kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

/* Returns false once the process is gone. */
static bool take_reports(struct summarizer *summarizer, struct store *store)
{
    for (int i = 0; i < REPORTS_AT_ONCE; i++) {
        struct report report;
        ssize_t size = read(summarizer->reports, &report, sizeof(report));
        if (size != sizeof(report))
            return size != 0;
        summarizer->cpu_time = report.cpu_time;
        if (report.made.start > 0 && report.made.end > report.made.start)
            store_adopt_summary(store, report.made);
    }
    return true;
}

void summarizer_tend(struct summarizer *summarizer, struct store *store)
{
    if (!summarizer->pid)
        return;
    if (!take_reports(summarizer, store)) {
        log_warning("the process that makes summaries has died, so long ranges will be slow");
        summarizer_stop(summarizer);
        return;
    }
    const stored_vector *pieces = &store->pieces;
    if (!pieces->count)
        return;
    int64_t span = pieces->items[pieces->count - 1].piece.time.end / summary_levels[0].span;
    if (span == TAKE(summarizer->ordered_span, span))
        return;
    /* Opened anew, so that the other process has no share in the directory's lock. */
    AUTO_CLOSE int directory = openat(store->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0)
        link_send(summarizer->orders, &(struct order){store->options.retention},
                  sizeof(struct order), directory);
}
