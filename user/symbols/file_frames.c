#include "symbols/file_frames.h"

#include "base/text.h"
#include "runtimes/interpreter/interpreter.h"

struct file_frame {
    uint64_t file_order;
    uint64_t address; /* in this order, a function's name is still in the cache for the next */
    uint32_t frame;
};

struct file_pass {
    const struct recording *recording;
    struct profile *profile;
    struct frame_location *frame_locations;
    uint32_t *mappings; /* for each recorded one, the profile's ID plus 1 */
    symbol_frames frames;
    bool keeps_plumbing;
};

uint32_t add_recorded_mapping(struct profile *profile, const struct recorded_mapping *mapping,
                              const char *path, unsigned flags)
{
    struct profile_mapping added = {mapping->start, mapping->end, mapping->file_offset,
                                    .flags = flags};
    added.file = profile_add_string(profile, path);
    added.build_id = profile_add_string(profile, mapping->file ? mapping->file->build_id : "");
    return profile_add_mapping(profile, &added);
}

static uint32_t file_mapping(struct file_pass *pass, const struct recorded_mapping *mapping,
                             unsigned flags)
{
    uint32_t *known = &pass->mappings[mapping - pass->recording->mappings.items];
    if (!*known)
        *known = 1 + add_recorded_mapping(pass->profile, mapping,
                                          interner_data(&pass->recording->strings, mapping->path),
                                          flags);
    return *known - 1;
}

/* Of several programs, the one whose own code is on the stacks of the most samples. */
static const struct recorded_mapping *find_main_mapping(const struct recording *recording)
{
    AUTO_FREE int64_t *by_stack = must_calloc(interner_count(&recording->stacks), sizeof(int64_t));
    for (uint32_t i = 0; i < interner_count(&recording->samples); i++) {
        const struct recorded_sample *sample = interner_data(&recording->samples, i);
        by_stack[sample->user_stack] += recording_values(recording, i)[0];
    }
    AUTO_FREE int64_t *by_mapping = must_calloc(recording->mappings.count, sizeof(int64_t));
    for (uint32_t stack = 0; stack < interner_count(&recording->stacks); stack++) {
        const uint32_t *frames = interner_data(&recording->stacks, stack);
        for (size_t i = interner_size(&recording->stacks, stack) / sizeof(*frames); i-- > 0;) {
            const struct recorded_mapping *mapping = recording_mapping_of(recording, frames[i]);
            if (mapping && mapping->is_main) {
                by_mapping[mapping - recording->mappings.items] += by_stack[stack];
                break;
            }
        }
    }
    const struct recorded_mapping *best = NULL;
    const struct recorded_mapping *first = recording->mappings.items;
    vector_for_each(mapping, &recording->mappings)
        if (mapping->is_main && !mapping->is_generated &&
            (!best || by_mapping[mapping - first] > by_mapping[best - first]))
            best = mapping;
    return best;
}

static struct frame_location locate_runtime_frame(struct file_pass *pass,
                                                  const struct recorded_frame *frame)
{
    const struct recording *recording = pass->recording;
    const struct recorded_call *calls = interner_data(&recording->calls, frame->id);
    pass->frames.count = 0;
    for (size_t i = 0; i < interner_size(&recording->calls, frame->id) / sizeof(*calls); i++)
        vector_push(&pass->frames, {.name = interner_data(&recording->strings, calls[i].name),
                                    .system_name = "",
                                    .file = interner_data(&recording->strings, calls[i].file),
                                    .line = calls[i].line,
                                    .start_line = calls[i].start_line,
                                    .is_hidden = calls[i].is_plumbing && !pass->keeps_plumbing});
    /* It covers every address, since a runtime's frames have none of their own. */
    struct profile_mapping mapping = {.limit = UINT64_MAX,
                                      .flags = MAPPING_HAS_FUNCTIONS | MAPPING_HAS_FILENAMES |
                                               MAPPING_HAS_LINE_NUMBERS |
                                               MAPPING_HAS_INLINE_FRAMES};
    mapping.file =
        profile_add_string(pass->profile, interner_data(&recording->strings, frame->owner));
    return location_of_frames(pass->profile, profile_add_mapping(pass->profile, &mapping),
                              frame->detail, &pass->frames, true);
}

static void locate_without_file(struct file_pass *pass, uint32_t id)
{
    const struct recorded_frame *frame = recording_frame(pass->recording, id);
    const struct recorded_mapping *mapping = recording_mapping_of(pass->recording, id);
    const struct interner *strings = &pass->recording->strings;
    if (frame->kind == RECORDED_NOTE) {
        pass->frame_locations[id] = location_as_it_is(
            profile_add_named_location(pass->profile, interner_data(strings, frame->id)), true);
    } else if (frame->kind == RECORDED_RUNTIME) {
        pass->frame_locations[id] = locate_runtime_frame(pass, frame);
    } else if (!mapping) {
        pass->frame_locations[id] =
            location_of_name(pass->profile, PROFILE_NO_MAPPING, frame->id, "[unknown]", false);
    } else {
        AUTO_FREE char *name = offset_name(interner_data(strings, mapping->path),
                                           frame->id - mapping->start + mapping->file_offset);
        pass->frame_locations[id] =
            location_of_name(pass->profile, file_mapping(pass, mapping, MAPPING_HAS_FUNCTIONS),
                             frame->id, name, false);
    }
}

