#include "history/sum.h"

#include <errno.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/table.h"
#include "history/thin.h"
#include "profile/copy.h"
#include "profile/filter.h"
#include "profile/formats/pprof.h"
#include "profile/moment.h"
#include "profile/values.h"

#define RESAMPLED_NOTE \
    "To limit its size, rare stacks are estimated from a sample of them; totals are exact"

enum {
    OVERSAMPLING = 2,
    LEAST_STACKS_OF_ADDEND = 100,
    STORE_DEPTH = 1000,
    STORE_SAMPLES = 16000,
    STORE_SERIES = 5000,
    /* Both leave room for comments and labels. */
    STORE_BYTES = (4 << 20) - 4096,
    STORE_BURST_BYTES = (2 << 20) - 8192,
    MOST_COMMENTS = 12,
    INTERNER_BYTES_PER_ENTRY = 32,
};

void sum_init(struct sum *sum, struct profile *profile, const struct sum_options *options)
{
    *sum = (struct sum){.options = *options, .profile = profile};
}

static size_t memory_of(const struct profile *profile)
{
    const struct interner *tables[] = {
        &profile->strings, &profile->mappings,   &profile->functions, &profile->locations,
        &profile->stacks,  &profile->label_sets, &profile->samples};
    size_t size = profile->values.count * sizeof(int64_t);
    for (size_t i = 0; i < ARRAY_COUNT(tables); i++)
        size += tables[i]->stored_bytes + interner_count(tables[i]) * INTERNER_BYTES_PER_ENTRY;
    return size;
}

static bool have_same_types(const struct profile *left, const struct profile *right)
{
    bool same = left->sample_types.count == right->sample_types.count;
    for (size_t i = 0; same && i < left->sample_types.count; i++)
        same = strcmp(values_type(left, i), values_type(right, i)) == 0;
    return same;
}

/* Where the sum has this part of this file. */
static uint64_t common_start(struct sum *sum, const struct profile *addend,
                             const struct profile_mapping *mapping)
{
    const char *file = profile_string(addend, mapping->file);
    /* The kernel's and generated code's addresses mean something by themselves. */
    if (*file == '[' && strcmp(file, MAPPING_VDSO) != 0)
        return mapping->start;
    AUTO_FREE char *key = must_format("%zx %zx %s %s", (size_t)mapping->file_offset,
                                      (size_t)(mapping->limit - mapping->start),
                                      profile_string(addend, mapping->build_id), file);
    uint32_t id = interner_add_text(&sum->binaries, key);
    if (id == sum->binary_starts.count)
        vector_push(&sum->binary_starts, mapping->start);
    return sum->binary_starts.items[id];
}

/* Changes interned values in place, so nothing may be added to the addend afterwards. */
static void move_to_common_addresses(struct sum *sum, struct profile *addend)
{
    AUTO_FREE uint64_t *shifts = must_calloc(interner_count(&addend->mappings), sizeof(*shifts));
    for (uint32_t id = 0; id < interner_count(&addend->mappings); id++) {
        struct profile_mapping *mapping = (struct profile_mapping *)profile_mapping(addend, id);
        shifts[id] = common_start(sum, addend, mapping) - mapping->start;
        mapping->start += shifts[id];
        mapping->limit += shifts[id];
    }
    for (uint32_t id = 0; id < interner_count(&addend->locations); id++) {
        struct profile_location *location = (struct profile_location *)profile_location(addend, id);
        if (location->mapping != PROFILE_NO_MAPPING)
            location->address += shifts[location->mapping];
    }
}

static void add_header(struct profile_copier *copier, struct stretch covered, bool is_summary)
{
    struct profile *total = copier->to;
    if (!total->sample_types.count) {
        copy_header(copier);
        total->comments.count = 0;
        total->time = covered.start;
        total->duration = 0;
    }
    total->time = MIN(total->time, covered.start);
    total->duration += covered.end - covered.start;
    vector_for_each(comment, &copier->from->comments) {
        if (total->comments.count >= MOST_COMMENTS)
            break;
        const char *text = profile_string(copier->from, *comment);
        if (strcmp(text, RESAMPLED_NOTE) == 0)
            continue;
        /* A summary's comments have their dates already. */
        AUTO_FREE char *dated =
            is_summary ? must_format("%.230s", text)
                       : must_format("%s: %.200s", moment_format_utc(covered.start).text, text);
        vector_push(&total->comments, profile_add_string(total, dated));
    }
}

