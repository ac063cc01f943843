/* One function of one binary, instruction by instruction, with the profile's weights. */
#pragma once

#include "views/disassembly/arrows.h"
#include "views/source/source.h"
#include "views/totals.h"

struct instruction_cost {
    struct weight own;
    struct weight total;
    uint32_t callee; /* the function that it was most seen to call, or NO_CALLEE */
    bool is_shown;   /* long stretches without samples are not */
};

#define NO_CALLEE UINT32_MAX

struct routine {
    uint32_t function;
    const struct profile_mapping *mapping; /* NULL if its locations have none */
    u32_vector locations;
    struct weight own; /* with that of the functions inlined into it */
    struct weight total;

    /* routine_read fills in the rest. */
    struct machine_code code; /* its addresses are those of `locations` */
    struct instruction_cost *costs;
    struct arrow_row *arrows;
    struct weight unplaced; /* the own weight that is in none of the instructions */
};

typedef VECTOR(struct routine) routine_vector;

/*
 * The routines that hold code of the functions that match, inlined or not, by own weight. A NULL
 * pattern matches all.
 */
void routines_find(const struct totals *totals, const char *pattern, routine_vector *routines);
void routines_deinit(routine_vector *routines);

/* The message says why the code cannot be shown. */
int routine_read(struct routine *routine, const struct totals *totals, struct sources *sources,
                 struct error *error);

/* With the name of what it calls or jumps to. The caller frees it. */
char *routine_spell(const struct routine *routine, const struct frames *frames, size_t index);

/*
 * "main.c:12", or "main.c:12 > mix util.h:7" in inlined code; NULL if it is unknown, or is that of
 * the instruction shown before. The caller frees it.
 */
char *routine_new_place(const struct routine *routine, size_t index);

/* The text of its innermost line, or NULL. */
const char *routine_source(const struct routine *routine, struct sources *sources, size_t index);
