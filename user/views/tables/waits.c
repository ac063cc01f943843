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

static bool is_waiting_code(const struct frames *frames, const struct shown_frame *frame)
{
    static const char *const binaries[] = {"libc.",   "libc-",     "libpthread",
                                           "ld-musl", "libstdc++", "[vdso]"};
    static const char *const packages[] = {"runtime.", "runtime/", "syscall.", "internal/",
                                           "std::"};
    for (size_t i = 0; i < ARRAY_COUNT(binaries); i++)
        if (strncmp(frame->binary, binaries[i], strlen(binaries[i])) == 0)
            return true;
    for (size_t i = 0; i < ARRAY_COUNT(packages); i++)
        if (strncmp(frames_name(frames, frame->function), packages[i], strlen(packages[i])) == 0)
            return true;
    return false;
}

static struct wait_site find_site(const struct frames *frames, const shown_stack *stack)
{
    size_t count = stack->count;
    while (count > 1 && stack->items[count - 1].kind == FRAME_NOTE)
        count--;
    size_t first_user = frames_in_kernel(stack);
    size_t at = first_user;
    while (at < count && is_waiting_code(frames, &stack->items[at]))
        at++;
    /* A kernel thread, a runtime's own thread, or a program with the library linked in. */
    if (at == count || at == first_user)
        at = MIN(first_user + 1, count - 1);
    const struct shown_frame *caller = &stack->items[at];
    return (struct wait_site){0, stack->items[at ? at - 1 : 0].function, caller->function,
                              caller->file, caller->line};
}

static int compare_sites(const void *first, const void *second)
{
    const struct wait_site_total *left = first;
    const struct wait_site_total *right = second;
    int order = weight_compare(left->weight, right->weight);
    return order ? order : memcmp(&left->site, &right->site, sizeof(left->site));
}

void waits_by_site(const struct view *view, const struct frames *frames, wait_site_vector *rows)
{
    const struct profile *profile = view->profile;
    if (view->grain != BY_FUNCTION)
        return;
    CLEANUP(interner_deinit) struct interner sites = {0};
    AUTO_VECTOR shown_stack stack = {0};
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_sample *sample = profile_sample(profile, id);
        const struct profile_label *wait = profile_find_label(profile, sample->labels, LABEL_WAIT);
        if (!wait || !profile_stack(profile, sample->stack).count)
            continue;
        frames_expand(frames, sample->stack, &stack);
        struct wait_site site = find_site(frames, &stack);
        site.reason = wait->text;
        uint32_t row = interner_add(&sites, &site, sizeof(site));
        vector_resize(rows, interner_count(&sites));
        rows->items[row].site = site;
        weight_add(&rows->items[row].weight, view_weight(view, id));
    }
    vector_sort(rows, compare_sites);
}