static size_t line_count(const struct profile *profile, uint32_t location)
{
    return MAX(profile_location(profile, location)->line_count, 1);
}

static uint32_t limit_depth(struct profile *profile, uint32_t id)
{
    struct profile_stack stack = profile_stack(profile, id);
    size_t depth = 0;
    size_t kept = 0;
    for (size_t i = 0; i < stack.count; i++) {
        depth += line_count(profile, stack.locations[i]);
        kept += depth < STORE_DEPTH;
    }
    if (depth <= STORE_DEPTH)
        return id;
    AUTO_VECTOR u32_vector locations = {0};
    vector_append(&locations, stack.locations, kept);
    vector_push(&locations,
                profile_add_named_location(profile, INCOMPLETE_PREFIX "deeper than 1000 frames]"));
    return profile_add_stack(profile, locations.items, locations.count);
}

static void replace(struct profile *profile, struct profile *replacement)
{
    profile_deinit(profile);
    *profile = *replacement;
}

static void drop_time(struct sum *sum)
{
    struct profile untimed;
    profile_init(&untimed);
    profile_filter(&untimed, sum->profile, &(struct profile_filter){.drop_time = true}, NULL);
    replace(sum->profile, &untimed);
    sum->options.keeps_time = false;
}

/*
 * Thins until `measure` is within `limit`. Names and addresses shrink more slowly than the count of
 * samples, so it can take a few rounds.
 */
static void shrink(struct sum *sum, size_t (*measure)(const struct profile *), size_t limit)
{
    for (size_t size;
         profile_sample_count(sum->profile) > 1 && (size = measure(sum->profile)) > limit;) {
        double share = MIN((double)limit / (double)size, 0.9);
        struct profile thinned;
        profile_init(&thinned);
        profile_thin(&thinned, sum->profile, (size_t)(profile_sample_count(sum->profile) * share));
        replace(sum->profile, &thinned);
        sum->was_thinned = true;
    }
}

static void add_chosen(struct profile_copier *copier, const bool *is_chosen,
                       const struct sum_options *options)
{
    for (uint32_t id = 0; id < profile_sample_count(copier->from); id++) {
        if (!is_chosen[id])
            continue;
        struct profile_sample sample = copy_sample(copier, id);
        if (options->fits_stores)
            sample.stack = limit_depth(copier->to, sample.stack);
        if (!options->keeps_time)
            sample.time = 0;
        profile_add_sample(copier->to, sample, profile_values(copier->from, id));
    }
}

static void lose_exactness(struct sum *sum, enum exactness left)
{
    sum->exactness = MAX(sum->exactness, left);
}

static void resample_sum(struct sum *sum, size_t most_stacks)
{
    struct profile *profile = sum->profile;
    AUTO_FREE bool *is_chosen = must_calloc(profile_sample_count(profile), sizeof(*is_chosen));
    memset(is_chosen, true, profile_sample_count(profile));
    lose_exactness(sum, resample(profile, is_chosen, most_stacks, sum->options.most_groups));
    struct profile fewer;
    profile_init(&fewer);
    struct profile_copier copier;
    copier_init(&copier, &fewer, profile);
    copy_header(&copier);
    add_chosen(&copier, is_chosen, &(struct sum_options){0});
    copier_deinit(&copier);
    replace(profile, &fewer);
}

/* Once the sum is sure to be resampled, an addend needs only its share of the stacks. */
static void trim_addend(struct sum *sum, struct profile *addend, struct stretch covered,
                        bool *is_chosen)
{
    const struct sum_options *options = &sum->options;
    if (!options->most_stacks || profile_sample_count(sum->profile) <= options->most_stacks)
        return;
    double share = (double)stretch_length(covered) / (double)MAX(options->planned_time, 1);
    size_t stacks = (size_t)(MIN(share, 1) * (double)options->most_stacks * OVERSAMPLING);
    lose_exactness(sum, resample(addend, is_chosen, MAX(stacks, LEAST_STACKS_OF_ADDEND),
                                 options->most_groups));
}

static void keep_within_memory(struct sum *sum)
{
    const struct sum_options *options = &sum->options;
    if (memory_of(sum->profile) <= options->memory_limit)
        return;
    if (options->keeps_time)
        drop_time(sum);
    if (options->most_stacks)
        resample_sum(sum, options->most_stacks * OVERSAMPLING);
    shrink(sum, memory_of, options->memory_limit * 2 / 3);
}

