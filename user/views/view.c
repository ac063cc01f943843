#include "views/view.h"

#include "base/table.h"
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

/* Many processes of one program are not others, and nor is a launcher that became the program. */
static bool has_other_program(const struct profile *profile, const char *name)
{
    CLEANUP(table_deinit) struct table has_name = {0}; /* by PID */
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        uint32_t labels = profile_sample(profile, id)->labels;
        const struct profile_label *label = profile_find_label(profile, labels, LABEL_PROCESS);
        int64_t pid = label_number(profile, labels, LABEL_PID);
        if (label)
            table_insert(&has_name, pid ?: -(int64_t)label->text)->value |=
                strcmp(profile_string(profile, label->text), name) == 0;
    }
    table_for_each(process, &has_name)
        if (!process->value)
            return true;
    return false;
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
                       has_other_program(view->profile, name) ? " and others" : "");
}

const char *view_grain_name(enum view_grain grain)
{
    static const char *const names[GRAIN_COUNT] = {"function", "line", "file", "binary"};
    return names[grain];
}

const char *view_grain_heading(enum view_grain grain)
{
    static const char *const headings[GRAIN_COUNT] = {"Function", "Line", "File", "Binary"};
    return headings[grain];
}
