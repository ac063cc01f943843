#include "serve/history_files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/text.h"

/* Goes out, and comes back with its result. */
struct history_file_request {
    char name[PIECE_NAME_SIZE];
    pid_t requester;
    int result;
};

static int open_plainly(int directory, const char *name, int flags)
{
    int file =
        openat(directory, name, flags | O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return file < 0 ? -errno : file;
}

static int open_piece(int directory, const char *name)
{
    struct stretch time;
    if (!piece_parse_name(name, &time))
        return -EPERM;
    AUTO_CLOSE int file = open_plainly(directory, name, 0);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0)
        return file < 0 ? file : -errno;
    return S_ISREG(status.st_mode) ? TAKE(file, -1) : -EINVAL;
}

static int open_history_file(int directory, const char *name)
{
    static const char prefix[] = SUMMARIES_FOLDER "/";
    if (strcmp(name, ".") == 0 || strcmp(name, SUMMARIES_FOLDER) == 0)
        return open_plainly(directory, name, O_DIRECTORY);
    if (!starts_with(name, prefix))
        return open_piece(directory, name);
    AUTO_CLOSE int folder = open_plainly(directory, SUMMARIES_FOLDER, O_DIRECTORY);
    return folder < 0 ? folder : open_piece(folder, name + strlen(prefix));
}

/* Returns false once the socket is closed. */
static bool answer(const struct history_file_server *server, int socket)
{
    struct history_file_request request;
    int result = link_receive(socket, &request, sizeof(request), false, NULL);
    if (result < 0)
        return result != -EPIPE;
    request.name[sizeof(request.name) - 1] = '\0';
    AUTO_CLOSE int file = open_history_file(server->directory, request.name);
    request.result = file < 0 ? file : 0;
    link_send(socket, &request, sizeof(request), file);
    return true;
}

static void *run_thread(void *context)
{
    const struct history_file_server *server = context;
    pthread_setname_np(pthread_self(), "bpfprof-files");
    struct pollfd watched[WORKER_COUNT];
    for (size_t i = 0; i < WORKER_COUNT; i++)
        watched[i] = (struct pollfd){.fd = server->link->file_sockets[i], .events = POLLIN};
    while (TEMP_FAILURE_RETRY(poll(watched, WORKER_COUNT, -1)) > 0)
        for (size_t i = 0; i < WORKER_COUNT; i++)
            if (watched[i].revents && !answer(server, watched[i].fd))
                return NULL;
    return NULL;
}

int history_file_server_start(struct history_file_server *server, const struct link *link,
                              int directory)
{
    *server = (struct history_file_server){.link = link, .directory = directory};
    int result = -pthread_create(&server->thread, NULL, run_thread, server);
    server->has_thread = result == 0;
    return result;
}

void history_file_server_stop(struct history_file_server *server)
{
    if (!TAKE(server->has_thread, false))
        return;
    shutdown(server->link->file_sockets[0], SHUT_RDWR);
    pthread_join(server->thread, NULL);
}

static int request_file(int socket, const char *name)
{
    pid_t self = getpid();
    struct history_file_request request = {.requester = self};
    snprintf(request.name, sizeof(request.name), "%s", name);
    int result = link_send(socket, &request, sizeof(request), -1);
    /* A worker that was stopped may have left its last answer behind. */
    while (result == 0) {
        AUTO_CLOSE int file = -1;
        result = link_receive(socket, &request, sizeof(request), true, &file);
        if (result == 0 && request.requester == self)
            return file >= 0 ? TAKE(file, -1) : request.result ?: -EMFILE;
    }
    return result;
}

int history_file_request(const void *socket_pointer, const char *name)
{
    /* Threads that read ahead share the socket, and must not take each other's answers. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int file = request_file(*(const int *)socket_pointer, name);
    pthread_mutex_unlock(&lock);
    return file;
}
