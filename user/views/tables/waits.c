#include "views/tables/waits.h"

#include <sys/param.h>

#include "profile/labels.h"

struct wait_histogram waits_by_length(const struct view *view)
{
    const struct profile *profile = view->profile;
    size_t waits_column = 0;
    struct wait_histogram histogram = {
        .first = WAIT_BUCKETS,
        .has_waits =
            !view->has_base && values_find_column(profile, "waits", &waits_column, NULL) == 0,
    };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        int64_t length =
            label_number(profile, profile_sample(profile, id)->labels, LABEL_WAIT_LENGTH);
        if (length <= 0)
            continue;
        int bucket = 63 - __builtin_clzll(length);
        weight_add(&histogram.weights[bucket], view_weight(view, id));
        if (histogram.has_waits)
            value_add(&histogram.waits[bucket], profile_values(profile, id)[waits_column]);
        histogram.first = MIN(histogram.first, bucket);
        histogram.last = MAX(histogram.last, bucket);
    }
    for (int bucket = histogram.first; bucket <= histogram.last; bucket++)
        histogram.tallest = MAX(histogram.tallest, histogram.weights[bucket].value);
    return histogram;
}
