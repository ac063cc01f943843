/* What a view is asked to show: one column of a profile, alone or against another column. */
#pragma once

#include "profile/values.h"

/* What the views take for one function. */
enum view_grain {
    BY_FUNCTION,
    BY_LINE,
    BY_FILE,
    BY_BINARY,
    GRAIN_COUNT,
};

struct view {
    const struct profile *profile;
    size_t column;
    bool has_base; /* see profile_pair */
    size_t base_column;
    bool hides_kernel; /* see struct frames */
    enum view_grain grain;
};

struct weight {
    int64_t value;
    int64_t base; /* 0 in a view without a base */
};

static inline struct view view_of(const struct profile *profile)
{
    return (struct view){.profile = profile, .column = values_default_column(profile)};
}

static inline struct unit view_unit(const struct view *view)
{
    return values_unit(view->profile, view->column);
}

static inline void weight_add(struct weight *sum, struct weight weight)
{
    value_add(&sum->value, weight.value);
    value_add(&sum->base, weight.base);
}

static inline struct weight view_weight(const struct view *view, uint32_t sample)
{
    const int64_t *values = profile_values(view->profile, sample);
    struct weight weight = {0};
    weight_add(&weight, (struct weight){values[view->column],
                                        view->has_base ? values[view->base_column] : 0});
    return weight;
}

static inline bool weight_is_zero(struct weight weight)
{
    return !weight.value && !weight.base;
}

/* Without a base, that is the value. */
static inline int64_t weight_change(struct weight weight)
{
    value_add(&weight.value, -weight.base);
    return weight.value;
}

/* Its larger side. */
static inline int64_t weight_size(struct weight weight)
{
    return llabs(llabs(weight.value) > llabs(weight.base) ? weight.value : weight.base);
}

/* For qsort: the larger change first, whichever its sign. */
static inline int weight_compare(struct weight left, struct weight right)
{
    return COMPARE(llabs(weight_change(right)), llabs(weight_change(left)));
}

/* The sum for each stack ID. The caller frees it. */
struct weight *view_weights_by_stack(const struct view *view);

/* "cpu profile of redis-server", in raw bytes. The caller frees it. */
char *view_title(const struct view *view);

/* "function", "line", "file" or "binary". */
const char *view_grain_name(enum view_grain grain);
const char *view_grain_heading(enum view_grain grain);
