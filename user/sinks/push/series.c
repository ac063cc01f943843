#include "sinks/push/series.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/copy.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/labels.h"
#include "profile/values.h"

/* Pyroscope counts a series as active for this long. */
#define ACTIVE_TIME (600 * SECOND)
/* The last quarter of the places is kept for series with this share of a profile. */
#define NOTABLE_SHARE 0.01

/* Pyroscope's defaults. */
enum {
    MOST_SAMPLES = 16000,
    DEEPEST_STACK = 1000,
};

enum {
    LONGEST_VALUE = 255,
    SHORT_CONTAINER_ID = 12,
};

static const struct {
    const char *key;
    const char *sample_key;
} sampled_labels[] = {
    {SERIES_SERVICE, LABEL_SERVICE},
    {"container", LABEL_CONTAINER_NAME},
    {"pod", LABEL_POD},
    {"namespace", LABEL_NAMESPACE},
    {"unit", LABEL_SYSTEMD_UNIT},
    {"user", LABEL_USER},
    {"state", LABEL_STATE},
    {"wait", LABEL_WAIT},
};

enum {
    SERVICE_INDEX,
    CONTAINER_INDEX,
    SAMPLED_COUNT = ARRAY_COUNT(sampled_labels),
};

/* IDs in `splitting.values`, where 0 is "". */
struct series_key {
    uint32_t values[SAMPLED_COUNT];
};

struct series {
    struct series_key key;
    double weight;
    u32_vector samples;
};

struct splitting {
    struct series_splitter *splitter;
    const struct profile *source;
    struct interner values;
    VECTOR(struct series) series;
    series_part_vector *parts;
    int64_t time;
};

static const struct series_label *find_fixed(const struct splitting *splitting, const char *key)
{
    vector_for_each(label, splitting->splitter->fixed)
        if (strcmp(label->key, key) == 0)
            return label;
    return NULL;
}

static char *sampled_value(const struct profile *profile, uint32_t labels, size_t index)
{
    struct label_buffer buffer;
    const char *value = label_value(profile, labels, sampled_labels[index].sample_key, &buffer);
    size_t length = LONGEST_VALUE;
    if (!value && index == SERVICE_INDEX) {
        value = label_value(profile, labels, LABEL_PROCESS, &buffer) ?: "unknown";
        /* Kernel threads are numbered, as in "kworker/3:1". */
        length = MIN(strcspn(value, "/") ?: length, length);
    } else if (!value && index == CONTAINER_INDEX) {
        value = label_value(profile, labels, LABEL_CONTAINER, &buffer);
        length = SHORT_CONTAINER_ID;
    }
    return text_make_printable(must_format("%.*s", (int)length, value ?: ""));
}

static struct series_key key_of(struct splitting *splitting, uint32_t labels)
{
    struct series_key key = {{0}};
    for (size_t i = 0; i < SAMPLED_COUNT; i++) {
        AUTO_FREE char *value = sampled_value(splitting->source, labels, i);
        if (!find_fixed(splitting, sampled_labels[i].key))
            key.values[i] = interner_add_text(&splitting->values, value);
    }
    return key;
}

static int compare_weights(const void *left, const void *right)
{
    return COMPARE(((const struct series *)right)->weight, ((const struct series *)left)->weight);
}

/* Heaviest first. */
static void find_series(struct splitting *splitting)
{
    const struct profile *source = splitting->source;
    size_t column = values_default_column(source);
    CLEANUP(interner_deinit) struct interner keys = {0};
    /* By label set: the series' index plus one. */
    AUTO_FREE uint32_t *numbers =
        must_calloc(interner_count(&source->label_sets), sizeof(*numbers));
    for (uint32_t id = 0; id < profile_sample_count(source); id++) {
        uint32_t labels = profile_sample(source, id)->labels;
        if (!numbers[labels]) {
            struct series_key key = key_of(splitting, labels);
            numbers[labels] = interner_add(&keys, &key, sizeof(key)) + 1;
            if (numbers[labels] > splitting->series.count)
                vector_push(&splitting->series, {.key = key});
        }
        struct series *series = &splitting->series.items[numbers[labels] - 1];
        series->weight += fabs((double)profile_values(source, id)[column]);
        vector_push(&series->samples, id);
    }
    vector_sort(&splitting->series, compare_weights);
}

