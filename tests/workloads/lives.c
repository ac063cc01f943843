/* Processes and threads that come, go and change. Usage: PROGRAM SCENE MILLISECONDS [FILE...] */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "one_cpu.h"
#include "work.h"

static char **arguments;
static char **files;
static double scene_milliseconds;

static void require(int is_met, const char *what)
{
    if (!is_met) {
        perror(what);
        _exit(1);
    }
}

FRAME static void first_work(double milliseconds)
{
    BURN(milliseconds);
}

FRAME static void second_work(double milliseconds)
{
    BURN(milliseconds);
}

/* Says that it is running, and goes on when told to. */
static void wait_for_word(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

/* 20 children that never exec. */
FRAME static void forking(double milliseconds)
{
    wait_for_word();
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            first_work(milliseconds / 20);
            _exit(0);
        }
        wait(NULL);
    }
}

/* Runs each file in turn, $COUNT times in all, two at a time. */
FRAME static void spawning(double milliseconds)
{
    (void)milliseconds;
    const char *count = getenv("COUNT");
    char **file = files;
    for (long i = 0; count && i < strtol(count, NULL, 10); i++) {
        if (fork() == 0)
            _exit(execl(*file, *file, arguments[2], NULL));
        if (i > 0)
            wait(NULL);
        file = file[1] ? file + 1 : files;
    }
    wait(NULL);
}

static void *load_and_run(const char *path, double milliseconds)
{
    void *library = dlopen(path, RTLD_NOW);
    require(library != NULL, path);
    void (*enter)(double) = dlsym(library, "enter");
    enter(milliseconds);
    dlclose(library);
    return enter;
}

FRAME static void *with_first(double milliseconds)
{
    return load_and_run(files[0], milliseconds);
}

FRAME static void *with_second(double milliseconds)
{
    return load_and_run(files[1], milliseconds);
}

/* Two libraries in turn at one address, 5 ms each. */
FRAME static void swapping(double milliseconds)
{
    REPEAT_FOR(milliseconds)
        require(with_first(5) == with_second(5), "not at the same address");
}

/* The same, but between two words, and with more mapping events than any ring holds. */
FRAME static void flooding(double milliseconds)
{
    with_first(milliseconds);
    wait_for_word();
    /* Each CPU has a ring of events, and these would fit in two. */
    stay_on_this_cpu();
    for (int i = 0; i < 5000; i++) {
        munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
        usleep(50); /* slowly enough for any profiler that is not stopped */
    }
    swapping(milliseconds);
    void (*enter)(double) = dlsym(dlopen(files[1], RTLD_NOW), "enter");
    wait_for_word();
    prctl(PR_SET_NAME, "afterwards");
    enter(milliseconds);
}

FRAME static void renaming(double milliseconds)
{
    prctl(PR_SET_NAME, "a-longer-name");
    first_work(milliseconds / 2);
    prctl(PR_SET_NAME, "short");
    second_work(milliseconds / 2);
}

FRAME static void *outlive(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    wait_for_word();
    first_work(scene_milliseconds);
    return NULL;
}

FRAME static void leaderless(double milliseconds)
{
    pthread_t thread;
    scene_milliseconds = milliseconds;
    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

FRAME static void *second_thread(void *first_thread)
{
    prctl(PR_SET_NAME, "second");
    printf("%d ", gettid());
    wait_for_word();
    pthread_kill(*(pthread_t *)first_thread, SIGUSR1);
    second_work(scene_milliseconds);
    return NULL;
}

/* Two busy threads. The second's ID comes before "ready". */
FRAME static void two_threads(double milliseconds)
{
    pthread_t thread;
    pthread_t self = pthread_self();
    sigset_t word;
    sigemptyset(&word);
    sigaddset(&word, SIGUSR1);
    sigprocmask(SIG_BLOCK, &word, NULL);
    scene_milliseconds = milliseconds;
    pthread_create(&thread, NULL, second_thread, &self);
    sigwaitinfo(&word, NULL);
    first_work(milliseconds);
    pthread_join(thread, NULL);
}

/* Each file in turn, three times over, all under PID 1000. It needs a PID namespace of its own. */
FRAME static void reusing(double milliseconds)
{
    (void)milliseconds;
    pid_t wanted = 1000;
    struct clone_args request = {
        .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
    for (int turn = 0; turn < 3; turn++) {
        for (char **file = files; *file; file++) {
            long pid = syscall(SYS_clone3, &request, sizeof(request));
            require(pid >= 0, "clone3");
            if (pid == 0)
                _exit(execl(*file, *file, arguments[2], NULL));
            wait(NULL);
        }
    }
}

FRAME static void from_memory(double milliseconds)
{
    (void)milliseconds;
    int memory = memfd_create("program", MFD_CLOEXEC);
    require(sendfile(memory, open(files[0], O_RDONLY), NULL, 1 << 30) > 0, files[0]);
    fexecve(memory, (char *[]){"program", arguments[2], NULL}, environ);
}

/* Moves its own code onto anonymous memory, as programs do to get huge pages. */
FRAME static void remapping(double milliseconds)
{
    extern char __executable_start[], etext[];
    char *start = __executable_start + 4096;
    size_t size = (etext - start + 4095) / 4096 * 4096;
    void *copy =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, size);
    require(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start, "mremap");
    wait_for_word();
    first_work(milliseconds);
}

FRAME static void waiting(double milliseconds)
{
    wait_for_word();
    first_work(milliseconds);
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"forking", forking},         {"spawning", spawning}, {"swapping", swapping},
        {"flooding", flooding},       {"renaming", renaming}, {"leaderless", leaderless},
        {"two_threads", two_threads}, {"reusing", reusing},   {"from_memory", from_memory},
        {"remapping", remapping},     {"waiting", waiting},   {0},
    };
    arguments = argv;
    files = argv + 3;
    return play_scene(scenes, argc, argv);
}