size_t sum_choose(const struct sum *sum, const struct profile *addend, bool *is_chosen)
{
    const struct sum_options *options = &sum->options;
    AUTO_FREE bool *wanted = must_calloc(interner_count(&addend->label_sets), sizeof(*wanted));
    for (uint32_t id = 0; id < interner_count(&addend->label_sets); id++)
        wanted[id] = !options->wanted || options->wanted(options->context, addend, id);
    size_t count = 0;
    for (uint32_t id = 0; id < profile_sample_count(addend); id++) {
        count += wanted[profile_sample(addend, id)->labels];
        if (is_chosen)
            is_chosen[id] = wanted[profile_sample(addend, id)->labels];
    }
    return count;
}

static int add(struct sum *sum, struct profile *addend, struct stretch covered, bool is_summary,
               struct error *error)
{
    if (!addend->sample_types.count ||
        (sum->profile->sample_types.count && !have_same_types(sum->profile, addend)))
        return error_set(error, -EINVAL, "it was sampled in another mode");
    if (is_summary && sum->options.keeps_time)
        drop_time(sum);
    AUTO_FREE bool *is_chosen = must_calloc(profile_sample_count(addend), sizeof(*is_chosen));
    sum_choose(sum, addend, is_chosen);
    move_to_common_addresses(sum, addend);
    trim_addend(sum, addend, covered, is_chosen);

    struct profile_copier copier;
    copier_init(&copier, sum->profile, addend);
    add_header(&copier, covered, is_summary);
    add_chosen(&copier, is_chosen, &sum->options);
    copier_deinit(&copier);
    keep_within_memory(sum);
    return 0;
}

int sum_add(struct sum *sum, struct profile *addend, struct stretch covered, struct error *error)
{
    return add(sum, addend, covered, false, error);
}

int sum_add_summary(struct sum *sum, struct profile *summary, struct stretch covered,
                    enum exactness exactness, struct error *error)
{
    int result = add(sum, summary, covered, true, error);
    if (result == 0)
        lose_exactness(sum, exactness);
    return result;
}

static size_t sample_count_of(const struct profile *profile)
{
    return profile_sample_count(profile);
}

/* A store makes a series of each distinct set of text labels. */
static size_t series_count_of(const struct profile *profile)
{
    CLEANUP(table_deinit) struct table series = {0};
    for (uint32_t id = 0; id < interner_count(&profile->label_sets); id++) {
        struct profile_labels labels = profile_labels(profile, id);
        uint64_t hash = 0;
        for (size_t i = 0; i < labels.count; i++)
            if (labels.items[i].text)
                hash = hash_combine(hash_combine(hash, labels.items[i].key), labels.items[i].text);
        table_insert(&series, hash);
    }
    return series.count;
}

static ssize_t count_bytes(void *total, __attribute__((unused)) const char *bytes, size_t size)
{
    *(size_t *)total += size;
    return (ssize_t)size;
}

static size_t encoded_size_of(const struct profile *profile)
{
    size_t size = 0;
    FILE *counter = fopencookie(&size, "w", (cookie_io_functions_t){.write = count_bytes});
    if (counter) {
        pprof_write(profile, &(struct pprof_write_options){0}, counter);
        fclose(counter);
    }
    return size;
}

void sum_finish(struct sum *sum)
{
    struct profile *profile = sum->profile;
    if (sum->options.most_stacks && profile_sample_count(profile) > sum->options.most_stacks)
        resample_sum(sum, sum->options.most_stacks);
    if (sum->exactness != EXACT_STACKS)
        vector_push(&profile->comments, profile_add_string(profile, RESAMPLED_NOTE));
    if (sum->options.fits_stores && profile->sample_types.count) {
        shrink(sum, sample_count_of, STORE_SAMPLES);
        shrink(sum, series_count_of, STORE_SERIES);
        shrink(sum, encoded_size_of, sum->options.fits_burst ? STORE_BURST_BYTES : STORE_BYTES);
    }
    if (sum->was_thinned) {
        lose_exactness(sum, EXACT_TOTAL);
        vector_push(&profile->comments,
                    profile_add_string(profile, "To limit its size, the rarest stacks were merged "
                                                "into their callers; totals are exact"));
    }
    interner_deinit(&sum->binaries);
    vector_deinit(&sum->binary_starts);
}
