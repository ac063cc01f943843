/* Threads that each wait on one known thing, for one known waker. It prints its TCP port. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "work.h"

static void must(long result)
{
    if (result < 0)
        abort();
}

static int epoll_of(int descriptor)
{
    int set = epoll_create1(0);
    must(epoll_ctl(set, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){.events = EPOLLIN}));
    return set;
}

FRAME static void read_when_ready(int set, int descriptor)
{
    struct signalfd_siginfo room;
    if (epoll_wait(set, &(struct epoll_event){0}, 1, -1) == 1)
        must(read(descriptor, &room, sizeof(room)));
}

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;

FRAME static void update_ledger(void)
{
    pthread_mutex_lock(&ledger_lock);
    usleep(8000);
    pthread_mutex_unlock(&ledger_lock);
}

FRAME static void holder(void)
{
    update_ledger();
    usleep(1000);
}

FRAME static void contender(void)
{
    pthread_mutex_lock(&ledger_lock);
    pthread_mutex_unlock(&ledger_lock);
    usleep(2000);
}

static int client_end, server_end, pipe_ends[2], unix_ends[2];
static int server_set, pipe_set;

static int listen_on_loopback(struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    must(bind(listener, (void *)address, sizeof(*address)));
    must(listen(listener, 2));
    must(getsockname(listener, (void *)address, &(socklen_t){sizeof(*address)}));
    return listener;
}

static int connect_on_loopback(void)
{
    struct sockaddr_in address;
    int listener = listen_on_loopback(&address);
    client_end = socket(AF_INET, SOCK_STREAM, 0);
    must(connect(client_end, (void *)&address, sizeof(address)));
    server_end = accept(listener, NULL, NULL);
    return ntohs(address.sin_port);
}

FRAME static void server(void)
{
    read_when_ready(server_set, server_end);
    usleep(5000);
    must(write(server_end, "", 1));
}

FRAME static void client(void)
{
    usleep(5000);
    must(write(client_end, "", 1));
    must(read(client_end, &(char){0}, 1));
}

/* As libcurl waits: for its server, among descriptors that stay quiet or are not for reading. */
static int quiet, full_ends[2], short_ends[2], polled_ends[2], selected_ends[2];

static void name_socket(int socket, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", name);
    unlink(name);
    must(bind(socket, (void *)&address, sizeof(address)));
}

/* One that came while another was still queued, as on a busy server. */
static int accept_from_queue(void)
{
    struct sockaddr_in address;
    int listener = listen_on_loopback(&address);
    for (int i = 0; i < 2; i++)
        must(connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof(address)));
    must(accept(listener, NULL, NULL));
    return accept(listener, NULL, NULL);
}

/* It has input, but less than it waits for. */
static void make_short_socket(void)
{
    struct sockaddr_in address;
    int listener = listen_on_loopback(&address);
    short_ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    must(connect(short_ends[1], (void *)&address, sizeof(address)));
    must(short_ends[0] = accept(listener, NULL, NULL));
    must(setsockopt(short_ends[0], SOL_SOCKET, SO_RCVLOWAT, &(int){100}, sizeof(int)));
    must(write(short_ends[1], "", 1));
}

static void make_watched_sockets(void)
{
    must(quiet = accept_from_queue());
    make_short_socket();
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, full_ends));
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, polled_ends));
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, selected_ends));
    must(write(full_ends[1], "", 1));
    must(selected_ends[0] = fcntl(selected_ends[0], F_DUPFD, 200));
    name_socket(polled_ends[0], "polled");
    name_socket(selected_ends[0], "selected");
}

FRAME static void polls_several(void)
{
    struct pollfd requests[] = {{quiet, POLLIN, 0},
                                {short_ends[0], POLLIN, 0},
                                {full_ends[0], POLLPRI, 0},
                                {-1, POLLIN, 0},
                                {polled_ends[0], POLLIN, 0}};
    poll(requests, sizeof(requests) / sizeof(*requests), -1);
    must(read(polled_ends[0], &(char){0}, 1));
}

FRAME static void selects_several(void)
{
    fd_set set = {0};
    FD_SET(quiet, &set);
    FD_SET(selected_ends[0], &set);
    select(selected_ends[0] + 1, &set, NULL, NULL, NULL);
    must(read(selected_ends[0], &(char){0}, 1));
}

/* It waits for its pipe, since its socket always has room. */
static int relay_pipe[2], relay_ends[2];

FRAME static void relay(void)
{
    must(splice(relay_pipe[0], NULL, relay_ends[0], NULL, 1, 0));
    must(recv(relay_ends[1], &(char){0}, 1, MSG_DONTWAIT));
}

FRAME static void ticker(void)
{
    usleep(5000);
    must(write(pipe_ends[1], "", 1));
    must(write(unix_ends[1], "", 1));
    must(write(polled_ends[1], "", 1));
    must(write(selected_ends[1], "", 1));
    must(write(relay_pipe[1], "", 1));
}

