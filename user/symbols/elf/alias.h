/* One steady choice among the names of a function, whatever order they come in. */
#pragma once

#include <stdbool.h>
#include <string.h>

struct alias {
    const char *name;
    bool is_local;
    bool is_weak;
    bool is_obsolete; /* kept only for old programs, or a marker that is no function */
};

/* Prefers what a programmer would have written: `malloc` to `__libc_malloc`. */
static inline bool alias_is_better(struct alias left, struct alias right)
{
    const long differences[] = {
        left.is_local - right.is_local,
        left.is_obsolete - right.is_obsolete,
        (long)strspn(left.name, "_") - (long)strspn(right.name, "_"),
        left.is_weak - right.is_weak,
        (long)strlen(left.name) - (long)strlen(right.name),
    };
    for (size_t i = 0; i < sizeof(differences) / sizeof(*differences); i++)
        if (differences[i])
            return differences[i] < 0;
    return strcmp(left.name, right.name) < 0;
}
