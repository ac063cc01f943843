#include "compare/runs.h"

#include <errno.h>
#include <math.h>

#include "profile/copy.h"
#include "profile/merge.h"
#include "profile/values.h"

void runs_deinit(struct runs *runs)
{
    vector_for_each(run, &runs->items) {
        free(run->path);
        profile_deinit(&run->profile);
    }
    vector_deinit(&runs->items);
}

void runs_add(struct runs *runs, enum side side, const char *path, struct profile *profile)
{
    struct run run = {.side = side, .path = must_strdup(path), .weight = 1};
    run.profile = TAKE(*profile, (struct profile){0});
    vector_push(&runs->items, run);
    runs->counts[side]++;
}

int runs_align(struct runs *runs, struct error *error)
{
    struct run *last = &runs->items.items[runs->items.count - 1];
    /* The first round leaves the last run with what all share, and the second hands that out. */
    for (int round = 0; round < 2; round++) {
        for (struct run *run = runs->items.items; run < last; run++) {
            struct error cause;
            int result = profile_align(&last->profile, &run->profile, &cause);
            if (result < 0)
                return error_set(error, result, "cannot compare %s with %s: %s", last->path,
                                 run->path, cause.message);
        }
    }
    runs->column = values_default_column(&last->profile);
    return 0;
}

void runs_normalize(struct runs *runs)
{
    double mean = 0;
    vector_for_each(run, &runs->items)
        if (run->side == BEFORE)
            mean +=
                (double)values_total(&run->profile, runs->column) / (double)runs->counts[BEFORE];
    vector_for_each(run, &runs->items) {
        int64_t total = values_total(&run->profile, runs->column);
        run->weight = total && mean ? mean / (double)total : 1;
    }
    runs->is_normalized = true;
}

/* A stack that one run in five has once must not be rounded away, so counts gain decimals. */
static bool needs_decimals(const struct runs *runs, const struct profile *profile, size_t column)
{
    return (runs->items.count > SIDE_COUNT || runs->is_normalized) &&
           strcmp(profile_string(profile, profile->sample_types.items[column].unit), "count") == 0;
}

static void copy_share(const struct runs *runs, const struct run *run, struct profile *share)
{
    const struct profile *whole = &run->profile;
    size_t width = whole->sample_types.count;
    int64_t run_count = (int64_t)runs->counts[run->side];
    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, share, whole);
    copy_header(&copier);
    share->duration /= run_count;
    share->default_sample_type = share->sample_types.items[runs->column].type;
    AUTO_FREE double *factors = must_calloc(width, sizeof(*factors));
    for (size_t i = 0; i < width; i++) {
        factors[i] = run->weight / (double)run_count;
        if (needs_decimals(runs, whole, i)) {
            share->sample_types.items[i].unit = profile_add_string(share, UNIT_THOUSANDTHS);
            factors[i] *= (double)values_unit(share, i).scale;
        }
    }
    AUTO_FREE int64_t *values = must_calloc(width, sizeof(*values));
    for (uint32_t id = 0; id < profile_sample_count(whole); id++) {
        for (size_t i = 0; i < width; i++)
            values[i] = value_of_real(round((double)profile_values(whole, id)[i] * factors[i]));
        struct profile_sample sample = copy_sample(&copier, id);
        /* Runs share no timeline, and a weighted sample would last for the wrong time. */
        sample.time = run_count > 1 || runs->is_normalized ? 0 : sample.time;
        profile_add_sample(share, sample, values);
    }
}

void runs_mean(const struct runs *runs, enum side side, struct profile *mean)
{
    vector_for_each(run, &runs->items) {
        if (run->side != side)
            continue;
        CLEANUP(profile_deinit) struct profile share;
        profile_init(&share);
        copy_share(runs, run, &share);
        profile_merge(mean, &share, NULL);
    }
    if (runs->counts[side] > 1) {
        AUTO_FREE char *note = must_format("Mean of %zu runs", runs->counts[side]);
        vector_push(&mean->comments, profile_add_string(mean, note));
    }
    if (runs->is_normalized && side == AFTER)
        vector_push(&mean->comments,
                    profile_add_string(mean, "Normalized: scaled to the total of the base"));
}
