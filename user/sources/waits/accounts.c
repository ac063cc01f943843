#include "sources/waits/accounts.h"

#include <math.h>
#include <sys/param.h>

/* Less than this is the clocks' disagreement, and no loss. */
#define LEAST_UNPLACED MILLISECOND

enum {
    /* Ticks fall at random, so it takes a few periods of running to be sure of one. */
    LEAST_PERIODS = 4,
    /* A count of ticks is not short by more standard deviations than this through chance alone. */
    MOST_DEVIATIONS = 4,
    /* An error of this fraction of a thread's time is one that a reader would see. */
    VISIBLE_FRACTION = 100,
    /* A thread's waits grow by at most this fraction: more is the time of others, never sampled. */
    MOST_GROWTH = 4,
};

void accounts_deinit(struct accounts *accounts)
{
    table_deinit(&accounts->indexes);
    vector_deinit(&accounts->threads);
    vector_deinit(&accounts->by_sample);
}

static struct thread_accounts *find(struct accounts *accounts, pid_t tid)
{
    struct table_entry *entry = table_insert(&accounts->indexes, tid);
    if (!entry->value) {
        vector_push(&accounts->threads, {.latest.tid = tid});
        entry->value = accounts->threads.count;
    }
    return &accounts->threads.items[entry->value - 1];
}

void accounts_add_measured(struct accounts *accounts, const struct measurement *measured)
{
    struct thread_accounts *thread = find(accounts, (pid_t)measured->totals->tid);
    struct account *waiting = &thread->by_kind[ACCOUNT_WAITING];
    struct account *running = &thread->by_kind[ACCOUNT_RUNNING];
    thread->latest = *measured->totals;
    thread->lifetime += measured->waiting + measured->running;
    waiting->measured += measured->waiting - TAKE(thread->waited_since_latest, 0);
    waiting->allowance += measured->most_estimated_waiting;
    running->measured += measured->running;
    running->allowance += measured->running_doubt;
}

void accounts_add_exact_wait(struct accounts *accounts, pid_t tid, int64_t ended_at,
                             int64_t nanoseconds)
{
    struct thread_accounts *thread = find(accounts, tid);
    if (ended_at <= (int64_t)thread->latest.header.time)
        thread->by_kind[ACCOUNT_WAITING].measured -= nanoseconds;
    else
        thread->waited_since_latest += nanoseconds;
}

void accounts_add_estimate(struct accounts *accounts, pid_t tid, enum account_kind kind,
                           uint32_t sample, int64_t nanoseconds)
{
    struct thread_accounts *thread = find(accounts, tid);
    struct account *account = &thread->by_kind[kind];
    account->estimated += nanoseconds;
    account->largest_estimate = MAX(account->largest_estimate, nanoseconds);
    if (kind == ACCOUNT_WAITING)
        accounts->largest_wait_estimate = MAX(accounts->largest_wait_estimate, nanoseconds);
    if (sample >= accounts->by_sample.count)
        vector_resize(&accounts->by_sample, sample + 1);
    struct estimate *estimate = &accounts->by_sample.items[sample];
    *estimate = (struct estimate){thread - accounts->threads.items, kind,
                                  estimate->nanoseconds + nanoseconds};
}

/* Returns the unplaced time, as do the two that follow. */
static int64_t fit_estimates(struct account *account, int64_t target)
{
    if (account->estimated)
        account->scale = (double)target / (double)account->estimated;
    return account->measured - (account->estimated ? target : 0);
}

/*
 * A thread with too little time to be sure of a sample is left alone: when it gets one, that also
 * stands for all the threads like it that got none.
 */
static int64_t settle_running(struct account *account, int64_t period)
{
    if (account->measured < LEAST_PERIODS * period)
        return 0;
    double chance = MOST_DEVIATIONS * sqrt((double)account->measured * (double)period);
    int64_t plausible = account->estimated + account->allowance + (int64_t)chance;
    if (!account->estimated && plausible >= account->measured)
        return 0;
    return fit_estimates(account, MIN(account->measured, plausible));
}

/* The same, unless the thread is there throughout, and its total would be visibly off. */
static int64_t settle_waiting(struct thread_accounts *thread, int64_t largest_of_all,
                              int64_t length)
{
    struct account *account = &thread->by_kind[ACCOUNT_WAITING];
    int64_t target = MAX(MIN(account->measured, account->allowance), 0);
    bool is_sure_of_sample = target >= (account->largest_estimate ?: largest_of_all);
    bool would_show = thread->lifetime > length / 2 &&
                      MAX(target, largest_of_all) > thread->lifetime / VISIBLE_FRACTION;
    if (!is_sure_of_sample && !would_show)
        return account->measured - target;
    return fit_estimates(account,
                         MIN(target, account->estimated + account->estimated / MOST_GROWTH));
}

void accounts_settle(struct accounts *accounts, struct recording *recording, int64_t length,
                     int64_t period, unplaced_time_taker *take, const void *context)
{
    struct accounts next = {0};
    vector_for_each(thread, &accounts->threads) {
        struct account *running = &thread->by_kind[ACCOUNT_RUNNING];
        running->scale = thread->by_kind[ACCOUNT_WAITING].scale = 1;
        int64_t waited =
            thread->lifetime ? settle_waiting(thread, accounts->largest_wait_estimate, length) : 0;
        /* At the window's edges, that much may have been running and not waiting. */
        if (waited > 0 && waited <= running->allowance)
            running->measured += TAKE(waited, 0);
        int64_t ran = thread->lifetime ? settle_running(running, period) : 0;
        if (waited >= LEAST_UNPLACED)
            take(context, &thread->latest, ACCOUNT_WAITING, waited);
        if (ran >= LEAST_UNPLACED)
            take(context, &thread->latest, ACCOUNT_RUNNING, ran);
        /* These waits ended after the sweep, so the next recording gets their measurement. */
        if (thread->waited_since_latest &&
            (thread->lifetime || thread->waited_since_latest != thread->carried)) {
            struct thread_accounts *later = find(&next, (pid_t)thread->latest.tid);
            later->carried = later->waited_since_latest = thread->waited_since_latest;
        }
    }
    for (size_t sample = 0; sample < accounts->by_sample.count; sample++) {
        struct estimate estimate = accounts->by_sample.items[sample];
        double scale = accounts->threads.items[estimate.thread].by_kind[estimate.kind].scale;
        recording_values(recording, sample)[TIME_COLUMN] +=
            (int64_t)((double)estimate.nanoseconds * (scale - 1));
    }
    accounts_deinit(accounts);
    *accounts = next;
}
