/*
 * How a language's own library shows in a profile, so that a view can look past it to the program.
 * It goes by names alone, and so serves a stored profile as it does a live one.
 */
#pragma once

#include <stdbool.h>

/* What a function says of a wait. A thread that is stuck on a mutex must not pass for idle. */
enum wait_sign {
    MAY_AWAIT_WORK, /* on a futex; any other wait may */
    TAKES_LOCK,     /* one that is built on such a wait */
    AWAITS_WORK,    /* in a way that takes or holds such a lock */
    SERVES_RUNTIME, /* the thread is the runtime's own, and is woken for small chores */
    WAIT_SIGN_COUNT,
};

/* Any may be NULL. Lists are PREFIXES, and cover its locks, queues and sockets. */
struct library_names {
    const char *const *compiled_functions; /* of a language whose frames are native */
    const char *const *functions;
    const char *const *files;           /* from the start of a path, or from any slash in it */
    const char *signs[WAIT_SIGN_COUNT]; /* regular expressions over functions' names */
};

bool library_has_compiled_function(const char *name);

/* For a frame of a runtime's own kind. */
bool library_has_script_function(const char *name, const char *path);

/* A regular expression for the functions of every language that give this sign, to free. */
char *library_sign_pattern(enum wait_sign sign);