/* It is stored, so it must not change between versions. */
static uint64_t hash_key(const struct splitting *splitting, const struct series_key *key)
{
    uint64_t crc = crc32(0, NULL, 0);
    uint64_t sum = adler32(0, NULL, 0);
    for (size_t i = 0; i < SAMPLED_COUNT; i++) {
        const uint8_t *value = interner_data(&splitting->values, key->values[i]);
        size_t size = interner_size(&splitting->values, key->values[i]) + 1;
        crc = crc32(crc, value, size);
        sum = adler32(sum, value, size);
    }
    return crc << 32 | sum;
}

static void forget_idle_series(struct table *last_seen, int64_t now)
{
    AUTO_VECTOR u64_vector idle = {0};
    table_for_each(entry, last_seen)
        if (llabs(now - (int64_t)entry->value) > ACTIVE_TIME)
            vector_push(&idle, entry->key);
    vector_for_each(key, &idle)
        table_remove(last_seen, *key);
}

static bool admit(struct splitting *splitting, const struct series *series, double total)
{
    struct series_splitter *splitter = splitting->splitter;
    uint64_t hash = hash_key(splitting, &series->key);
    size_t places = splitter->most_series;
    if (series->weight < total * NOTABLE_SHARE)
        places -= places / 4;
    if (!table_find(&splitter->last_seen, hash) && splitter->last_seen.count >= places)
        return false;
    table_insert(&splitter->last_seen, hash)->value = splitting->time;
    return true;
}

/* Stores join a type with others by ':', and Pyroscope refuses one with '-'. */
static uint32_t plain_name(struct profile *profile, uint32_t id)
{
    AUTO_FREE char *name = must_strdup(profile_string(profile, id));
    for (char *at = name; (at = strpbrk(at, "-: "));)
        *at = '_';
    return profile_add_string(profile, name);
}

static void fit_header(struct profile *profile, int64_t time)
{
    profile->time = time;
    profile->default_sample_type = plain_name(profile, profile->default_sample_type);
    vector_for_each(type, &profile->sample_types)
        type->type = plain_name(profile, type->type);
    profile->period_type.type = plain_name(profile, profile->period_type.type);
    /* Parca needs one. */
    if (!profile->period_type.type)
        profile->period_type = profile->sample_types.items[values_default_column(profile)];
}

/* A store would cut a deep stack at the leaf, and so give its time to the wrong function. */
static uint32_t fit_stack(struct profile_copier *copier, uint32_t id, const char *root)
{
    struct profile_stack stack = profile_stack(copier->from, id);
    size_t room = DEEPEST_STACK - !!root;
    if (!root && stack.count <= room)
        return copy_stack(copier, id);
    size_t kept = stack.count <= room ? stack.count : room - 1;
    AUTO_VECTOR u32_vector locations = {0};
    for (size_t i = 0; i < kept; i++)
        vector_push(&locations, copy_location(copier, stack.locations[i]));
    if (kept < stack.count)
        vector_push(&locations, profile_add_named_location(copier->to, INCOMPLETE_PREFIX
                                                           "deeper than 1000 frames]"));
    if (root)
        vector_push(&locations, profile_add_named_location(copier->to, root));
    return profile_add_stack(copier->to, locations.items, locations.count);
}

/* Some of a series' samples. */
struct slice {
    const struct series *series;
    size_t start;
    size_t end;
    bool is_other; /* its stacks start with their service */
};

static void copy_slice(const struct splitting *splitting, struct slice slice,
                       struct profile *profile)
{
    const struct profile *source = splitting->source;
    profile_init(profile);
    profile_add_string(profile, splitting->splitter->first_string ?: "");
    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, profile, source);
    copy_header(&copier);
    uint32_t no_labels = profile_add_labels(profile, NULL, 0);
    for (size_t i = slice.start; i < slice.end; i++) {
        uint32_t id = slice.series->samples.items[i];
        const struct profile_sample *sample = profile_sample(source, id);
        AUTO_FREE char *root =
            slice.is_other ? sampled_value(source, sample->labels, SERVICE_INDEX) : NULL;
        profile_add_sample(
            profile, (struct profile_sample){fit_stack(&copier, sample->stack, root), no_labels, 0},
            profile_values(source, id));
    }
}

