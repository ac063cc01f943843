#include "views/html/functions.h"

#include "profile/copy.h"
#include "views/json.h"

/* Telling homonyms apart needs to know only which side has which location, so one sample does. */
static void add_side(struct page_functions *functions, const struct profile *side, bool is_base)
{
    struct profile *both = &functions->both;
    u32_vector *locations = &functions->locations[is_base];
    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, both, side);
    for (uint32_t id = 0; id < interner_count(&side->locations); id++)
        vector_push(locations, copy_location(&copier, id));
    struct profile_sample sample = {profile_add_stack(both, locations->items, locations->count),
                                    profile_add_labels(both, NULL, 0), 0};
    profile_add_sample(both, sample, (const int64_t[]){!is_base, is_base});
}

void page_functions_init(struct page_functions *functions, const struct profile *profile,
                         const struct profile *base)
{
    *functions = (struct page_functions){.base = base};
    profile_init(&functions->both);
    if (base) {
        profile_add_sample_type(&functions->both, "profile", "count");
        profile_add_sample_type(&functions->both, "base", "count");
        add_side(functions, profile, false);
        add_side(functions, base, true);
    }
    frames_init_for_view(&functions->frames,
                         &(struct view){.profile = base ? &functions->both : profile});
}

void page_functions_deinit(struct page_functions *functions)
{
    frames_deinit(&functions->frames);
    profile_deinit(&functions->both);
    vector_deinit(&functions->locations[0]);
    vector_deinit(&functions->locations[1]);
}

void page_functions_write(const struct page_functions *functions, FILE *json)
{
    const struct frames *frames = &functions->frames;
    for (uint32_t id = 0; id < frames_function_count(frames); id++) {
        const struct shown_function *function = frames_function(frames, id);
        const char *whole = frames_name(frames, id);
        const char *suffix = whole + function->plain_length; /* " (qualifier)" */
        AUTO_FREE char *name = must_format("%.*s", (int)function->plain_length, whole);
        AUTO_FREE char *qualifier =
            *suffix ? must_format("%.*s", (int)strlen(suffix) - 3, suffix + 2)
                    : must_strdup(function->needs_binary ? function->binary : "");
        fputs(id ? ",[" : "[", json);
        json_write_string(json, name);
        if (*qualifier) {
            fputc(',', json);
            json_write_string(json, qualifier);
        }
        fputc(']', json);
    }
}

void page_functions_write_locations(const struct page_functions *functions,
                                    const struct profile *side, FILE *json)
{
    const struct frames *frames = &functions->frames;
    for (uint32_t id = 0; id < interner_count(&side->locations); id++) {
        const struct profile_location *location = profile_location(side, id);
        uint32_t shared =
            functions->base ? functions->locations[side == functions->base].items[id] : id;
        const size_t *bounds = frames->location_starts.items + shared;
        const struct shown_frame *physical = frames->of_locations.items + bounds[1] - 1;
        fprintf(json, "%s[\"%s\",\"%s\",", id ? "," : "", frame_kind_name(physical->kind),
                frame_tier(physical->binary).text);
        json_write_string(json, physical->binary);
        for (size_t line = 0; line < bounds[1] - bounds[0]; line++) {
            const struct shown_frame *frame = frames->of_locations.items + bounds[0] + line;
            /* The page looks it up among the strings of this side. */
            uint32_t file = location->line_count
                                ? profile_function(side, location->lines[line].function)->file
                                : 0;
            fprintf(json, ",[%u,%u,%u,%u]", frame->function, file, frame->line, frame->start_line);
        }
        fputc(']', json);
    }
}
