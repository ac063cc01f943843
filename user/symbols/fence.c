#include "symbols/fence.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    TICK = 50 * MILLISECOND,
    SIGNAL_STACK_SIZE = 64 * 1024,
};

/* Signal handlers have no other way to reach these. */
static _Thread_local struct fence *volatile entered_fence;
static struct sigaction earlier_fault_action;

static void handle_tick(int number)
{
    (void)number;
    if (entered_fence && ++entered_fence->ticks > 1)
        siglongjmp(entered_fence->escape, 1);
}

static void handle_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (entered_fence)
        siglongjmp(entered_fence->escape, 1);
    /* Not ours. A real fault happens again on return, and goes to the earlier handler. */
    sigaction(number, &earlier_fault_action, NULL);
    if (info->si_code <= 0)
        raise(number);
}

static void install_handlers(void)
{
    /* With SA_NODEFER, a jump out of a handler leaves no signal blocked. */
    struct sigaction tick = {.sa_handler = handle_tick, .sa_flags = SA_NODEFER | SA_RESTART};
    struct sigaction fault = {.sa_sigaction = handle_fault,
                              .sa_flags = SA_NODEFER | SA_ONSTACK | SA_SIGINFO};
    sigaction(SIGVTALRM, &tick, NULL);
    sigaction(SIGSEGV, &fault, &earlier_fault_action);
}

static void raise_fence(struct fence *fence)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);

    fence->signal_stack = must_realloc(NULL, SIGNAL_STACK_SIZE, 1);
    sigaltstack(&(stack_t){.ss_sp = fence->signal_stack, .ss_size = SIGNAL_STACK_SIZE},
                &fence->earlier_signal_stack);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGVTALRM);
    sigaddset(&signals, SIGSEGV);
    pthread_sigmask(SIG_UNBLOCK, &signals, &fence->earlier_mask);

    /* A timer that keeps ticking costs no system call for each run. */
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM};
    event._sigev_un._tid = gettid();
    fence->has_timer = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &fence->timer) == 0;
    if (fence->has_timer)
        timer_settime(fence->timer, 0, &(struct itimerspec){{0, TICK}, {0, TICK}}, NULL);
    fence->is_raised = true;
}

void fence_lower(struct fence *fence)
{
    if (!fence->is_raised)
        return;
    if (fence->has_timer)
        timer_delete(fence->timer);
    pthread_sigmask(SIG_SETMASK, &fence->earlier_mask, NULL);
    sigaltstack(&fence->earlier_signal_stack, NULL);
    free(fence->signal_stack);
    fence->is_raised = false;
}

bool fence_run(struct fence *fence, void (*code)(void *argument), void *argument)
{
    if (!fence->is_raised)
        raise_fence(fence);
    if (sigsetjmp(fence->escape, 0)) {
        entered_fence = NULL;
        return false;
    }
    fence->ticks = 0;
    entered_fence = fence;
    code(argument);
    entered_fence = NULL;
    return true;
}
