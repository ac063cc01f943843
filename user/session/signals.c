#include "session/signals.h"

#include <poll.h>
#include <sys/signalfd.h>

#include "base/memory.h"

/* Under nohup, say, it stays ignored. */
static void add_unless_taken(sigset_t *set, int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaddset(set, number);
}

int signals_block(sigset_t *original)
{
    static const int others[] = {SIGHUP,    SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM,  SIGXCPU,
                                 SIGVTALRM, SIGPROF, SIGIO,   SIGPWR,  SIGSTKFLT};
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        add_unless_taken(&ending, others[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        add_unless_taken(&ending, number);
    sigprocmask(SIG_BLOCK, &ending, original);
    return signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool signals_have_come(int descriptor)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) > 0;
}

bool signals_have_interrupt(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGINT);
}
