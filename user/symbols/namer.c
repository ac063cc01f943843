#include "symbols/namer.h"

#include <errno.h>

#include "base/text.h"
#include "process/identity/owners.h"
#include "symbols/advice.h"
#include "symbols/file_frames.h"
#include "symbols/generated_frames.h"
#include "symbols/kernel/kernel_symbols.h"
#include "symbols/variables.h"

struct namer {
    enum naming_level level;
    bool has_debuginfod;
    struct owners *owners;
    struct symbolizer *symbolizer;
    struct kernel_symbols *kernel;
    struct interner jit_complaints;
    struct advice advice;
};

struct blame {
    int64_t count;
    const struct recorded_sample *example;
};

struct built_stack {
    uint32_t id;
    uint32_t blamed_frame;
};

/* What one call of namer_add works with. */
struct pass {
    struct namer *namer;
    const struct recording *recording;
    struct profile *profile;
    struct frame_location *frame_locations; /* by frame */
    uint32_t *processes;                    /* by stack: who generated code in it, or NO_PROCESS */
    uint32_t *label_sets;                   /* the profile's ID plus 1 */
    struct blame *blames;                   /* by mapping */
    int64_t kernel_count;
    struct generated_frames generated;
    struct table stacks; /* a pair of recorded stacks, to a built_stack */
    struct table variables;
    struct location_stack stack_in_progress;
    VECTOR(bool) is_named;
};

struct namer *namer_create(const struct naming_options *options)
{
    struct namer *namer = must_calloc(1, sizeof(*namer));
    namer->level = options->level;
    namer->has_debuginfod = options->use_debuginfod;
    namer->owners = options->owners;
    namer->symbolizer = symbolizer_create(options);
    namer->kernel = kernel_symbols_create(options->level);
    return namer;
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    kernel_symbols_destroy(namer->kernel);
    symbolizer_destroy(namer->symbolizer);
    interner_deinit(&namer->jit_complaints);
    advice_deinit(&namer->advice);
    free(namer);
}

const text_vector *namer_advice(struct namer *namer)
{
    return advice_lines(&namer->advice);
}

static uint32_t copy_text(const struct pass *pass, uint32_t id)
{
    return profile_add_string(pass->profile, interner_data(&pass->recording->strings, id));
}

/* A string of the profile's, or 0. */
static uint32_t name_variable(struct pass *pass, uint32_t id)
{
    struct table_entry *known = table_find(&pass->variables, id);
    if (!known) {
        AUTO_FREE char *name = variable_name(pass->namer->symbolizer, pass->recording, id);
        known = table_insert(&pass->variables, id);
        known->value = name ? profile_add_string(pass->profile, name) : 0;
    }
    return known->value;
}

static uint32_t add_labels(struct pass *pass, uint32_t id)
{
    if (!pass->label_sets[id]) {
        const struct interner *sets = &pass->recording->label_sets;
        AUTO_VECTOR label_vector labels = {0};
        vector_append(&labels, interner_data(sets, id),
                      interner_size(sets, id) / sizeof(struct profile_label));
        vector_for_each(label, &labels) {
            label->key = copy_text(pass, label->key);
            label->text = copy_text(pass, label->text);
            label->unit = copy_text(pass, label->unit);
            if (label->text && label->number)
                label->text = name_variable(pass, TAKE(label->number, 0) - 1) ?: label->text;
        }
        if (pass->namer->owners)
            owners_complete_labels(pass->namer->owners, pass->profile, &labels);
        pass->label_sets[id] = profile_add_labels(pass->profile, labels.items, labels.count) + 1;
    }
    return pass->label_sets[id] - 1;
}

/* A stack that would be hidden altogether is shown whole. */
static struct profile_stack shown_user_stack(const struct pass *pass,
                                             const struct recorded_sample *sample)
{
    const struct profile *profile = pass->profile;
    const char *prefix = interner_data(&pass->recording->strings, sample->hidden_prefix);
    struct profile_stack whole = recording_stack(pass->recording, sample->user_stack);
    for (size_t i = 0; *prefix && i < whole.count; i++) {
        uint32_t id = pass->frame_locations[whole.locations[i]].location;
        if (id == NO_LOCATION)
            continue;
        const struct profile_location *location = profile_location(profile, id);
        uint32_t name =
            location->line_count ? profile_function(profile, location->lines[0].function)->name : 0;
        if (!starts_with(profile_string(profile, name), prefix))
            return (struct profile_stack){whole.locations + i, whole.count - i};
    }
    return whole;
}

