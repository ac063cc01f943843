#include "observe/observation.h"

#include <errno.h>
#include <pthread.h>

#include "host/urgency.h"
#include "sources/source.h"

struct observation {
    const struct observer *observer;
    struct observer_run run; /* only for the thread, while it runs */
    size_t value_count;
    int64_t started_at;
    int64_t stopped_at;
    int64_t taken_at;
    pthread_t thread;
    bool is_given_up;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t has_changed;
    bool is_asked;
    bool is_last;
    int result;
    struct error failure;
    struct recording *recording; /* the answer */
    struct capture_stats stats;
};

static void wait_until(struct observation *observation, int64_t time)
{
    pthread_cond_clockwait(&observation->has_changed, &observation->lock, CLOCK_MONOTONIC,
                           &(struct timespec){time / SECOND, time % SECOND});
}

/* Called and returns with the lock, which it does not hold meanwhile. */
static void answer(struct observation *observation, bool is_last)
{
    struct error error = {""};
    pthread_mutex_unlock(&observation->lock);
    int result = observation->observer->settle(&observation->run, is_last, &error);
    pthread_mutex_lock(&observation->lock);
    observation->result = result;
    observation->failure = error;
    observation->recording = recording_writer_take(&observation->run.writer, 0);
    observation->stats = observation->run.stats;
    observation->is_asked = false;
    pthread_cond_broadcast(&observation->has_changed);
}

static void *run_thread(void *context)
{
    struct observation *observation = context;
    /* Otherwise a busy machine would let it look only when its targets rest. */
    urgency_enrol(gettid(), observation->observer->is_punctual ? URGENT_NICENESS : 0);
    pthread_setname_np(pthread_self(), "bpfprof-observe");
    pthread_mutex_lock(&observation->lock);
    bool is_over = false;
    for (int64_t due = 0; !is_over;) {
        if (observation->is_asked) {
            is_over = observation->is_last;
            answer(observation, is_over);
        } else if (clock_read(CLOCK_MONOTONIC) < due) {
            wait_until(observation, due);
        } else {
            pthread_mutex_unlock(&observation->lock);
            due = observation->observer->look(&observation->run);
            pthread_mutex_lock(&observation->lock);
            observation->stats = observation->run.stats;
        }
    }
    pthread_mutex_unlock(&observation->lock);
    urgency_withdraw(gettid());
    return NULL;
}

static void destroy(struct observation *observation)
{
    observation->observer->deinit(observation->run.state);
    free(observation->run.state);
    recording_writer_deinit(&observation->run.writer);
    recording_destroy(observation->recording);
    free(observation);
}

int observation_start(const struct observer *observer, const struct capture_options *options,
                      struct observation **observation, struct error *error)
{
    struct observation *created = must_calloc(1, sizeof(*created));
    *created = (struct observation){
        .observer = observer,
        .run = {options, .state = must_calloc(1, observer->state_size)},
        .value_count = source_value_count(options->source),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_changed = PTHREAD_COND_INITIALIZER,
    };
    recording_writer_init(&created->run.writer, created->value_count, options->is_timed);
    int result = observer->start(&created->run, error);
    created->started_at = created->taken_at = clock_read(CLOCK_MONOTONIC);
    if (result == 0 && (result = -pthread_create(&created->thread, NULL, run_thread, created)) < 0)
        error_describe(error, "cannot start a thread: %s", strerror(-result));
    if (result < 0)
        destroy(created);
    else
        *observation = created;
    return result;
}

static void ask(struct observation *observation, bool is_last)
{
    pthread_mutex_lock(&observation->lock);
    observation->is_asked = true;
    observation->is_last = is_last || observation->is_given_up;
    pthread_cond_broadcast(&observation->has_changed);
    pthread_mutex_unlock(&observation->lock);
}

static void await_answer(struct observation *observation)
{
    if (observation->is_given_up)
        return;
    int64_t deadline = clock_read(CLOCK_MONOTONIC) + observation->observer->patience;
    pthread_mutex_lock(&observation->lock);
    while (observation->is_asked && clock_read(CLOCK_MONOTONIC) < deadline)
        wait_until(observation, deadline);
    observation->is_given_up = observation->is_asked;
    pthread_mutex_unlock(&observation->lock);
}

void observation_ask_to_stop(struct observation *observation)
{
    if (observation->stopped_at)
        return;
    observation->stopped_at = clock_read(CLOCK_MONOTONIC);
    ask(observation, true);
}

void observation_stop(struct observation *observation)
{
    observation_ask_to_stop(observation);
    await_answer(observation);
}

int observation_finish(struct observation *observation, struct error *error)
{
    if (!observation)
        return 0;
    observation_stop(observation);
    if (observation->is_given_up) {
        pthread_detach(observation->thread);
        return error_set(
            error, -ETIMEDOUT,
            "reading a target's memory does not end; what it would have told is left out");
    }
    pthread_join(observation->thread, NULL);
    int result = error_set(error, observation->result, "%s", observation->failure.message);
    destroy(observation);
    return result;
}

struct recording *observation_take(struct observation *observation)
{
    int64_t end = observation->stopped_at ?: clock_read(CLOCK_MONOTONIC);
    if (!observation->stopped_at)
        ask(observation, false);
    await_answer(observation);
    struct recording *recording =
        observation->is_given_up ? NULL : TAKE(observation->recording, NULL);
    recording = recording ?: recording_create(observation->value_count);
    recording->start = TAKE(observation->taken_at, end);
    recording->end = end;
    return recording;
}

void observation_add_stats(struct observation *observation, struct capture_stats *stats)
{
    pthread_mutex_lock(&observation->lock);
    const struct capture_stats *own = &observation->stats;
    stats->taken += own->samples;
    stats->samples += own->samples;
    stats->finished_in_user_space += own->samples;
    for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
        stats->by_end[end] += own->by_end[end];
    pthread_mutex_unlock(&observation->lock);
    if (!stats->duration)
        stats->duration =
            (observation->stopped_at ?: clock_read(CLOCK_MONOTONIC)) - observation->started_at;
}
