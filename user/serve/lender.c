#include "serve/lender.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* Goes out, and comes back with its result. */
struct loan {
    char name[PIECE_NAME_SIZE];
    pid_t borrower;
    int result;
};

static int open_for_loan(int directory, const char *name)
{
    struct stretch time;
    bool is_directory = strcmp(name, ".") == 0;
    if (!is_directory && !piece_parse_name(name, &time))
        return -EPERM;
    AUTO_CLOSE int file =
        openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0)
        return -errno;
    return is_directory || S_ISREG(status.st_mode) ? TAKE(file, -1) : -EINVAL;
}

/* Returns false once the socket is closed. */
static bool answer(const struct lender *lender, int socket)
{
    struct loan loan;
    int result = link_receive(socket, &loan, sizeof(loan), false, NULL);
    if (result < 0)
        return result != -EPIPE;
    loan.name[sizeof(loan.name) - 1] = '\0';
    AUTO_CLOSE int file = open_for_loan(lender->directory, loan.name);
    loan.result = file < 0 ? file : 0;
    link_send(socket, &loan, sizeof(loan), file);
    return true;
}

static void *run_thread(void *context)
{
    const struct lender *lender = context;
    pthread_setname_np(pthread_self(), "bpfprof-lend");
    struct pollfd watched[WORKER_COUNT];
    for (size_t i = 0; i < WORKER_COUNT; i++)
        watched[i] = (struct pollfd){.fd = lender->link->file_sockets[i], .events = POLLIN};
    while (TEMP_FAILURE_RETRY(poll(watched, WORKER_COUNT, -1)) > 0)
        for (size_t i = 0; i < WORKER_COUNT; i++)
            if (watched[i].revents && !answer(lender, watched[i].fd))
                return NULL;
    return NULL;
}

int lender_start(struct lender *lender, const struct link *link, int directory)
{
    *lender = (struct lender){.link = link, .directory = directory};
    int result = -pthread_create(&lender->thread, NULL, run_thread, lender);
    lender->has_thread = result == 0;
    return result;
}

void lender_stop(struct lender *lender)
{
    if (!TAKE(lender->has_thread, false))
        return;
    shutdown(lender->link->file_sockets[0], SHUT_RDWR);
    pthread_join(lender->thread, NULL);
}

int lender_borrow(const void *socket_pointer, const char *name)
{
    int socket = *(const int *)socket_pointer;
    pid_t self = getpid();
    struct loan loan = {.borrower = self};
    snprintf(loan.name, sizeof(loan.name), "%s", name);
    int result = link_send(socket, &loan, sizeof(loan), -1);
    /* A worker that was stopped may have left its last answer behind. */
    while (result == 0) {
        AUTO_CLOSE int file = -1;
        result = link_receive(socket, &loan, sizeof(loan), true, &file);
        if (result == 0 && loan.borrower == self)
            return file >= 0 ? TAKE(file, -1) : loan.result ?: -EMFILE;
    }
    return result;
}
