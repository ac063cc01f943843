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
        const struct symbol_frame *place = frame;
        while (frame->is_part && frame + 1 < frames->items + frames->count)
            frame++;
        struct symbol_frame joined = *frame;
        joined.file = place->file;
        joined.line = place->line;
        joined.column = place->column;
        if (!frame->is_hidden || is_revealed)
            vector_push(&lines, add_line(profile, &joined));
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
    const struct symbol_frame *outermost = &frames->items[frames->count - 1];
    located.reveals_caller = outermost->reveals_caller;
    located.is_part = strstr(outermost->system_name, ".part.");
    return located;
}

struct frame_location location_of_name(struct profile *profile, uint32_t mapping, uint64_t address,
                                       const char *name, bool is_named)
{
    struct profile_line line =
        add_line(profile, &(struct symbol_frame){.name = name, .system_name = "", .file = ""});
    return location_as_it_is(profile_add_location(profile, mapping, address, &line, 1), is_named);
}

/* What is left of a split function calls its part, mostly from where it has been inlined. */
static uint32_t without_head(struct profile *profile, uint32_t caller_id, bool is_caller_a_part,
                             uint32_t part_id)
{
    const struct profile_location *caller = profile_location(profile, caller_id);
    const struct profile_location *part = profile_location(profile, part_id);
    /* A part that calls itself is a recursion. */
    if (caller->line_count <= is_caller_a_part)
        return caller_id;
    const struct profile_function *head = profile_function(profile, caller->lines[0].function);
    const struct profile_function *whole =
        profile_function(profile, part->lines[part->line_count - 1].function);
    if (head->name != whole->name || head->start_line != whole->start_line)
        return caller_id;
    return caller->line_count == 1
               ? NO_LOCATION
               : profile_add_location(profile, caller->mapping, caller->address, caller->lines + 1,
                                      caller->line_count - 1);
}

void location_stack_add(struct location_stack *stack, struct profile *profile,
                        struct frame_location located)
{
    uint32_t location = stack->reveals_next ? located.revealed_location : located.location;
    if (location != NO_LOCATION && stack->is_in_part)
        location = without_head(profile, location, located.is_part,
                                stack->locations.items[stack->locations.count - 1]);
    if (location != NO_LOCATION)
        vector_push(&stack->locations, location);
    else if (located.revealed_location != NO_LOCATION && !TAKE(stack->has_spare, true))
        stack->spare = located.revealed_location;
    stack->reveals_next = located.reveals_caller;
    stack->is_in_part = located.is_part && location != NO_LOCATION;
}

uint32_t location_stack_finish(struct location_stack *stack, struct profile *profile)
{
    stack->reveals_next = stack->is_in_part = false;
    if (TAKE(stack->has_spare, false) && !stack->locations.count)
        vector_push(&stack->locations, stack->spare);
    return profile_add_stack(profile, stack->locations.items, TAKE(stack->locations.count, 0));
}
