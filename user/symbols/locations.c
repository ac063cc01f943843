#include "symbols/locations.h"

static struct profile_line add_line(struct profile *profile, const struct symbol_frame *frame)
{
    struct profile_function function = {.start_line = frame->start_line};
    function.name = profile_add_string(profile, frame->name);
    function.system_name = profile_add_string(profile, frame->system_name);
    function.file = profile_add_string(profile, frame->file);
    return (struct profile_line){profile_add_function(profile, &function), frame->line,
                                 frame->column};
}

static uint32_t add_location(struct profile *profile, uint32_t mapping, uint64_t address,
                             const symbol_frames *frames, bool is_revealed)
{
    AUTO_VECTOR VECTOR(struct profile_line) lines = {0};
    vector_for_each(frame, frames) {
        if (!frame->is_hidden || is_revealed)
            vector_push(&lines, add_line(profile, frame));
        is_revealed = frame->reveals_caller;
    }
    return lines.count ? profile_add_location(profile, mapping, address, lines.items, lines.count)
                       : NO_LOCATION;
}

struct frame_location location_of_frames(struct profile *profile, uint32_t mapping,
                                         uint64_t address, const symbol_frames *frames,
                                         bool is_named)
{
    struct frame_location located =
        location_as_it_is(add_location(profile, mapping, address, frames, false), is_named);
    if (!frames->count)
        return located;
    if (frames->items[0].is_hidden)
        located.revealed_location = add_location(profile, mapping, address, frames, true);
    located.reveals_caller = frames->items[frames->count - 1].reveals_caller;
    return located;
}

struct frame_location location_of_name(struct profile *profile, uint32_t mapping, uint64_t address,
                                       const char *name, bool is_named)
{
    struct profile_line line =
        add_line(profile, &(struct symbol_frame){.name = name, .system_name = "", .file = ""});
    return location_as_it_is(profile_add_location(profile, mapping, address, &line, 1), is_named);
}

void location_stack_add(struct location_stack *stack, struct frame_location located)
{
    uint32_t location = stack->reveals_next ? located.revealed_location : located.location;
    if (location != NO_LOCATION)
        vector_push(&stack->locations, location);
    else if (located.revealed_location != NO_LOCATION && !TAKE(stack->has_spare, true))
        stack->spare = located.revealed_location;
    stack->reveals_next = located.reveals_caller;
}

uint32_t location_stack_finish(struct location_stack *stack, struct profile *profile)
{
    stack->reveals_next = false;
    if (TAKE(stack->has_spare, false) && !stack->locations.count)
        vector_push(&stack->locations, stack->spare);
    return profile_add_stack(profile, stack->locations.items, TAKE(stack->locations.count, 0));
}
