#include "profile/idle.h"

#include "profile/labels.h"
#include "profile/pattern.h"
#include "profile/values.h"

#define LEAST_IDLE_SHARE 0.99
/* A mutex is a futex too, and a thread that is stuck on one must not be hidden. */
#define WAITS_FOR_WORK                                                                     \
    "pthread_cond|sem_(clock|timed)?wait|pthread_(clock|timed)?join|[Cc]ondvar|[Pp]arker|" \
    "notet?sleep|futexsleep|lock_timed|PyEvent_Wait|_PySemaphore_Wait"

struct thread_time {
    double total;
    double idle;
};

uint64_t idle_thread_key(const struct profile *profile, uint32_t sample)
{
    uint32_t labels = profile_sample(profile, sample)->labels;
    return (uint64_t)label_number(profile, labels, LABEL_PID) << 32 |
           (uint32_t)label_number(profile, labels, LABEL_TID);
}

/* `verdicts` has one for each function: 0 until it has been matched, and then 1 more than that. */
static bool has_function(const struct profile *profile, uint32_t stack_id,
                         const struct pattern *pattern, uint8_t *verdicts)
{
    struct profile_stack stack = profile_stack(profile, stack_id);
    for (size_t i = 0; i < stack.count; i++) {
        const struct profile_location *location = profile_location(profile, stack.locations[i]);
        for (uint32_t line = 0; line < location->line_count; line++) {
            uint32_t id = location->lines[line].function;
            const char *name = profile_string(profile, profile_function(profile, id)->name);
            verdicts[id] = verdicts[id] ?: 1 + pattern_matches(pattern, name);
            if (verdicts[id] > 1)
                return true;
        }
    }
    return false;
}

static const char *text_of(const struct profile *profile, uint32_t labels, const char *key)
{
    const struct profile_label *label = profile_find_label(profile, labels, key);
    return profile_string(profile, label ? label->text : 0);
}

static bool is_idle_sleep(const struct profile *profile, uint32_t labels)
{
    const char *waker = text_of(profile, labels, LABEL_WAKER);
    const char *object = text_of(profile, labels, LABEL_WAIT_OBJECT);
    bool awaits_answer = object[0] != '/' && strstr(object, PEER_MARK);
    return strcmp(text_of(profile, labels, LABEL_STATE), "sleeping") == 0 &&
           strcmp(text_of(profile, labels, LABEL_WAIT), "disk") != 0 && !awaits_answer &&
           (!waker[0] || strcmp(waker, WAKER_TIMER) == 0);
}

void idle_threads_find(const struct profile *profile, struct table *idle)
{
    size_t column;
    /* There, a thread's running time is what its samples leave of the window. */
    bool lacks_running = values_find_column(profile, "off_cpu", &column, NULL) == 0;
    if (!lacks_running && values_find_column(profile, "wall", &column, NULL) < 0)
        return;
    CLEANUP(pattern_deinit) struct pattern pattern;
    pattern_init(&pattern, WAITS_FOR_WORK, NULL);
    AUTO_FREE uint8_t *verdicts = must_calloc(interner_count(&profile->functions), 1);
    CLEANUP(interner_deinit) struct interner keys = {0};
    AUTO_VECTOR VECTOR(struct thread_time) times = {0};
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_sample *sample = profile_sample(profile, id);
        uint32_t thread =
            interner_add(&keys, &(uint64_t){idle_thread_key(profile, id)}, sizeof(uint64_t));
        vector_resize(&times, interner_count(&keys));
        double weight = (double)profile_values(profile, id)[column];
        times.items[thread].total += weight;
        if (is_idle_sleep(profile, sample->labels) &&
            (strcmp(text_of(profile, sample->labels, LABEL_WAIT), "lock") != 0 ||
             has_function(profile, sample->stack, &pattern, verdicts)))
            times.items[thread].idle += weight;
    }
    for (size_t thread = 0; thread < times.count; thread++) {
        struct thread_time time = times.items[thread];
        if (time.idle >= LEAST_IDLE_SHARE * time.total && time.idle > 0 &&
            (!lacks_running || time.idle >= LEAST_IDLE_SHARE * (double)profile->duration))
            table_insert(idle, *(const uint64_t *)interner_data(&keys, thread));
    }
}