static struct built_stack build_stack(struct pass *pass, const struct recorded_sample *sample)
{
    struct profile_stack kernel = recording_stack(pass->recording, sample->kernel_stack);
    if (kernel.count && kernel_symbols_are_hidden(pass->namer->kernel))
        kernel.count = 1;
    for (size_t i = 0; i < kernel.count; i++)
        location_stack_add(&pass->stack_in_progress, pass->profile,
                           pass->frame_locations[kernel.locations[i]]);
    const struct frame_location *gap =
        kernel_symbols_gap_of(pass->namer->kernel, sample->kernel_stack);
    if (gap)
        location_stack_add(&pass->stack_in_progress, pass->profile, *gap);

    struct profile_stack user = shown_user_stack(pass, sample);
    bool has_generated_code = pass->processes[sample->user_stack] != NO_PROCESS;
    uint32_t blamed = NOBODY_TO_BLAME;
    pass->is_named.count = 0;
    for (size_t i = 0; i < user.count; i++) {
        uint32_t frame = user.locations[i];
        struct frame_location located = pass->frame_locations[frame];
        if (has_generated_code && generating_process(pass->recording, frame) != NO_PROCESS) {
            located = generated_frames_find(&pass->generated, frame, sample->time);
            blamed = located.is_named ? blamed : frame;
        }
        location_stack_add(&pass->stack_in_progress, pass->profile, located);
        vector_push(&pass->is_named, located.is_named);
    }
    /* Generated code is the user's own program, however far from the leaf it is. */
    if (blamed == NOBODY_TO_BLAME)
        blamed = frame_to_blame(user.locations, pass->is_named.items, user.count);
    return (struct built_stack){location_stack_finish(&pass->stack_in_progress, pass->profile),
                                blamed};
}

static struct built_stack find_stack(struct pass *pass, const struct recorded_sample *sample)
{
    if (sample->time && pass->processes[sample->user_stack] != NO_PROCESS)
        return build_stack(pass, sample);
    uint64_t key = (uint64_t)sample->kernel_stack << 32 | sample->user_stack;
    const struct table_entry *known = table_find(&pass->stacks, key);
    if (known)
        return (struct built_stack){known->value >> 32, known->value};
    struct built_stack stack = build_stack(pass, sample);
    table_insert(&pass->stacks, key)->value = (uint64_t)stack.id << 32 | stack.blamed_frame;
    return stack;
}

static void add_sample(struct pass *pass, uint32_t id)
{
    const struct recording *recording = pass->recording;
    const struct recorded_sample *sample = interner_data(&recording->samples, id);
    const int64_t *values = recording_values(recording, id);
    struct built_stack stack = find_stack(pass, sample);
    int64_t time = recording->is_timed && sample->time ? sample->time + recording->unix_offset : 0;
    profile_add_sample(pass->profile,
                       (struct profile_sample){stack.id, add_labels(pass, sample->labels), time},
                       values);

    if (recording->is_draft)
        return;
    pass->namer->advice.sample_count += values[0];
    if (recording_stack(recording, sample->kernel_stack).count)
        pass->kernel_count += values[0];
    if (stack.blamed_frame == NOBODY_TO_BLAME)
        return;
    const struct recorded_frame *frame = interner_data(&recording->frames, stack.blamed_frame);
    if (frame->kind == RECORDED_NATIVE) {
        pass->blames[frame->owner].count += values[0];
        pass->blames[frame->owner].example = sample;
    }
}

static void find_generating_processes(struct pass *pass)
{
    for (uint32_t id = 0; id < interner_count(&pass->recording->stacks); id++) {
        struct profile_stack stack = recording_stack(pass->recording, id);
        pass->processes[id] = NO_PROCESS;
        for (size_t i = 0; i < stack.count && pass->processes[id] == NO_PROCESS; i++)
            pass->processes[id] = generating_process(pass->recording, stack.locations[i]);
    }
}

