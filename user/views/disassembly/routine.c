#include "views/disassembly/routine.h"

#include <errno.h>
#include <sys/param.h>

#include "base/table.h"

enum {
    LONGEST_SHOWN_WHOLE = 150,
    CONTEXT = 12,
};

static const struct shown_frame *outermost(const struct frames *frames, uint32_t location)
{
    return &frames->of_locations.items[frames->location_starts.items[location + 1] - 1];
}

static const struct shown_frame *innermost(const struct frames *frames, uint32_t location)
{
    return &frames->of_locations.items[frames->location_starts.items[location]];
}

static int compare_routines(const void *first, const void *second)
{
    const struct routine *left = first;
    const struct routine *right = second;
    return COMPARE(weight_size(right->own), weight_size(left->own))
               ?: COMPARE(weight_size(right->total), weight_size(left->total))
               ?: COMPARE(left->locations.items[0], right->locations.items[0]);
}

/* Every process that maps a binary has a mapping of its own for it. */
static void group_locations(const struct frames *frames, routine_vector *routines,
                            uint32_t *routine_ids)
{
    const struct profile *profile = frames->profile;
    CLEANUP(interner_deinit) struct interner keys = {0};
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        uint32_t mapping_id = profile_location(profile, id)->mapping;
        const struct profile_mapping *mapping =
            mapping_id == PROFILE_NO_MAPPING ? NULL : profile_mapping(profile, mapping_id);
        uint32_t key[] = {outermost(frames, id)->function, mapping ? mapping->file : 0,
                          mapping ? mapping->build_id : 0};
        routine_ids[id] = interner_add(&keys, key, sizeof(key));
        vector_resize(routines, interner_count(&keys));
        struct routine *routine = &routines->items[routine_ids[id]];
        routine->function = key[0];
        routine->mapping = mapping;
        vector_push(&routine->locations, id);
    }
}

static void weigh_routines(const struct totals *totals, routine_vector *routines,
                           const uint32_t *routine_ids)
{
    const struct profile *profile = totals->view.profile;
    AUTO_FREE uint32_t *counted = must_calloc(routines->count, sizeof(*counted));
    for (uint32_t id = 0; routines->count && id < interner_count(&profile->stacks); id++) {
        struct profile_stack stack = profile_stack(profile, id);
        for (size_t i = 0; i < stack.count; i++) {
            uint32_t routine = routine_ids[stack.locations[i]];
            if (i == 0)
                weight_add(&routines->items[routine].own, totals->stack_weights[id]);
            if (TAKE(counted[routine], id + 1) != id + 1)
                weight_add(&routines->items[routine].total, totals->stack_weights[id]);
        }
    }
}

static bool holds_any(const struct routine *routine, const struct frames *frames,
                      const bool *is_wanted)
{
    vector_for_each(id, &routine->locations)
        for (const struct shown_frame *frame = innermost(frames, *id);
             frame <= outermost(frames, *id); frame++)
            if (is_wanted[frame->function])
                return true;
    return false;
}

void routines_find(const struct totals *totals, const char *pattern, routine_vector *routines)
{
    const struct frames *frames = &totals->frames;
    AUTO_FREE uint32_t *routine_ids =
        must_calloc(interner_count(&frames->profile->locations), sizeof(*routine_ids));
    group_locations(frames, routines, routine_ids);
    weigh_routines(totals, routines, routine_ids);

    AUTO_VECTOR total_vector matches = {0};
    AUTO_FREE bool *is_wanted = must_calloc(frames_function_count(frames), sizeof(*is_wanted));
    if (pattern)
        totals_matching(totals, pattern, &matches);
    vector_for_each(match, &matches)
        is_wanted[match->function] = true;
    size_t kept = 0;
    vector_for_each(routine, routines) {
        if (!weight_is_zero(routine->total) && (!pattern || holds_any(routine, frames, is_wanted)))
            routines->items[kept++] = *routine;
        else
            vector_deinit(&routine->locations);
    }
    routines->count = kept;
    vector_sort(routines, compare_routines);
}

void routines_deinit(routine_vector *routines)
{
    vector_for_each(routine, routines) {
        vector_deinit(&routine->locations);
        machine_code_deinit(&routine->code);
        free(routine->costs);
        free(routine->arrows);
    }
    vector_deinit(routines);
}

struct tally {
    uint32_t *numbers;    /* for each location, its instruction plus one, or 0 */
    uint32_t *counted;    /* for each instruction, the last stack that it counted plus one */
    uint64_t *most_calls; /* for each instruction, the weight of its `callee` */
    struct table calls;   /* from an instruction and a function to a weight */
};

static void tally_deinit(struct tally *tally)
{
    free(tally->numbers);
    free(tally->counted);
    free(tally->most_calls);
    table_deinit(&tally->calls);
}

