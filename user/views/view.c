#include "views/view.h"

#include "profile/labels.h"

struct weight *view_weights_by_stack(const struct view *view)
{
    const struct profile *profile = view->profile;
    struct weight *sums = must_calloc(interner_count(&profile->stacks), sizeof(*sums));
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        weight_add(&sums[profile_sample(profile, id)->stack], view_weight(view, id));
    return sums;
}

/* The name with the most samples, since a launched command starts under its launcher's. */
static const char *main_process(const struct view *view)
{
    const struct profile *profile = view->profile;
    AUTO_FREE int64_t *sums = must_calloc(interner_count(&profile->strings), sizeof(*sums));
    uint32_t best = 0;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_label *label =
            profile_find_label(profile, profile_sample(profile, id)->labels, LABEL_PROCESS);
        if (!label)
            continue;
        value_add(&sums[label->text], view_weight(view, id).value);
        best = sums[label->text] > sums[best] ? label->text : best;
    }
    if (!best && interner_count(&profile->mappings) &&
        *profile_string(profile, profile_mapping(profile, 0)->file) != '[')
        return basename(profile_string(profile, profile_mapping(profile, 0)->file));
    return profile_string(profile, best);
}

char *view_title(const struct view *view)
{
    const char *type = values_type(view->profile, view->column);
    const char *name = main_process(view);
    type = strcmp(type, "cpu") == 0 ? "CPU" : strcmp(type, "off_cpu") == 0 ? "Off-CPU" : type;
    type = strcmp(type, "wall") == 0 ? "Wall-clock" : type;
    if (!*name)
        return must_format("Profile of %s", type);
    return must_format("%s profile of %s%s", type, name,
                       labels_span_processes(view->profile) ? " and others" : "");
}