/* What was inlined into plumbing goes with it, and so does a function that has no name. */
static void hide_plumbing(const struct recorded_frame *recorded, bool is_named,
                          symbol_frames *frames)
{
    const struct interpreter *interpreter = runtimes[recorded->detail - 1]->interpreter;
    bool is_all =
        !is_named || interpreter_is_plumbing(interpreter, frames->items[frames->count - 1].name);
    vector_for_each(frame, frames)
        frame->is_hidden = is_all || interpreter_is_plumbing(interpreter, frame->name);
}

/* A frame without a name goes by its own file's, and not by that of the one that stood for it. */
static char *rename_for_copy(struct file_pass *pass, const struct target_file *file,
                             const struct recorded_mapping *mapping)
{
    const char *own = path_base_name(interner_data(&pass->recording->strings, mapping->path));
    const char *other = path_base_name(file->path);
    struct symbol_frame *frame = &pass->frames.items[pass->frames.count - 1];
    const char *offset = strrchr(frame->name, '+');
    if (!offset || strcmp(own, other) == 0 || !starts_with(frame->name, other))
        return NULL;
    char *name = must_format("%s%s", own, offset);
    frame->name = name;
    return name;
}

/* `first_mapping`, if given, is one of the file's, and is added before the others. */
static void locate_in_file(struct file_pass *pass, struct symbolizer *symbolizer,
                           struct target_file *file, const struct file_frame *frames, size_t count,
                           const struct recorded_mapping *first_mapping)
{
    const struct recording *recording = pass->recording;
    AUTO_VECTOR u64_vector addresses = {0};
    for (size_t i = 0; i < count; i++)
        vector_push(&addresses, frames[i].address);
    unsigned flags = symbolizer_resolve(symbolizer, file, &addresses);
    const struct naming_options *options = symbolizer_options(symbolizer);
    bool hides_plumbing = !options->keeps_plumbing && options->level != NAMING_NONE;
    if (first_mapping)
        file_mapping(pass, first_mapping, flags);
    for (size_t i = 0; i < addresses.count; i++) {
        uint32_t id = frames[i].frame;
        bool is_named = symbolizer_frames(symbolizer, file, addresses.items[i], &pass->frames);
        if (hides_plumbing && recording_frame(recording, id)->detail && pass->frames.count) {
            hide_plumbing(recording_frame(recording, id), is_named, &pass->frames);
            is_named = true; /* or nobody misses its name */
        }
        char *renamed =
            is_named ? NULL : rename_for_copy(pass, file, recording_mapping_of(recording, id));
        pass->frame_locations[id] = location_of_frames(
            pass->profile, file_mapping(pass, recording_mapping_of(recording, id), flags),
            recording_frame(recording, id)->id, &pass->frames, is_named);
        free(renamed);
    }
}

static int compare_file_frames(const void *left_pointer, const void *right_pointer)
{
    const struct file_frame *left = left_pointer;
    const struct file_frame *right = right_pointer;
    return COMPARE(left->file_order, right->file_order) ?: COMPARE(left->address, right->address) ?: COMPARE(left->frame, right->frame);
}

static size_t run_length(const struct file_frame *frames, size_t count, uint64_t file_order)
{
    size_t length = 0;
    while (length < count && frames[length].file_order == file_order)
        length++;
    return length;
}

void locate_file_frames(struct symbolizer *symbolizer, const struct recording *recording,
                        struct profile *profile, struct frame_location *frame_locations)
{
    AUTO_FREE uint32_t *mappings = must_calloc(recording->mappings.count, sizeof(*mappings));
    struct file_pass pass = {recording, profile, frame_locations, .mappings = mappings,
                             .keeps_plumbing = symbolizer_options(symbolizer)->keeps_plumbing};
    const struct recorded_mapping *main_mapping = find_main_mapping(recording);
    struct target_file *main_file = main_mapping ? main_mapping->file : NULL;
    if (main_mapping && !main_file)
        file_mapping(&pass, main_mapping, MAPPING_HAS_FUNCTIONS);

    AUTO_VECTOR VECTOR(struct file_frame) frames = {0};
    AUTO_VECTOR u32_vector without_file = {0};
    vector_reserve(&frames, interner_count(&recording->frames));
    for (uint32_t id = 0; id < interner_count(&recording->frames); id++) {
        const struct recorded_mapping *mapping = recording_mapping_of(recording, id);
        if (mapping && mapping->file)
            vector_push(&frames, {mapping->file == main_file ? 0 : mapping->file->id,
                                  recording_frame(recording, id)->id - mapping->bias, id});
        else if (mapping ? !mapping->is_generated
                         : recording_frame(recording, id)->kind != RECORDED_KERNEL)
            vector_push(&without_file, id);
    }
    vector_sort(&frames, compare_file_frames);

    size_t done = run_length(frames.items, frames.count, 0);
    if (main_file)
        locate_in_file(&pass, symbolizer, main_file, frames.items, done, main_mapping);
    while (done < frames.count) {
        const struct file_frame *first = &frames.items[done];
        size_t count = run_length(first, frames.count - done, first->file_order);
        locate_in_file(&pass, symbolizer, recording_mapping_of(recording, first->frame)->file,
                       first, count, NULL);
        done += count;
    }
    vector_for_each(id, &without_file)
        locate_without_file(&pass, *id);
    vector_deinit(&pass.frames);
}
