#include "views/html/instructions.h"

#include <inttypes.h>
#include <sys/param.h>

#include "views/disassembly/routine.h"
#include "views/json.h"

enum {
    MOST_ROUTINES = 12,
    LIGHTEST_ROUTINE = 100, /* one in so many of the whole */
    LONGEST_SOURCE = 200,
};

static void write_row(const struct routine *routine, const struct frames *frames,
                      struct sources *sources, size_t index, FILE *json)
{
    AUTO_FREE char *text = routine_spell(routine, frames, index);
    AUTO_FREE char *place = routine_new_place(routine, index);
    const char *line = place ? routine_source(routine, sources, index) : NULL;
    AUTO_FREE char *source = must_format("%.*s", LONGEST_SOURCE, line ?: "");
    fprintf(json, "[%zu,\"%" PRIx64 "\"", index, routine->code.instructions.items[index].address);
    const char *texts[] = {routine->arrows[index].text, text, place ?: "", source};
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++) {
        fputc(',', json);
        json_write_string(json, texts[i]);
    }
    fputc(']', json);
}

static void write_routine(const struct routine *routine, const struct frames *frames,
                          struct sources *sources, FILE *json)
{
    const struct machine_code *code = &routine->code;
    const char *separator = "";
    fputs("{\"rows\":[", json);
    for (size_t i = 0; i < code->instructions.count; i++) {
        if (!routine->costs[i].is_shown)
            continue;
        fputs(TAKE(separator, ","), json);
        write_row(routine, frames, sources, i, json);
    }
    separator = "";
    fputs("],\"locations\":[", json);
    for (size_t i = 0; i < routine->locations.count; i++) {
        const struct instruction *found = machine_code_find(code, code->addresses.items[i]);
        if (found)
            fprintf(json, "%s[%u,%td]", TAKE(separator, ","), routine->locations.items[i],
                    found - code->instructions.items);
    }
    fputs("]}", json);
}

void html_write_routines(const struct profile *profile, struct sources *sources, FILE *json)
{
    CLEANUP(totals_deinit) struct totals totals;
    totals_init(&totals, view_of(profile));
    CLEANUP(routines_deinit) routine_vector routines = {0};
    routines_find(&totals, NULL, &routines);
    size_t written = 0;
    vector_for_each(routine, &routines) {
        if (written == MOST_ROUTINES || routine->own.value <= totals.whole / LIGHTEST_ROUTINE)
            break;
        if (routine_read(routine, &totals, sources, NULL) < 0)
            continue;
        fputs(written++ ? "," : "", json);
        write_routine(routine, &totals.frames, sources, json);
    }
}