FRAME static void pipe_reader(void)
{
    read_when_ready(pipe_set, pipe_ends[0]);
}

FRAME static void times_out(void)
{
    poll(&(struct pollfd){.fd = -1}, 1, 50);
}

/* A ring of one entry, whose only request receives a byte. */
FRAME static void ring_reader(void)
{
    struct io_uring_params layout = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    must(ring);
    char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *request =
        mmap(NULL, sizeof(*request), PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    for (char byte;; ++*(unsigned *)(queues + layout.cq_off.head)) {
        *request = (struct io_uring_sqe){
            .opcode = IORING_OP_RECV, .fd = unix_ends[0], .addr = (uintptr_t)&byte, .len = 1};
        ++*(unsigned *)(queues + layout.sq_off.tail);
        syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
    }
}

FRAME static void syncer(void)
{
    int file = open("journal", O_WRONLY | O_CREAT, 0600);
    must(write(file, "", 1));
    fdatasync(file);
    close(file);
    usleep(1000);
}

/* Each opening of a FIFO waits for its other end. One is named in each way that a path can be. */
static const char *const fifo_names[] = {"near", "within", "far", "unused"};
static int fifos;

static void make_fifos(void)
{
    mkdir("fifos", 0700);
    must(fifos = open("fifos", O_RDONLY));
    for (size_t i = 0; i < sizeof(fifo_names) / sizeof(*fifo_names); i++)
        mkfifoat(fifos, fifo_names[i], 0600);
}

FRAME static void opens_from_here(void)
{
    close(open("./fifos//near", O_RDONLY));
}

FRAME static void opens_from_directory(void)
{
    close(openat(fifos, "within", O_RDONLY));
}

FRAME static void opens_from_root(void)
{
    char path[PATH_MAX];
    close(open(realpath("fifos/far", path) ?: "", O_RDONLY));
}

FRAME static void opens_in_vain(void)
{
    close(openat(fifos, "unused", O_RDONLY));
}

FRAME static void fifo_writer(void)
{
    usleep(5000);
    for (size_t i = 0; i < 3; i++)
        close(openat(fifos, fifo_names[i], O_WRONLY | O_NONBLOCK));
}

FRAME static void idle_worker(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_cond_wait(&has_work, &lock);
}

FRAME static void stuck(void)
{
    static pthread_mutex_t never_freed = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&never_freed);
}

FRAME static void many_futexes(void)
{
    sem_t *fresh = calloc(1, sizeof(*fresh)); // NOLINT(clang-analyzer-unix.Malloc): kept, to be new
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_nsec = soon.tv_nsec < 999000000 ? soon.tv_nsec + 1000000 : soon.tv_nsec;
    sem_timedwait(fresh, &soon);
}

/* As PostgreSQL's backends wait for each other: in epoll, for a signal. */
static pid_t backend;

static void start_backend(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGURG);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    if ((backend = fork()))
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "backend");
    int latch = signalfd(-1, &signals, 0);
    for (int set = epoll_of(latch);;)
        read_when_ready(set, latch);
}

FRAME static void latch_setter(void)
{
    usleep(5000);
    kill(backend, SIGURG);
}

struct role {
    const char *name;
    void (*step)(void);
};

FRAME static void *play_role(void *argument)
{
    const struct role *role = argument;
    prctl(PR_SET_NAME, role->name);
    for (;;)
        role->step();
    return NULL;
}

int main(void)
{
    static struct role roles[] = {
        {"holder", holder},
        {"contender", contender},
        {"server", server},
        {"client", client},
        {"ticker", ticker},
        {"pipe", pipe_reader},
        {"ring", ring_reader},
        {"times-out", times_out},
        {"syncer", syncer},
        {"idle", idle_worker},
        {"stuck", stuck},
        {"futexes", many_futexes},
        {"setter", latch_setter},
        {"near", opens_from_here},
        {"within", opens_from_directory},
        {"far", opens_from_root},
        {"unused", opens_in_vain},
        {"writer", fifo_writer},
        {"poller", polls_several},
        {"selector", selects_several},
        {"relay", relay},
    };
    start_backend();
    make_fifos();
    make_watched_sockets();
    int port = connect_on_loopback();
    must(pipe(pipe_ends));
    must(pipe(relay_pipe));
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, relay_ends));
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, unix_ends));
    server_set = epoll_of(server_end);
    pipe_set = epoll_of(pipe_ends[0]);
    for (size_t i = 0; i < sizeof(roles) / sizeof(*roles); i++)
        pthread_create(&(pthread_t){0}, NULL, play_role, &roles[i]);
    usleep(50000);
    printf("%d\n", port);
    fflush(stdout);
    pause();
}
