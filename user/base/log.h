/*
 * Messages for the user: one line each on stderr, made printable, so a target's text is safe in
 * them.
 *
 * A function that can fail returns a negative errno. Where the number alone would not name the
 * cause, it also fills in a `struct error`, which the command prints.
 */
#pragma once

#include <stdbool.h>

enum log_level {
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO, /* the default */
    LOG_LEVEL_DEBUG,
};

struct error {
    char message[1024];
};

void log_set_level(enum log_level level);
/* For a process that has no standard error: `write` gets each message instead. */
void log_divert(void (*write)(enum log_level level, const char *message));
bool log_shows(enum log_level level);
__attribute__((format(printf, 2, 3))) void log_message(enum log_level level, const char *format,
                                                       ...);

#define log_error(...) log_message(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_message(LOG_LEVEL_DEBUG, __VA_ARGS__)

__attribute__((format(printf, 2, 3))) void error_describe(struct error *error, const char *format,
                                                          ...);

/* Evaluates to `code`, as in `return error_set(error, -ENOENT, "...")`. `error` may be NULL. */
#define error_set(error, code, ...)         \
    ({                                      \
        int error_code = (code);            \
        error_describe(error, __VA_ARGS__); \
        error_code;                         \
    })
