#include "profile/copy.h"

static uint32_t *new_map(const struct interner *table)
{
    return must_calloc(interner_count(table), sizeof(uint32_t));
}

uint32_t copy_string(struct profile_copier *copier, uint32_t id)
{
    if (!copier->strings[id])
        copier->strings[id] = 1 + profile_add_string(copier->to, profile_string(copier->from, id));
    return copier->strings[id] - 1;
}

uint32_t copy_mapping(struct profile_copier *copier, uint32_t id)
{
    if (id == PROFILE_NO_MAPPING)
        return id;
    if (!copier->mappings[id]) {
        struct profile_mapping mapping = *profile_mapping(copier->from, id);
        mapping.file = copy_string(copier, mapping.file);
        mapping.build_id = copy_string(copier, mapping.build_id);
        copier->mappings[id] = 1 + profile_add_mapping(copier->to, &mapping);
    }
    return copier->mappings[id] - 1;
}

static uint32_t copy_function(struct profile_copier *copier, uint32_t id)
{
    if (!copier->functions[id]) {
        struct profile_function function = *profile_function(copier->from, id);
        function.name = copy_string(copier, function.name);
        function.system_name = copy_string(copier, function.system_name);
        function.file = copy_string(copier, function.file);
        copier->functions[id] = 1 + profile_add_function(copier->to, &function);
    }
    return copier->functions[id] - 1;
}

uint32_t copy_location(struct profile_copier *copier, uint32_t id)
{
    if (!copier->locations[id]) {
        const struct profile_location *location = profile_location(copier->from, id);
        AUTO_VECTOR VECTOR(struct profile_line) lines = {0};
        vector_append(&lines, location->lines, location->line_count);
        vector_for_each(line, &lines)
            line->function = copy_function(copier, line->function);
        copier->locations[id] =
            1 + profile_add_location(copier->to, copy_mapping(copier, location->mapping),
                                     location->address, lines.items, lines.count);
    }
    return copier->locations[id] - 1;
}

uint32_t copy_stack(struct profile_copier *copier, uint32_t id)
{
    if (!copier->stacks[id]) {
        struct profile_stack stack = profile_stack(copier->from, id);
        AUTO_FREE uint32_t *locations = must_realloc(NULL, stack.count, sizeof(*locations));
        for (size_t i = 0; i < stack.count; i++)
            locations[i] = copy_location(copier, stack.locations[i]);
        copier->stacks[id] = 1 + profile_add_stack(copier->to, locations, stack.count);
    }
    return copier->stacks[id] - 1;
}

uint32_t copy_labels(struct profile_copier *copier, uint32_t id)
{
    if (!copier->label_sets[id]) {
        struct profile_labels set = profile_labels(copier->from, id);
        AUTO_VECTOR VECTOR(struct profile_label) labels = {0};
        vector_append(&labels, set.items, set.count);
        vector_for_each(label, &labels) {
            label->key = copy_string(copier, label->key);
            label->text = copy_string(copier, label->text);
            label->unit = copy_string(copier, label->unit);
        }
        copier->label_sets[id] = 1 + profile_add_labels(copier->to, labels.items, labels.count);
    }
    return copier->label_sets[id] - 1;
}

struct profile_sample copy_sample(struct profile_copier *copier, uint32_t id)
{
    struct profile_sample sample = *profile_sample(copier->from, id);
    sample.stack = copy_stack(copier, sample.stack);
    sample.labels = copy_labels(copier, sample.labels);
    return sample;
}

static struct profile_value_type copy_value_type(struct profile_copier *copier,
                                                 struct profile_value_type type)
{
    type.type = copy_string(copier, type.type);
    type.unit = copy_string(copier, type.unit);
    return type;
}

void copy_header(struct profile_copier *copier)
{
    struct profile *to = copier->to;
    const struct profile *from = copier->from;
    vector_for_each(type, &from->sample_types)
        vector_push(&to->sample_types, copy_value_type(copier, *type));
    vector_for_each(comment, &from->comments)
        vector_push(&to->comments, copy_string(copier, *comment));
    to->period_type = copy_value_type(copier, from->period_type);
    to->period = from->period;
    to->time = from->time;
    to->duration = from->duration;
    to->default_sample_type = copy_string(copier, from->default_sample_type);
    to->drop_frames = copy_string(copier, from->drop_frames);
    to->keep_frames = copy_string(copier, from->keep_frames);
    to->doc_url = copy_string(copier, from->doc_url);
}

void copier_init(struct profile_copier *copier, struct profile *to, const struct profile *from)
{
    *copier = (struct profile_copier){
        .to = to,
        .from = from,
        .strings = new_map(&from->strings),
        .mappings = new_map(&from->mappings),
        .functions = new_map(&from->functions),
        .locations = new_map(&from->locations),
        .stacks = new_map(&from->stacks),
        .label_sets = new_map(&from->label_sets),
    };
    if (interner_count(&from->mappings))
        copy_mapping(copier, 0);
}

void copier_deinit(struct profile_copier *copier)
{
    free(copier->strings);
    free(copier->mappings);
    free(copier->functions);
    free(copier->locations);
    free(copier->stacks);
    free(copier->label_sets);
}
