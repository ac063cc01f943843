/*
 * Takes signals as fast as it can, so that samples land on each instruction with which the kernel
 * enters and leaves a handler. The true stack is main, SCENE, storm, send, and then perhaps the
 * trampoline and handler.
 */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "work.h"

static volatile int handled;

FRAME static void handler(int number)
{
    handled += number;
}

/* With no frame of its own, so that the handler's rule would fit here, and find a false caller. */
FRAME static void send(long process)
{
#ifdef __x86_64__
    long call = SYS_kill;
    __asm__ volatile("syscall" : "+a"(call) : "D"(process), "S"(SIGUSR1) : "rcx", "r11", "memory");
#else
    register long first __asm__("x0") = process;
    register long second __asm__("x1") = SIGUSR1;
    register long call __asm__("x8") = SYS_kill;
    __asm__ volatile("svc 0" : "+r"(first) : "r"(second), "r"(call) : "memory");
#endif
}

FRAME static void storm(double milliseconds, int flags)
{
    long process = getpid();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    REPEAT_FOR(milliseconds)
        for (int i = 0; i < 100; i++)
            send(process);
}

FRAME static void same_stack(double milliseconds)
{
    storm(milliseconds, 0);
}

FRAME static void other_stack(double milliseconds)
{
    static char stack[128 * 1024];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
    storm(milliseconds, SA_ONSTACK | SA_SIGINFO);
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"same_stack", same_stack}, {"other_stack", other_stack}, {0}};
    return play_scene(scenes, argc, argv);
}