static void add_label(struct series_part *part, const char *key, const char *value)
{
    if (*value)
        vector_push(
            &part->labels,
            {key, profile_string(&part->profile, profile_add_string(&part->profile, value))});
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct series_label *)left)->key,
                  ((const struct series_label *)right)->key);
}

static void add_labels(const struct splitting *splitting, const struct series_key *key,
                       struct series_part *part)
{
    for (size_t i = 0; i < SAMPLED_COUNT; i++)
        add_label(part, sampled_labels[i].key, interner_data(&splitting->values, key->values[i]));
    vector_for_each(label, splitting->splitter->fixed)
        add_label(part, label->key, label->value);
    vector_sort(&part->labels, compare_labels);
}

static void part_deinit(struct series_part *part)
{
    vector_deinit(&part->labels);
    profile_deinit(&part->profile);
    vector_deinit(&part->pprof);
}

static void add_parts(struct splitting *splitting, const struct series *series, bool is_other)
{
    struct slice slice = {series, 0, series->samples.count, is_other};
    for (int64_t number = 0; slice.start < series->samples.count;) {
        /* Pyroscope keeps only one of a series' profiles that have the same millisecond. */
        int64_t time = splitting->time + number * MILLISECOND;
        struct series_part part = {.identity = hash_key(splitting, &series->key) + time};
        copy_slice(splitting, slice, &part.profile);
        fit_header(&part.profile, time);
        size_t count = slice.end - slice.start;
        bool fits =
            profile_sample_count(&part.profile) <= MOST_SAMPLES &&
            pprof_encode(&part.profile, &(struct pprof_write_options){0}, &part.pprof) == 0 &&
            part.pprof.count <= LARGEST_PART;
        if (!fits && count > 1) {
            part_deinit(&part);
            slice.end -= count / 2;
            continue;
        }
        add_labels(splitting, &series->key, &part);
        vector_push(splitting->parts, part);
        slice.start = slice.end;
        slice.end = MIN(slice.start + count, series->samples.count);
        number++;
    }
}

void series_split(struct series_splitter *splitter, const struct profile *profile,
                  series_part_vector *parts)
{
    struct splitting splitting = {.splitter = splitter,
                                  .source = profile,
                                  .parts = parts,
                                  .time = profile->time > 0 && profile->time < INT64_MAX / 2
                                              ? profile->time
                                              : clock_read(CLOCK_REALTIME)};
    interner_add_text(&splitting.values, "");
    find_series(&splitting);
    forget_idle_series(&splitter->last_seen, splitting.time);
    double total = 0;
    vector_for_each(series, &splitting.series)
        total += series->weight;

    struct series other = {0};
    uint32_t other_name = interner_add_text(&splitting.values, SERIES_OTHER);
    other.key.values[SERVICE_INDEX] = find_fixed(&splitting, SERIES_SERVICE) ? 0 : other_name;
    vector_for_each(series, &splitting.series) {
        /* A series that already has those labels must not be sent beside it. */
        bool is_other = memcmp(&series->key, &other.key, sizeof(other.key)) == 0;
        if (!is_other && admit(&splitting, series, total)) {
            add_parts(&splitting, series, false);
        } else {
            splitter->folded += !is_other;
            vector_append(&other.samples, series->samples.items, series->samples.count);
        }
        vector_deinit(&series->samples);
    }
    add_parts(&splitting, &other, other.key.values[SERVICE_INDEX]);
    vector_deinit(&other.samples);
    vector_deinit(&splitting.series);
    interner_deinit(&splitting.values);
}

void series_parts_deinit(series_part_vector *parts)
{
    vector_for_each(part, parts)
        part_deinit(part);
    vector_deinit(parts);
}

void series_splitter_deinit(struct series_splitter *splitter)
{
    table_deinit(&splitter->last_seen);
}

const char *series_metric_name(const struct profile *profile)
{
    const char *type = values_type(profile, values_default_column(profile));
    if (strcmp(profile_string(profile, profile->period_type.type), "cpu") == 0)
        return "process_cpu";
    if (starts_with(type, "alloc_") || starts_with(type, "inuse_"))
        return "memory";
    return *type ? type : "samples";
}