static void weigh_stack(struct routine *routine, const struct totals *totals, struct tally *tally,
                        uint32_t id)
{
    struct profile_stack stack = profile_stack(totals->view.profile, id);
    struct weight weight = totals->stack_weights[id];
    for (size_t i = 0; i < stack.count; i++) {
        if (!tally->numbers[stack.locations[i]])
            continue;
        uint32_t index = tally->numbers[stack.locations[i]] - 1;
        struct instruction_cost *cost = &routine->costs[index];
        if (TAKE(tally->counted[index], id + 1) != id + 1)
            weight_add(&cost->total, weight);
        if (i == 0) {
            weight_add(&cost->own, weight);
            weight_add(&routine->unplaced, (struct weight){-weight.value, -weight.base});
            continue;
        }
        const struct shown_frame *callee = outermost(&totals->frames, stack.locations[i - 1]);
        struct table_entry *call =
            table_insert(&tally->calls, (uint64_t)index << 32 | callee->function);
        call->value += callee->kind == FRAME_KERNEL ? 0 : weight_size(weight);
        if (call->value > tally->most_calls[index]) {
            tally->most_calls[index] = call->value;
            cost->callee = callee->function;
        }
    }
}

static void weigh_instructions(struct routine *routine, const struct totals *totals)
{
    const struct profile *profile = totals->view.profile;
    const struct machine_code *code = &routine->code;
    size_t count = code->instructions.count;
    CLEANUP(tally_deinit)
    struct tally tally = {
        .numbers = must_calloc(interner_count(&profile->locations), sizeof(uint32_t)),
        .counted = must_calloc(count, sizeof(uint32_t)),
        .most_calls = must_calloc(count, sizeof(uint64_t)),
    };
    for (size_t i = 0; i < routine->locations.count; i++) {
        const struct instruction *found = machine_code_find(code, code->addresses.items[i]);
        tally.numbers[routine->locations.items[i]] =
            found ? found - code->instructions.items + 1 : 0;
    }
    routine->unplaced = routine->own;
    routine->costs = must_calloc(count, sizeof(*routine->costs));
    for (size_t i = 0; i < count; i++)
        routine->costs[i] = (struct instruction_cost){.callee = NO_CALLEE,
                                                      .is_shown = count <= LONGEST_SHOWN_WHOLE};
    for (uint32_t id = 0; id < interner_count(&profile->stacks); id++)
        weigh_stack(routine, totals, &tally, id);
    for (size_t i = 0; i < count; i++)
        for (size_t near = i - MIN(i, CONTEXT); near < MIN(count, i + CONTEXT + 1); near++)
            routine->costs[near].is_shown |= !weight_is_zero(routine->costs[i].total);
}

int routine_read(struct routine *routine, const struct totals *totals, struct sources *sources,
                 struct error *error)
{
    int result =
        sources_read_code(sources, &routine->locations, CODE_FUNCTIONS, &routine->code, error);
    if (result < 0)
        return result;
    if (!routine->code.instructions.count)
        return error_set(error, -ENODATA,
                         "nothing in its binary says where it starts and ends, it is over 512 KiB, "
                         "or it is not x86-64 or arm64 code");
    weigh_instructions(routine, totals);
    routine->arrows = arrows_draw(&routine->code);
    return 0;
}

char *routine_spell(const struct routine *routine, const struct frames *frames, size_t index)
{
    const struct instruction *instruction = &routine->code.instructions.items[index];
    uint32_t callee = routine->costs[index].callee;
    if (*instruction->target_name)
        return must_format("%s <%s>", instruction->text, instruction->target_name);
    if (instruction->flow == FLOW_CALL && callee != NO_CALLEE)
        return must_format("%s ; mostly %s", instruction->text, frames_name(frames, callee));
    return must_strdup(instruction->text);
}

static char *spell_place(const struct machine_code *code, const struct instruction *instruction)
{
    const struct code_frame *frames = instruction_frames(code, instruction);
    char *place = must_strdup("");
    for (size_t i = instruction->frame_count; i-- > 0;) {
        AUTO_FREE char *outer = place;
        bool is_inlined = i + 1 < instruction->frame_count;
        place = must_format("%s%s%s%s%s:%u", outer, is_inlined ? " > " : "",
                            is_inlined ? frames[i].name : "", is_inlined ? " " : "",
                            basename(frames[i].file), frames[i].line);
    }
    return place;
}

char *routine_new_place(const struct routine *routine, size_t index)
{
    const struct instruction *instruction = &routine->code.instructions.items[index];
    if (!instruction_frames(&routine->code, instruction)->line)
        return NULL;
    AUTO_FREE char *place = spell_place(&routine->code, instruction);
    AUTO_FREE char *before = index && routine->costs[index - 1].is_shown
                                 ? spell_place(&routine->code, instruction - 1)
                                 : NULL;
    return before && strcmp(place, before) == 0 ? NULL : TAKE(place, NULL);
}

const char *routine_source(const struct routine *routine, struct sources *sources, size_t index)
{
    const struct code_frame *frame =
        instruction_frames(&routine->code, &routine->code.instructions.items[index]);
    const char *text = sources_line_at(sources, frame->file, frame->line);
    return text ? text + strspn(text, " \t") : NULL;
}
