/*
 * Different functions that share a name: overloads, static functions of two files, the `main` of
 * two programs. Functions are kept apart only where they exist side by side, so one that moved
 * between two builds, or between the sides of a comparison, is still one function.
 */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

struct homonym {
    uint32_t number; /* from 1 among the functions of its name; 0 if it is the only one */
    /*
     * What to put after the name, such as " (lexer.c)". It is "" for the only one, and also where
     * the program tells them apart: two executables are never in one stack.
     */
    const char *suffix;
};

struct homonyms {
    struct table indexes;
    VECTOR(struct homonym) items;
    struct interner texts;
};

void homonyms_init(struct homonyms *homonyms, const struct profile *profile);
void homonyms_deinit(struct homonyms *homonyms);

/* `line` indexes the location's lines. The suffix lives until homonyms_deinit. */
struct homonym homonyms_find(const struct homonyms *homonyms,
                             const struct profile_location *location, uint32_t line);
