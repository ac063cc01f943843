/*
 * Makes each thread's sampled time add up to its measured time.
 *
 * Samples estimate a thread's running time and its short waits without bias, but roughly if it has
 * few. The kernel also measures both exactly. So when a recording ends, the estimates of each
 * thread are scaled to what was measured. All zeroes is an empty set of accounts.
 */
#pragma once

#include "base/table.h"
#include "profile/recording.h"

enum {
    TIME_COLUMN = 1 /* of a sample's values */
};

enum account_kind {
    ACCOUNT_RUNNING,
    ACCOUNT_WAITING,
};

struct account {
    int64_t measured; /* less the waits that were sampled at their true length */
    int64_t estimated;
    int64_t largest_estimate;
    bool is_measured;
    bool is_running;
};

struct estimate {
    uint32_t account;
    int64_t nanoseconds;
};

struct accounts {
    struct table indexes; /* by thread and kind; the index plus 1 */
    VECTOR(struct account) all;
    VECTOR(struct estimate) by_sample;
};

void accounts_deinit(struct accounts *accounts);

void accounts_add_measured(struct accounts *accounts, pid_t tid, enum account_kind kind,
                           int64_t nanoseconds);
/* `sample` is its ID in the recording. */
void accounts_add_sampled(struct accounts *accounts, pid_t tid, enum account_kind kind,
                          uint32_t sample, int64_t nanoseconds, bool is_estimate);

/* Corrects the recording's values, and empties the accounts. */
void accounts_settle(struct accounts *accounts, struct recording *recording);
