/*
 * Makes each thread's sampled time add up to its measured time.
 *
 * Samples estimate a thread's running time and its short waits without bias, but roughly if it has
 * few. The kernel also measures both exactly. So when a recording ends, the estimates of each
 * thread are scaled to what was measured. Time that they cannot stand for, such as that of a lost
 * sample, is handed back as unplaced. All zeroes is an empty set of accounts.
 */
#pragma once

#include "base/table.h"
#include "bpf/sources/waits/records.h"
#include "profile/recording.h"

enum {
    TIME_COLUMN = 1 /* of a sample's values */
};

enum account_kind {
    ACCOUNT_RUNNING,
    ACCOUNT_WAITING,
    ACCOUNT_KIND_COUNT,
};

/* The part of a totals_record that counts, in nanoseconds. */
struct measurement {
    const struct totals_record *totals;
    int64_t waiting;
    int64_t running;
    int64_t most_estimated_waiting; /* the rest was sampled at its true length, or lost */
    int64_t running_doubt;          /* by how much `running` may be off */
};

struct account {
    int64_t measured;  /* less the waits that were sampled at their true length */
    int64_t allowance; /* of that, what estimates may be stretched to cover */
    int64_t estimated;
    int64_t largest_estimate;
    double scale;
};

struct thread_accounts {
    struct totals_record latest;
    int64_t lifetime; /* within this recording; 0 if it was not measured */
    int64_t waited_since_latest;
    int64_t carried; /* of that, from the last recording */
    struct account by_kind[ACCOUNT_KIND_COUNT];
};

struct estimate {
    uint32_t thread;
    enum account_kind kind;
    int64_t nanoseconds;
};

struct accounts {
    struct table indexes; /* by TID; the index plus 1 */
    VECTOR(struct thread_accounts) threads;
    VECTOR(struct estimate) by_sample;
    int64_t largest_wait_estimate;
};

void accounts_deinit(struct accounts *accounts);

void accounts_add_measured(struct accounts *accounts, const struct measurement *measured);
void accounts_add_exact_wait(struct accounts *accounts, pid_t tid, int64_t ended_at,
                             int64_t nanoseconds);
/* `sample` is its ID in the recording. */
void accounts_add_estimate(struct accounts *accounts, pid_t tid, enum account_kind kind,
                           uint32_t sample, int64_t nanoseconds);

typedef void unplaced_time_taker(const void *context, const struct totals_record *thread,
                                 enum account_kind kind, int64_t nanoseconds);

/* Corrects the values of a recording of that length, and readies the accounts for the next. */
void accounts_settle(struct accounts *accounts, struct recording *recording, int64_t length,
                     int64_t period, unplaced_time_taker *take, const void *context);
