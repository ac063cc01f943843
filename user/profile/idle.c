#include "profile/idle.h"

#include "profile/labels.h"
#include "profile/pattern.h"
#include "profile/values.h"
#include "runtimes/library.h"

#define LEAST_IDLE_SHARE 0.99

#define IS_MATCHED (1 << WAIT_SIGN_COUNT)

struct signs {
    char *texts[WAIT_SIGN_COUNT];
    struct pattern patterns[WAIT_SIGN_COUNT];
    uint8_t *of_functions; /* a bit for each sign, and IS_MATCHED */
};

struct thread_time {
    double total;
    double idle;
    double unended; /* of that */
};

uint64_t idle_thread_key(const struct profile *profile, uint32_t sample)
{
    uint32_t labels = profile_sample(profile, sample)->labels;
    return (uint64_t)label_number(profile, labels, LABEL_PID) << 32 |
           (uint32_t)label_number(profile, labels, LABEL_TID);
}

static void signs_deinit(struct signs *signs)
{
    for (enum wait_sign sign = 0; sign < WAIT_SIGN_COUNT; sign++) {
        pattern_deinit(&signs->patterns[sign]);
        free(signs->texts[sign]);
    }
    free(signs->of_functions);
}

static unsigned signs_of_function(struct signs *signs, const struct profile *profile, uint32_t id)
{
    const char *name = profile_string(profile, profile_function(profile, id)->name);
    uint8_t *known = &signs->of_functions[id];
    for (enum wait_sign sign = 0; sign < WAIT_SIGN_COUNT && !(*known & IS_MATCHED); sign++)
        *known |= pattern_matches(&signs->patterns[sign], name) << sign;
    return *known |= IS_MATCHED;
}

static unsigned signs_of_sample(struct signs *signs, const struct profile *profile,
                                const struct profile_sample *sample)
{
    struct profile_stack stack = profile_stack(profile, sample->stack);
    bool is_on_futex = strcmp(label_text(profile, sample->labels, LABEL_WAIT), "lock") == 0;
    unsigned seen = is_on_futex ? 0 : 1 << MAY_AWAIT_WORK;
    for (size_t i = 0; i < stack.count; i++) {
        const struct profile_location *location = profile_location(profile, stack.locations[i]);
        for (uint32_t line = 0; line < location->line_count; line++)
            seen |= signs_of_function(signs, profile, location->lines[line].function);
    }
    return seen;
}

static bool awaits_work(unsigned seen, const char *waker)
{
    return (seen & 1 << MAY_AWAIT_WORK) &&
           (!(seen & 1 << TAKES_LOCK) || (seen & 1 << AWAITS_WORK)) &&
           (!waker[0] || strcmp(waker, WAKER_TIMER) == 0 || (seen & 1 << SERVES_RUNTIME));
}

static bool may_be_idle(const struct profile *profile, uint32_t labels)
{
    const char *object = label_text(profile, labels, LABEL_WAIT_OBJECT);
    bool awaits_answer = object[0] != '/' && strstr(object, PEER_MARK);
    return strcmp(label_text(profile, labels, LABEL_STATE), "sleeping") == 0 &&
           strcmp(label_text(profile, labels, LABEL_WAIT), "disk") != 0 && !awaits_answer;
}

void idle_threads_find(const struct profile *profile, struct table *idle)
{
    size_t column;
    /* There, a thread's running time is what its samples leave of the window. */
    bool lacks_running = values_find_column(profile, "off_cpu", &column, NULL) == 0;
    if (!lacks_running && values_find_column(profile, "wall", &column, NULL) < 0)
        return;
    CLEANUP(signs_deinit)
    struct signs signs = {.of_functions = must_calloc(interner_count(&profile->functions), 1)};
    for (enum wait_sign sign = 0; sign < WAIT_SIGN_COUNT; sign++) {
        signs.texts[sign] = library_sign_pattern(sign);
        pattern_init(&signs.patterns[sign], signs.texts[sign], NULL);
    }
    CLEANUP(interner_deinit) struct interner keys = {0};
    AUTO_VECTOR VECTOR(struct thread_time) times = {0};
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_sample *sample = profile_sample(profile, id);
        uint32_t thread =
            interner_add(&keys, &(uint64_t){idle_thread_key(profile, id)}, sizeof(uint64_t));
        vector_resize(&times, interner_count(&keys));
        double weight = (double)profile_values(profile, id)[column];
        times.items[thread].total += weight;
        const char *waker = label_text(profile, sample->labels, LABEL_WAKER);
        if (!may_be_idle(profile, sample->labels) ||
            !awaits_work(signs_of_sample(&signs, profile, sample), waker))
            continue;
        times.items[thread].idle += weight;
        times.items[thread].unended += *waker ? 0 : weight;
    }
    for (size_t thread = 0; thread < times.count; thread++) {
        struct thread_time time = times.items[thread];
        /* One that went to sleep once and for all need not have been there from the start. */
        bool may_have_run = lacks_running && time.unended < LEAST_IDLE_SHARE * time.total &&
                            time.idle < LEAST_IDLE_SHARE * (double)profile->duration;
        if (time.idle >= LEAST_IDLE_SHARE * time.total && time.idle > 0 && !may_have_run)
            table_insert(idle, *(const uint64_t *)interner_data(&keys, thread));
    }
}