/* An entry is a process in its high half, and a sample in its low one. Returns how many it took. */
static size_t add_some_generated(struct pass *pass, const uint64_t *entries, size_t count)
{
    const struct recording *recording = pass->recording;
    uint32_t process = entries[0] >> 32;
    size_t taken = 0;
    generated_frames_begin(&pass->generated);
    for (bool has_room = true; has_room && taken < count && entries[taken] >> 32 == process;
         taken++) {
        const struct recorded_sample *sample =
            interner_data(&recording->samples, (uint32_t)entries[taken]);
        struct profile_stack stack = recording_stack(recording, sample->user_stack);
        for (size_t i = 0; i < stack.count; i++)
            if (generating_process(recording, stack.locations[i]) != NO_PROCESS)
                has_room = generated_frames_ask(&pass->generated, stack.locations[i], sample->time);
    }
    generated_frames_name(&pass->generated, process);
    for (size_t i = 0; i < taken; i++)
        add_sample(pass, (uint32_t)entries[i]);
    return taken;
}

/* Samples in generated code go last, process by process, so that each map is opened once. */
static void add_samples(struct pass *pass)
{
    find_generating_processes(pass);
    AUTO_VECTOR u64_vector later = {0};
    for (uint32_t id = 0; id < interner_count(&pass->recording->samples); id++) {
        const struct recorded_sample *sample = interner_data(&pass->recording->samples, id);
        uint64_t process = pass->processes[sample->user_stack];
        if (process == NO_PROCESS)
            add_sample(pass, id);
        else
            vector_push(&later, process << 32 | id);
    }
    vector_sort(&later, compare_numbers);
    for (size_t done = 0; done < later.count;)
        done += add_some_generated(pass, later.items + done, later.count - done);
}

static void note_blame(const struct pass *pass)
{
    struct namer *namer = pass->namer;
    if (namer->level == NAMING_NONE || pass->recording->is_draft)
        return;
    for (size_t i = 0; i < pass->recording->mappings.count; i++)
        if (pass->blames[i].count)
            advice_blame_mapping(&namer->advice, pass->recording, i, pass->blames[i].example,
                                 pass->blames[i].count, namer->has_debuginfod);
    if (kernel_symbols_are_hidden(namer->kernel))
        advice_blame_hidden_kernel(&namer->advice, pass->kernel_count);
}

int namer_add(struct namer *namer, const struct recording *recording, struct profile *profile)
{
    if (profile->sample_types.count != recording->value_count)
        return -EINVAL;
    struct pass pass = {
        .namer = namer,
        .recording = recording,
        .profile = profile,
        .frame_locations =
            must_calloc(interner_count(&recording->frames), sizeof(struct frame_location)),
        .processes = must_calloc(interner_count(&recording->stacks), sizeof(uint32_t)),
        .label_sets = must_calloc(interner_count(&recording->label_sets), sizeof(uint32_t)),
        .blames = must_calloc(recording->mappings.count, sizeof(struct blame)),
        .generated = {recording, profile,
                      namer->level == NAMING_NONE ? NULL : symbolizer_link(namer->symbolizer),
                      .complaints = &namer->jit_complaints},
    };
    symbolizer_expire(namer->symbolizer);
    symbolizer_set_drafting(namer->symbolizer, recording->is_draft);
    locate_file_frames(namer->symbolizer, recording, profile, pass.frame_locations);
    kernel_symbols_locate(namer->kernel, namer->symbolizer, recording, profile,
                          pass.frame_locations);
    add_samples(&pass);
    note_blame(&pass);
    if (recording->is_draft)
        naming_link_rest(symbolizer_link(namer->symbolizer));

    generated_frames_deinit(&pass.generated);
    table_deinit(&pass.stacks);
    table_deinit(&pass.variables);
    vector_deinit(&pass.stack_in_progress.locations);
    vector_deinit(&pass.is_named);
    free(pass.frame_locations);
    free(pass.processes);
    free(pass.label_sets);
    free(pass.blames);
    return 0;
}
