/* Stacks of every awkward shape. Each scene's true stack is in the comment above it. */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#include "work.h"

FRAME static void leaf(double milliseconds)
{
    BURN(milliseconds);
}

FRAME static int compare(const void *left, const void *right)
{
    SPIN(2000);
    return *(const int *)left - *(const int *)right;
}

/* callback, qsort and what it calls, compare */
FRAME static void callback(double milliseconds)
{
    int numbers[64];
    REPEAT_FOR(milliseconds) {
        for (int i = 0; i < 64; i++)
            numbers[i] = i * 37 % 64;
        qsort(numbers, 64, sizeof(*numbers), compare);
    }
}

FRAME static void descend(int depth, double milliseconds)
{
    if (depth > 1)
        descend(depth - 1, milliseconds);
    else
        leaf(milliseconds);
}

/* deep, descend 1,000 times, leaf */
FRAME static void deep(double milliseconds)
{
    descend(1000, milliseconds);
}

FRAME static void too_deep(double milliseconds)
{
    descend(1500, milliseconds);
}

/* 32 frames in all, with the three that lead to main. */
FRAME static void steady(double milliseconds)
{
    descend(26, milliseconds);
}

FRAME static void large_frame(int depth, double milliseconds)
{
    volatile char buffer[40000];
    buffer[depth] = 1;
    if (depth > 1)
        large_frame(depth - 1, milliseconds);
    else
        leaf(milliseconds);
    buffer[0] = buffer[depth];
}

/* large, large_frame 12 times, leaf: more than can be copied, and mostly never touched */
FRAME static void large(double milliseconds)
{
    large_frame(12, milliseconds);
}

FRAME static void realigned_frame(int size, double milliseconds)
{
    _Alignas(256) char aligned[256];
    char *variable = alloca(size);
    __asm__ volatile("" ::"r"(aligned), "r"(variable) : "memory");
    leaf(milliseconds);
}

/* realigned, realigned_frame, leaf */
FRAME static void realigned(double milliseconds)
{
    realigned_frame(100, milliseconds);
}

static double handler_milliseconds;

FRAME static void handler(int number)
{
    (void)number;
    leaf(handler_milliseconds);
}

/* signalled, raise and what it calls, the trampoline, handler, leaf */
FRAME static void signalled(double milliseconds)
{
    static char stack[128 * 1024];
    handler_milliseconds = milliseconds;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

/* vdso, clock_gettime, the vDSO */
FRAME static void vdso(double milliseconds)
{
    struct timespec now;
    REPEAT_FOR(milliseconds)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

/* system_call, read, the kernel */
FRAME static void system_call(double milliseconds)
{
    static char buffer[1 << 20];
    int source = open("/dev/urandom", O_RDONLY);
    REPEAT_FOR(milliseconds)
        if (read(source, buffer, sizeof(buffer)) < 0)
            abort();
}

FRAME __attribute__((noreturn)) static void never_returns(double milliseconds)
{
    leaf(milliseconds);
    exit(0);
}

/* last_call, never_returns, leaf: the return address is past the end of last_call */
FRAME static void last_call(double milliseconds)
{
    never_returns(milliseconds);
}

FRAME static void *thread_main(void *milliseconds)
{
    leaf(*(double *)milliseconds);
    return NULL;
}

/* libc's start of a thread, thread_main, leaf */
FRAME static void threaded(double milliseconds)
{
    pthread_t thread;
    pthread_create(&thread, NULL, thread_main, &milliseconds);
    pthread_join(thread, NULL);
}

FRAME static void *huge_frame(void *milliseconds)
{
    volatile char buffer[1 << 20];
    buffer[0] = 1;
    leaf(*(double *)milliseconds);
    return buffer[0] ? NULL : milliseconds;
}

/* huge or the start of a thread, huge_frame, leaf */
FRAME static void huge(double milliseconds)
{
    pthread_t thread;
    pthread_create(&thread, NULL, huge_frame, &milliseconds);
    huge_frame(&milliseconds);
    pthread_join(thread, NULL);
}

FRAME static void three_quarters(double milliseconds)
{
    BURN(milliseconds * 0.75);
}

FRAME static void one_quarter(double milliseconds)
{
    BURN(milliseconds * 0.25);
}

FRAME static void split(double milliseconds)
{
    three_quarters(milliseconds);
    one_quarter(milliseconds);
    printf("%f\n", thread_milliseconds());
}

static inline __attribute__((always_inline)) void inlined_helper(void)
{
    SPIN(300000); /* the hot line */
}

/* inlining, inlined_helper */
FRAME static void inlining(double milliseconds)
{
    REPEAT_FOR(milliseconds)
        inlined_helper(); /* the hot call */
}

#ifdef __GLIBC__
FRAME static void coroutine_main(void)
{
    leaf(handler_milliseconds);
}

/* glibc's start of a context, coroutine_main, leaf, and no way back to main */
FRAME static void coroutine(double milliseconds)
{
    static char stack[128 * 1024];
    ucontext_t caller;
    ucontext_t context;
    handler_milliseconds = milliseconds;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    context.uc_link = &caller;
    makecontext(&context, coroutine_main, 0);
    swapcontext(&caller, &context);
}
#endif

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"callback", callback},
        {"deep", deep},
        {"too_deep", too_deep},
        {"steady", steady},
        {"large", large},
        {"huge", huge},
        {"realigned", realigned},
        {"signalled", signalled},
        {"vdso", vdso},
        {"system_call", system_call},
        {"last_call", last_call},
        {"threaded", threaded},
        {"split", split},
        {"inlining", inlining},
#ifdef __GLIBC__
        {"coroutine", coroutine},
#endif
        {0},
    };
    return play_scene(scenes, argc, argv);
}
