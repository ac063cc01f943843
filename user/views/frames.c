#include "views/frames.h"

#include <inttypes.h>
#include <sys/param.h>

static const char *binary_name(const struct profile *profile,
                               const struct profile_location *location)
{
    if (location->mapping == PROFILE_NO_MAPPING)
        return "";
    const char *path = profile_string(profile, profile_mapping(profile, location->mapping)->file);
    return strcmp(path, MAPPING_KERNEL) == 0 ? "[kernel]" : basename(path);
}

/* For a location that another tool left without a name. */
static char *name_by_address(const struct profile *profile, const struct profile_location *location)
{
    const char *binary = binary_name(profile, location);
    if (!*binary)
        return location->address ? must_format("0x%" PRIx64, location->address)
                                 : must_strdup("[unknown]");
    const struct profile_mapping *mapping = profile_mapping(profile, location->mapping);
    return must_format("%s+0x%" PRIx64, binary,
                       location->address - mapping->start + mapping->file_offset);
}

static uint32_t add_function(struct frames *frames, const char *name, struct shown_function seen)
{
    /* With its NUL, a name is another key that reads the same. */
    uint32_t id = interner_add(&frames->names, name, strlen(name) + seen.is_kernel);
    if (id == frames->functions.count)
        vector_push(&frames->functions, seen);
    struct shown_function *known = &frames->functions.items[id];
    if (known->kind == FRAME_NOTE || (known->kind == FRAME_INLINED && seen.kind != FRAME_NOTE))
        known->kind = seen.kind;
    if (*seen.binary && strcmp(known->binary, seen.binary) != 0)
        known->binary = *known->binary ? "(several)" : seen.binary;
    return id;
}

static void add_frame(struct frames *frames, const struct profile_location *location, uint32_t line)
{
    const struct profile *profile = frames->profile;
    struct shown_frame frame = {.kind = frame_kind(profile, location, line)};
    const char *name = "";
    if (location->line_count) {
        const struct profile_function *function =
            profile_function(profile, location->lines[line].function);
        name = profile_string(profile, function->name ? function->name : function->system_name);
        frame.file = function->file;
        frame.line = location->lines[line].line;
        frame.start_line = function->start_line;
    }
    AUTO_FREE char *made_up = *name ? NULL : name_by_address(profile, location);
    bool is_kernel =
        frame_kind(profile, location, MAX(location->line_count, 1) - 1) == FRAME_KERNEL;
    frame.binary = binary_name(profile, location);
    frame.function = add_function(frames, made_up ? made_up : name,
                                  (struct shown_function){frame.kind, is_kernel, frame.binary});
    vector_push(&frames->of_locations, frame);
}

void frames_init(struct frames *frames, const struct profile *profile)
{
    *frames = (struct frames){.profile = profile};
    vector_push(&frames->location_starts, 0);
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct profile_location *location = profile_location(profile, id);
        for (uint32_t line = 0; line == 0 || line < location->line_count; line++)
            add_frame(frames, location, line);
        vector_push(&frames->location_starts, frames->of_locations.count);
    }
}

void frames_deinit(struct frames *frames)
{
    interner_deinit(&frames->names);
    vector_deinit(&frames->functions);
    vector_deinit(&frames->of_locations);
    vector_deinit(&frames->location_starts);
}

size_t frames_in_kernel(const shown_stack *stack)
{
    size_t count = stack->count;
    while (count > 0 && stack->items[count - 1].kind != FRAME_KERNEL)
        count--;
    return count;
}

static void drop_kernel_frames(shown_stack *stack)
{
    size_t count = frames_in_kernel(stack);
    if (count < stack->count && stack->items[count].kind != FRAME_NOTE)
        vector_remove(stack, 0, count);
}

void frames_expand(const struct frames *frames, uint32_t stack_id, shown_stack *stack)
{
    struct profile_stack locations = profile_stack(frames->profile, stack_id);
    stack->count = 0;
    for (size_t i = 0; i < locations.count; i++) {
        const size_t *start = &frames->location_starts.items[locations.locations[i]];
        vector_append(stack, frames->of_locations.items + start[0], start[1] - start[0]);
    }
    if (frames->hides_kernel)
        drop_kernel_frames(stack);
}
