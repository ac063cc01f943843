#include "profile/merge.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "profile/copy.h"
#include "profile/labels.h"
#include "profile/values.h"

#define LABEL_BASE "pprof::base"
/* pprof has one header, so a saved difference describes its base in comments that start so. */
#define BASE_COMMENT "Base: "
#define BASE_HEADER "Base's time, duration, period and binary: "

enum {
    MOST_COMMENTS = 32
};

/* A sample type that two profiles share: where each has it, and the finer of their units. */
struct shared_column {
    size_t column[2];
    int64_t factor[2];
    const char *unit;
};

typedef VECTOR(struct shared_column) shared_columns;

static int64_t scaled(int64_t value, int64_t factor)
{
    int64_t product;
    if (__builtin_mul_overflow(value, factor, &product))
        return (value < 0) == (factor < 0) ? INT64_MAX : -INT64_MAX;
    return product;
}

/* Whole counts and their fractions convert to one another, as multiples of the finest. */
static struct unit convertible_unit(const char *name)
{
    struct unit unit = unit_parse(name);
    if (unit.dimension != DIMENSION_FRACTION && strcmp(name, "count") != 0)
        return unit;
    return (struct unit){DIMENSION_FRACTION, unit_parse(UNIT_MILLIONTHS).scale / unit.scale};
}

static bool match_types(const struct profile *left, struct profile_value_type left_type,
                        const struct profile *right, struct profile_value_type right_type,
                        struct shared_column *shared)
{
    const char *names[] = {profile_string(left, left_type.unit),
                           profile_string(right, right_type.unit)};
    struct unit units[] = {convertible_unit(names[0]), convertible_unit(names[1])};
    if (strcmp(profile_string(left, left_type.type), profile_string(right, right_type.type)) != 0 ||
        units[0].dimension != units[1].dimension ||
        (units[0].dimension == DIMENSION_OTHER && strcmp(names[0], names[1]) != 0))
        return false;
    size_t finer = units[1].scale < units[0].scale;
    shared->unit = names[finer];
    shared->factor[0] = units[0].scale / units[finer].scale;
    shared->factor[1] = units[1].scale / units[finer].scale;
    return true;
}

static bool is_taken(const shared_columns *columns, size_t right_column)
{
    vector_for_each(shared, columns)
        if (shared->column[1] == right_column)
            return true;
    return false;
}

static int find_shared(const struct profile *left, const struct profile *right,
                       shared_columns *columns, struct error *error)
{
    struct shared_column shared;
    /* Folded stacks have no period, and go with anything that counts samples. */
    if (left->period_type.type && right->period_type.type &&
        !match_types(left, left->period_type, right, right->period_type, &shared))
        return error_set(error, -EINVAL, "they are different kinds of profile (%s and %s)",
                         profile_string(left, left->period_type.type),
                         profile_string(right, right->period_type.type));
    for (size_t i = 0; i < left->sample_types.count; i++) {
        for (size_t j = 0; j < right->sample_types.count; j++) {
            shared = (struct shared_column){.column = {i, j}};
            if (match_types(left, left->sample_types.items[i], right, right->sample_types.items[j],
                            &shared) &&
                !is_taken(columns, j)) {
                vector_push(columns, shared);
                break;
            }
        }
    }
    if (!columns->count)
        return error_set(error, -EINVAL, "they have no sample type in common (%s and %s)",
                         values_type(left, values_default_column(left)),
                         values_type(right, values_default_column(right)));
    return 0;
}

static void convert(const shared_columns *columns, size_t side, const int64_t *from, int64_t *to)
{
    vector_for_each(shared, columns)
        *to++ = scaled(from[shared->column[side]], shared->factor[side]);
}

static void keep_shared(struct profile *profile, const shared_columns *columns, size_t side)
{
    bool changes = columns->count != profile->sample_types.count;
    for (size_t i = 0; i < columns->count; i++)
        changes |= columns->items[i].column[side] != i || columns->items[i].factor[side] != 1;
    if (!changes)
        return;

    __typeof__(profile->sample_types) types = {0};
    __typeof__(profile->values) values = {0};
    bool keeps_default = false;
    vector_for_each(shared, columns) {
        uint32_t type = profile->sample_types.items[shared->column[side]].type;
        keeps_default |= type == profile->default_sample_type;
        vector_push(&types,
                    (struct profile_value_type){type, profile_add_string(profile, shared->unit)});
    }
    vector_resize(&values, profile_sample_count(profile) * columns->count);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        convert(columns, side, profile_values(profile, id), values.items + id * columns->count);
    vector_deinit(&profile->sample_types);
    vector_deinit(&profile->values);
    profile->sample_types = types;
    profile->values = values;
    if (!keeps_default)
        profile->default_sample_type = 0;
}

