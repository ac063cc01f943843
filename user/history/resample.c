#include "history/resample.h"

#include <math.h>
#include <sys/param.h>

#include "base/hash.h"
#include "profile/values.h"

enum {
    QUANTUM_ROUNDS = 20
};

struct candidate {
    const uint32_t *locations;
    uint32_t depth;
    uint32_t group;
    uint32_t sample;
    double weight;
};

typedef VECTOR(struct candidate) candidate_vector;

bool exactness_keeps(enum exactness exactness, const char *key)
{
    static const struct {
        const char *key;
        enum exactness until;
    } labels[] = {
        {LABEL_PID, EXACT_BY_PID},
        {LABEL_THREAD, EXACT_BY_THREAD},
        {LABEL_PROCESS, EXACT_BY_PROCESS},
        {LABEL_SERVICE, EXACT_BY_PROCESS},
        {LABEL_CGROUP, EXACT_BY_PROCESS},
        {LABEL_CONTAINER, EXACT_BY_PROCESS},
        {LABEL_USER, EXACT_BY_PROCESS},
        {LABEL_SYSTEMD_UNIT, EXACT_BY_PROCESS},
        {LABEL_POD, EXACT_BY_PROCESS},
        {LABEL_NAMESPACE, EXACT_BY_PROCESS},
        {LABEL_CONTAINER_NAME, EXACT_BY_PROCESS},
        {LABEL_COMMAND_LINE, EXACT_BY_PID},
        {LABEL_STATE, EXACT_BY_PROCESS},
        {LABEL_WAIT, EXACT_BY_PROCESS},
    };
    for (size_t i = 0; i < ARRAY_COUNT(labels); i++)
        if (strcmp(key, labels[i].key) == 0)
            return exactness <= labels[i].until;
    return exactness == EXACT_STACKS;
}

/* Returns how many groups there are. */
static size_t group_candidates(const struct profile *profile, enum exactness exactness,
                               candidate_vector *candidates)
{
    CLEANUP(interner_deinit) struct interner groups = {0};
    AUTO_VECTOR VECTOR(struct profile_label) kept = {0};
    vector_reserve(&kept, 1);
    AUTO_FREE uint32_t *numbers =
        must_calloc(interner_count(&profile->label_sets), sizeof(*numbers));
    vector_for_each(candidate, candidates) {
        uint32_t id = profile_sample(profile, candidate->sample)->labels;
        if (!numbers[id]) {
            struct profile_labels labels = profile_labels(profile, id);
            kept.count = 0;
            for (size_t i = 0; i < labels.count; i++)
                if (exactness_keeps(exactness, profile_string(profile, labels.items[i].key)))
                    vector_push(&kept, labels.items[i]);
            numbers[id] = 1 + interner_add(&groups, kept.items, kept.count * sizeof(*kept.items));
        }
        candidate->group = numbers[id];
    }
    return interner_count(&groups);
}

static int compare_candidates(const void *left_pointer, const void *right_pointer)
{
    const struct candidate *left = left_pointer;
    const struct candidate *right = right_pointer;
    if (left->group != right->group)
        return COMPARE(left->group, right->group);
    for (uint32_t up = 1; up <= MIN(left->depth, right->depth); up++)
        if (left->locations[left->depth - up] != right->locations[right->depth - up])
            return COMPARE(left->locations[left->depth - up], right->locations[right->depth - up]);
    return COMPARE(left->depth, right->depth);
}

/* The weight of a run, such that the runs and the samples heavier than one number at most `most`.
 */
static double find_quantum(const candidate_vector *candidates, size_t most)
{
    double quantum = INFINITY;
    for (int round = 0; round < QUANTUM_ROUNDS; round++) {
        size_t heavy = 0;
        double rest = 0;
        vector_for_each(candidate, candidates) {
            heavy += candidate->weight >= quantum;
            rest += candidate->weight >= quantum ? 0 : candidate->weight;
        }
        if (heavy >= most || rest / (double)(most - heavy) >= quantum)
            break;
        quantum = rest / (double)(most - heavy);
    }
    return quantum;
}

static void move_values(struct profile *profile, bool *is_chosen, uint32_t from, uint32_t to)
{
    size_t width = profile->sample_types.count;
    for (size_t column = 0; column < width; column++)
        value_add(&profile->values.items[to * width + column],
                  profile_values(profile, from)[column]);
    is_chosen[from] = false;
}

static void merge_runs(struct profile *profile, bool *is_chosen, const candidate_vector *candidates,
                       double quantum)
{
    const struct candidate *picked = NULL;
    double run_weight = 0;
    /* The same profile always gives the same result. */
    uint64_t random = hash_combine(profile->time, candidates->count);
    vector_for_each(candidate, candidates) {
        if (candidate->weight >= quantum)
            continue;
        if (!picked || picked->group != candidate->group || run_weight >= quantum) {
            picked = candidate;
            run_weight = candidate->weight;
            continue;
        }
        run_weight += candidate->weight;
        random = hash_combine(random, candidate->sample);
        if ((double)(random >> 11) / 0x1p53 * run_weight < candidate->weight) {
            move_values(profile, is_chosen, picked->sample, candidate->sample);
            picked = candidate;
        } else {
            move_values(profile, is_chosen, candidate->sample, picked->sample);
        }
    }
}

enum exactness resample(struct profile *profile, bool *is_chosen, size_t most_stacks,
                        size_t most_groups)
{
    size_t column = values_default_column(profile);
    AUTO_VECTOR candidate_vector candidates = {0};
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        struct profile_stack stack = profile_stack(profile, profile_sample(profile, id)->stack);
        double weight = fmax(fabs((double)profile_values(profile, id)[column]), 1);
        if (is_chosen[id])
            vector_push(&candidates,
                        {stack.locations, stack.count, .sample = id, .weight = weight});
    }
    if (candidates.count <= most_stacks)
        return EXACT_STACKS;
    enum exactness exactness = EXACT_BY_PID;
    while (group_candidates(profile, exactness, &candidates) > most_groups &&
           exactness < EXACT_TOTAL)
        exactness++;
    vector_sort(&candidates, compare_candidates);
    merge_runs(profile, is_chosen, &candidates, find_quantum(&candidates, most_stacks));
    return exactness;
}
