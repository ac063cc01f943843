#include "sources/waits/accounts.h"

#include <sys/param.h>

/* Ticks fall at random, so it takes a few periods of running to be sure of one. */
enum {
    LEAST_PERIODS = 4
};

void accounts_deinit(struct accounts *accounts)
{
    table_deinit(&accounts->indexes);
    vector_deinit(&accounts->all);
    vector_deinit(&accounts->by_sample);
}

static struct account *find(struct accounts *accounts, pid_t tid, enum account_kind kind)
{
    struct table_entry *entry = table_insert(&accounts->indexes, (uint64_t)tid << 1 | kind);
    if (!entry->value) {
        vector_push(&accounts->all, {.is_running = kind == ACCOUNT_RUNNING});
        entry->value = accounts->all.count;
    }
    return &accounts->all.items[entry->value - 1];
}

void accounts_add_measured(struct accounts *accounts, pid_t tid, enum account_kind kind,
                           int64_t nanoseconds)
{
    struct account *account = find(accounts, tid, kind);
    account->measured += nanoseconds;
    account->is_measured = true;
}

void accounts_add_sampled(struct accounts *accounts, pid_t tid, enum account_kind kind,
                          uint32_t sample, int64_t nanoseconds, bool is_estimate)
{
    struct account *account = find(accounts, tid, kind);
    if (!is_estimate) {
        account->measured -= nanoseconds;
        return;
    }
    account->estimated += nanoseconds;
    account->largest_estimate = MAX(account->largest_estimate, nanoseconds);
    if (sample >= accounts->by_sample.count)
        vector_resize(&accounts->by_sample, sample + 1);
    accounts->by_sample.items[sample].account = account - accounts->all.items;
    accounts->by_sample.items[sample].nanoseconds += nanoseconds;
}

/*
 * A thread with too little time to be sure of a sample is left alone: when it gets one, that also
 * stands for all the threads like it that got none.
 */
static bool should_scale(const struct account *account)
{
    return account->is_measured &&
           account->measured >=
               account->largest_estimate * (account->is_running ? LEAST_PERIODS : 1);
}

void accounts_settle(struct accounts *accounts, struct recording *recording)
{
    for (size_t sample = 0; sample < accounts->by_sample.count; sample++) {
        struct estimate estimate = accounts->by_sample.items[sample];
        const struct account *account = &accounts->all.items[estimate.account];
        if (estimate.nanoseconds && should_scale(account))
            recording_values(recording, sample)[TIME_COLUMN] +=
                (int64_t)((double)estimate.nanoseconds *
                          ((double)account->measured / (double)account->estimated - 1));
    }
    accounts_deinit(accounts);
}