static void merge_header(struct profile_copier *copier)
{
    struct profile *sum = copier->to;
    const struct profile *addend = copier->from;
    if (addend->time && (!sum->time || addend->time < sum->time))
        sum->time = addend->time;
    value_add(&sum->duration, addend->duration);

    struct shared_column period;
    if (match_types(sum, sum->period_type, addend, addend->period_type, &period)) {
        sum->period_type.unit = profile_add_string(sum, period.unit);
        sum->period =
            MAX(scaled(sum->period, period.factor[0]), scaled(addend->period, period.factor[1]));
    }
    vector_for_each(comment, &addend->comments) {
        if (sum->comments.count >= MOST_COMMENTS)
            break;
        uint32_t added = copy_string(copier, *comment);
        bool is_new = true;
        vector_for_each(known, &sum->comments)
            is_new &= *known != added;
        if (is_new)
            vector_push(&sum->comments, added);
    }
}

int profile_merge(struct profile *sum, const struct profile *addend, struct error *error)
{
    bool is_first = !sum->sample_types.count;
    AUTO_VECTOR shared_columns columns = {0};
    int result = find_shared(is_first ? addend : sum, addend, &columns, error);
    if (result < 0)
        return result;
    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, sum, addend);
    if (is_first)
        copy_header(&copier);
    else
        merge_header(&copier);
    keep_shared(sum, &columns, 0);

    AUTO_FREE int64_t *values = must_calloc(columns.count, sizeof(*values));
    for (uint32_t id = 0; id < profile_sample_count(addend); id++) {
        convert(&columns, 1, profile_values(addend, id), values);
        profile_add_sample(sum, copy_sample(&copier, id), values);
    }
    return 0;
}

int profile_align(struct profile *profile, struct profile *base, struct error *error)
{
    AUTO_VECTOR shared_columns columns = {0};
    int result = find_shared(profile, base, &columns, error);
    if (result < 0)
        return result;
    keep_shared(profile, &columns, 0);
    keep_shared(base, &columns, 1);
    return 0;
}

static void add_at_column(struct profile_copier *copier, size_t first)
{
    const struct profile *from = copier->from;
    AUTO_FREE int64_t *values = must_calloc(copier->to->sample_types.count, sizeof(*values));
    for (uint32_t id = 0; id < profile_sample_count(from); id++) {
        memcpy(values + first, profile_values(from, id),
               from->sample_types.count * sizeof(*values));
        profile_add_sample(copier->to, copy_sample(copier, id), values);
    }
}

void profile_pair(struct profile *result, const struct profile *profile, const struct profile *base)
{
    size_t width = profile->sample_types.count;
    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, result, profile);
    copy_header(&copier);
    for (size_t i = 0; i < width; i++)
        vector_push(&result->sample_types, result->sample_types.items[i]);
    add_at_column(&copier, 0);

    CLEANUP(copier_deinit) struct profile_copier base_copier;
    copier_init(&base_copier, result, base);
    add_at_column(&base_copier, width);
}

static void describe_base(struct profile *difference, const struct profile *base)
{
    uint32_t binary = interner_count(&base->mappings) ? profile_mapping(base, 0)->file : 0;
    AUTO_FREE char *header =
        must_format(BASE_HEADER "%" PRId64 " %" PRId64 " %" PRId64 " %s", base->time,
                    base->duration, base->period, profile_string(base, binary));
    vector_push(&difference->comments, profile_add_string(difference, header));
    vector_for_each(comment, &base->comments) {
        AUTO_FREE char *text = must_format(BASE_COMMENT "%s", profile_string(base, *comment));
        vector_push(&difference->comments, profile_add_string(difference, text));
    }
}

