#include "profile/labels.h"

#include <inttypes.h>

const char *label_value(const struct profile *profile, uint32_t labels, const char *key,
                        struct label_buffer *buffer)
{
    const struct profile_label *label = profile_find_label(profile, labels, key);
    if (!label)
        return NULL;
    if (label->text)
        return profile_string(profile, label->text);
    snprintf(buffer->digits, sizeof(buffer->digits), "%" PRId64, label->number);
    return buffer->digits;
}

const char *label_to_group_by(const struct profile *profile, uint32_t labels, const char *key,
                              struct label_buffer *buffer)
{
    const char *value = label_value(profile, labels, key, buffer);
    return value || strcmp(key, LABEL_SERVICE) != 0
               ? value
               : label_value(profile, labels, LABEL_PROCESS, buffer);
}

uint32_t label_string(const struct profile *profile, uint32_t labels, const char *key)
{
    const struct profile_label *label = profile_find_label(profile, labels, key);
    return label ? label->text : 0;
}

const char *label_text(const struct profile *profile, uint32_t labels, const char *key)
{
    return profile_string(profile, label_string(profile, labels, key));
}

int64_t label_number(const struct profile *profile, uint32_t labels, const char *key)
{
    const struct profile_label *label = profile_find_label(profile, labels, key);
    return label ? label->number : 0;
}

bool labels_have_key(const struct profile *profile, const char *key)
{
    for (uint32_t id = 0; id < interner_count(&profile->label_sets); id++)
        if (profile_find_label(profile, id, key))
            return true;
    return false;
}

bool labels_span_processes(const struct profile *profile)
{
    /* A process that calls exec changes its name, so the name decides only without a PID. */
    const struct profile_label *first = NULL;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        uint32_t labels = profile_sample(profile, id)->labels;
        const struct profile_label *label = profile_find_label(profile, labels, LABEL_PID);
        label = label ? label : profile_find_label(profile, labels, LABEL_PROCESS);
        if (first && label && (label->number != first->number || label->text != first->text))
            return true;
        first = first ? first : label;
    }
    return false;
}
