#include "sources/waits/futex_variables.h"

#include "base/hash.h"

struct variable_key {
    struct recorded_variable variable;
    uint64_t guessed_for; /* the place, if the stack was incomplete; or 0 */
};

void futex_variables_deinit(struct futex_variables *variables)
{
    interner_deinit(&variables->listed);
    table_deinit(&variables->by_place);
}

/* A binary's data comes after its code, so only the nearest one below can have the address. */
static uint64_t nearest_mapping(const struct recording *recording, struct profile_stack stack,
                                uint64_t address)
{
    const struct recorded_mapping *nearest = NULL;
    for (size_t i = 0; i < stack.count; i++) {
        const struct recorded_mapping *mapping =
            recording_mapping_of(recording, stack.locations[i]);
        if (mapping && mapping->file && address - mapping->start <= UINT32_MAX &&
            (!nearest || mapping->start > nearest->start))
            nearest = mapping;
    }
    return nearest ? (uint64_t)(nearest - recording->mappings.items) : VARIABLE_HAS_NO_MAPPING;
}

static uint32_t number_of(struct futex_variables *variables, struct recording *recording,
                          struct variable_key key)
{
    uint32_t id;
    if (interner_find(&variables->listed, &key, sizeof(key), &id))
        return id + 1;
    /* Guesses, which futexes on the heap get too, must leave room for the others. */
    if (recording->variables.count >= (key.guessed_for ? MOST_VARIABLES / 2 : MOST_VARIABLES))
        return 0;
    vector_push(&recording->variables, key.variable);
    return interner_add(&variables->listed, &key, sizeof(key)) + 1;
}

static bool was_guessed(const struct futex_variables *variables, uint64_t number)
{
    return number && ((const struct variable_key *)interner_data(&variables->listed, number - 1))
                         ->guessed_for;
}

int64_t futex_variables_find(struct futex_variables *variables,
                             const struct recording_writer *writer, uint32_t pid,
                             uint32_t user_stack, uint64_t address)
{
    struct recording *recording = writer->recording;
    struct profile_stack stack = recording_stack(recording, user_stack);
    if (!stack.count)
        return 0;
    if (TAKE(variables->recording, writer->serial) != writer->serial)
        futex_variables_deinit(variables);
    const uint64_t parts[] = {pid, address, stack.locations[0]};
    uint64_t place = hash_bytes(parts, sizeof(parts));
    const struct table_entry *known = table_find(&variables->by_place, place);
    bool is_whole =
        recording_frame(recording, stack.locations[stack.count - 1])->kind != RECORDED_NOTE;
    if (known && !is_whole)
        return (int64_t)known->value;
    struct recorded_variable found = {nearest_mapping(recording, stack, address), address};
    if (known && was_guessed(variables, known->value))
        recording->variables.items[known->value - 1] = found;
    uint32_t number =
        is_whole && found.mapping == VARIABLE_HAS_NO_MAPPING
            ? 0
            : number_of(variables, recording, (struct variable_key){found, is_whole ? 0 : place});
    if (known || (number && variables->by_place.count < MOST_VARIABLES))
        table_insert(&variables->by_place, place)->value = number;
    return number;
}