void profile_subtract(struct profile *result, const struct profile *profile,
                      const struct profile *base)
{
    profile_merge(result, profile, NULL);
    describe_base(result, base);
    struct profile_label mark = {.key = profile_add_string(result, LABEL_BASE)};
    mark.text = profile_add_string(result, "true");

    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, result, base);
    AUTO_FREE int64_t *values = must_calloc(base->sample_types.count, sizeof(*values));
    AUTO_VECTOR VECTOR(struct profile_label) marked = {0};
    for (uint32_t id = 0; id < profile_sample_count(base); id++) {
        struct profile_sample sample = copy_sample(&copier, id);
        struct profile_labels labels = profile_labels(result, sample.labels);
        marked.count = 0;
        vector_append(&marked, labels.items, labels.count);
        vector_push(&marked, mark);
        sample.labels = profile_add_labels(result, marked.items, marked.count);
        for (size_t i = 0; i < base->sample_types.count; i++)
            values[i] = scaled(profile_values(base, id)[i], -1);
        profile_add_sample(result, sample, values);
    }
}

static void add_to_base(struct profile_copier *copier, uint32_t id, int64_t *values)
{
    struct profile *base = copier->to;
    struct profile_sample sample = copy_sample(copier, id);
    const struct profile_label *mark = profile_find_label(base, sample.labels, LABEL_BASE);
    struct profile_labels marked = profile_labels(base, sample.labels);
    AUTO_VECTOR VECTOR(struct profile_label) labels = {0};
    vector_append(&labels, marked.items, marked.count);
    vector_remove(&labels, mark - marked.items, 1);
    sample.labels = profile_add_labels(base, labels.items, labels.count);
    for (size_t i = 0; i < base->sample_types.count; i++)
        values[i] = scaled(profile_values(copier->from, id)[i], -1);
    profile_add_sample(base, sample, values);
}

/* The binary is the first mapping, so this comes before anything is copied to the base. */
static void restore_main_binary(struct profile *base, const struct profile *difference,
                                const char *path)
{
    for (uint32_t id = 0; id < interner_count(&difference->mappings); id++) {
        struct profile_mapping mapping = *profile_mapping(difference, id);
        if (strcmp(profile_string(difference, mapping.file), path) != 0)
            continue;
        mapping.file = profile_add_string(base, path);
        mapping.build_id = profile_add_string(base, profile_string(difference, mapping.build_id));
        profile_add_mapping(base, &mapping);
        return;
    }
}

/* Another tool's difference says nothing of its base, whose time is then unknown. */
static void restore_headers(struct profile_copier *copier, struct profile_copier *base_copier,
                            struct profile *base)
{
    const struct profile *difference = copier->from;
    struct profile *profile = copier->to;
    int64_t time = 0;
    int64_t duration = 0;
    int64_t period = difference->period;
    vector_for_each(comment, &difference->comments) {
        const char *header = after_prefix(profile_string(difference, *comment), BASE_HEADER);
        if (!header)
            continue;
        /* Merged differences have several. */
        char *rest;
        int64_t start = strtoll(header, &rest, 10);
        time = time ? MIN(time, start) : start;
        value_add(&duration, strtoll(rest, &rest, 10));
        period = strtoll(rest, &rest, 10);
        restore_main_binary(base, difference, rest + (*rest == ' '));
    }
    copier_init(base_copier, base, difference);
    copy_header(copier);
    copy_header(base_copier);
    base->time = MAX(time, 0);
    base->duration = MAX(duration, 0);
    base->period = MAX(period, 0);
    profile->comments.count = base->comments.count = 0;
    vector_for_each(comment, &difference->comments) {
        const char *text = profile_string(difference, *comment);
        const char *of_base = after_prefix(text, BASE_COMMENT);
        if (of_base)
            vector_push(&base->comments, profile_add_string(base, of_base));
        else if (!after_prefix(text, BASE_HEADER))
            vector_push(&profile->comments, copy_string(copier, *comment));
    }
}

bool profile_take_base(struct profile *profile, struct profile *base)
{
    if (!labels_have_key(profile, LABEL_BASE))
        return false;
    CLEANUP(profile_deinit) struct profile difference = *profile;
    profile_init(profile);
    CLEANUP(copier_deinit) struct profile_copier copier;
    CLEANUP(copier_deinit) struct profile_copier base_copier;
    copier_init(&copier, profile, &difference);
    restore_headers(&copier, &base_copier, base);
    AUTO_FREE int64_t *values = must_calloc(base->sample_types.count, sizeof(*values));
    for (uint32_t id = 0; id < profile_sample_count(&difference); id++) {
        if (profile_find_label(&difference, profile_sample(&difference, id)->labels, LABEL_BASE))
            add_to_base(&base_copier, id, values);
        else
            profile_add_sample(profile, copy_sample(&copier, id), profile_values(&difference, id));
    }
    return true;
}
