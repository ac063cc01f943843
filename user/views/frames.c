#include "views/frames.h"

#include <inttypes.h>
#include <sys/param.h>

#include "profile/homonyms.h"
#include "views/tiers.h"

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
    return must_format("%s+0x%" PRIx64, binary, profile_file_offset(profile, location));
}

static const char *join_binaries(struct frames *frames, struct shown_function *known,
                                 const char *binary)
{
    if (!*known->tiers.text)
        known->tiers = frame_tier(known->binary);
    int language_length = (int)strcspn(binary, ":");
    if (strncmp(known->binary, binary, language_length + 1) != 0 ||
        !tiers_add(&known->tiers, frame_tier(binary)))
        return "(several)";
    AUTO_FREE char *joined = must_format("%.*s:%s]", language_length, binary, known->tiers.text);
    return interner_data(&frames->binaries, interner_add_text(&frames->binaries, joined));
}

static uint32_t add_function(struct frames *frames, const char *name, uint32_t number,
                             struct shown_function seen)
{
    /* What follows its NUL makes a name another key that reads the same. */
    byte_vector *key = &frames->key;
    key->count = 0;
    vector_append(key, name, strlen(name) + 1);
    vector_append(key, (const uint8_t *)&number, sizeof(number));
    vector_push(key, seen.is_kernel);
    uint32_t id = interner_add(&frames->names, key->items, key->count);
    if (id == frames->functions.count)
        vector_push(&frames->functions, seen);
    struct shown_function *known = &frames->functions.items[id];
    if (known->kind == FRAME_NOTE || (known->kind == FRAME_INLINED && seen.kind != FRAME_NOTE))
        known->kind = seen.kind;
    if (*seen.binary && strcmp(known->binary, seen.binary) != 0)
        known->binary = *known->binary ? join_binaries(frames, known, seen.binary) : seen.binary;
    if (!known->file) {
        known->file = seen.file;
        known->line = seen.line;
    }
    return id;
}

static bool merges_calls(const struct frames *frames)
{
    return frames->grain == BY_FILE || frames->grain == BY_BINARY;
}

static uint32_t add_file_or_binary(struct frames *frames, const struct shown_frame *frame,
                                   struct shown_function seen)
{
    const char *binary = *frame->binary ? frame->binary : "[unknown]";
    seen.file = frames->grain == BY_FILE ? frame->file : 0;
    seen.line = 0;
    AUTO_FREE char *name =
        seen.file ? must_strdup(profile_string(frames->profile, seen.file))
                  : must_format("%s%s", binary, frames->grain == BY_FILE ? " (no source)" : "");
    seen.plain_length = strlen(name);
    return add_function(frames, name, 0, seen);
}

static uint32_t add_named(struct frames *frames, const struct shown_frame *frame, const char *name,
                          struct homonym homonym, struct shown_function seen)
{
    seen.plain_length = strlen(name);
    seen.needs_binary = homonym.number && !*homonym.suffix;
    if (frames->grain != BY_LINE || !frame->line) {
        AUTO_FREE char *whole = *homonym.suffix ? must_format("%s%s", name, homonym.suffix) : NULL;
        return add_function(frames, whole ?: name, homonym.number, seen);
    }
    seen.line = frame->line;
    AUTO_FREE char *whole = must_format(
        "%s %s:%u", name, basename(profile_string(frames->profile, frame->file)), frame->line);
    return add_function(frames, whole, homonym.number, seen);
}

static void add_frame(struct frames *frames, const struct homonyms *homonyms,
                      const struct profile_location *location, uint32_t line)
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
    enum frame_kind outer_kind = frame_kind(profile, location, MAX(location->line_count, 1) - 1);
    frame.binary = binary_name(profile, location);
    frame.kind = merges_calls(frames) ? outer_kind : frame.kind;
    struct shown_function seen = {frame.kind, outer_kind == FRAME_KERNEL, frame.binary,
                                  .file = frame.file, .line = frame.start_line};
    frame.function = merges_calls(frames) && frame.kind != FRAME_NOTE
                         ? add_file_or_binary(frames, &frame, seen)
                         : add_named(frames, &frame, made_up ?: name,
                                     homonyms_find(homonyms, location, line), seen);
    vector_push(&frames->of_locations, frame);
}

static void add_locations(struct frames *frames, const struct homonyms *homonyms)
{
    const struct profile *profile = frames->profile;
    vector_push(&frames->location_starts, 0);
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct profile_location *location = profile_location(profile, id);
        for (uint32_t line = 0; line == 0 || line < location->line_count; line++)
            add_frame(frames, homonyms, location, line);
        vector_push(&frames->location_starts, frames->of_locations.count);
    }
}

void frames_init_for_view(struct frames *frames, const struct view *view)
{
    *frames = (struct frames){view->profile, view->hides_kernel, .grain = view->grain};
    CLEANUP(homonyms_deinit) struct homonyms homonyms;
    homonyms_init(&homonyms, view->profile);
    add_locations(frames, &homonyms);
}

void frames_init(struct frames *frames, const struct profile *profile)
{
    *frames = (struct frames){.profile = profile};
    add_locations(frames, &(struct homonyms){0});
}

void frames_deinit(struct frames *frames)
{
    interner_deinit(&frames->names);
    vector_deinit(&frames->key);
    interner_deinit(&frames->binaries);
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

static void drop_repeats(shown_stack *stack)
{
    size_t kept = 0;
    vector_for_each(frame, stack)
        if (!kept || stack->items[kept - 1].function != frame->function)
            stack->items[kept++] = *frame;
    stack->count = kept;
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
    if (merges_calls(frames))
        drop_repeats(stack);
}

struct frame_walk frames_begin_walk(const struct frames *frames, uint32_t stack_id)
{
    struct profile_stack stack = profile_stack(frames->profile, stack_id);
    return (struct frame_walk){stack.locations, stack.count, 0};
}

static const struct shown_frame *step_inward(const struct frames *frames, struct frame_walk *walk)
{
    if (!walk->frames_left && !walk->locations_left)
        return NULL;
    walk->locations_left -= !walk->frames_left;
    const size_t *start = &frames->location_starts.items[walk->locations[walk->locations_left]];
    walk->frames_left = (walk->frames_left ?: start[1] - start[0]) - 1;
    return &frames->of_locations.items[start[0] + walk->frames_left];
}

const struct shown_frame *frames_walk_inward(const struct frames *frames, struct frame_walk *walk)
{
    const struct shown_frame *frame = step_inward(frames, walk);
    for (struct frame_walk ahead = *walk; frame && merges_calls(frames); *walk = ahead) {
        const struct shown_frame *next = step_inward(frames, &ahead);
        if (!next || next->function != frame->function)
            break;
    }
    return frame;
}

bool frames_match(const struct frames *frames, uint32_t function, const struct pattern *pattern)
{
    const char *name = frames_name(frames, function);
    uint32_t length = frames_function(frames, function)->plain_length;
    AUTO_FREE char *plain = must_format("%.*s", (int)length, name);
    return pattern_matches_function(pattern, plain, name + length);
}
