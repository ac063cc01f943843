#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

static enum log_level shown_level = LOG_LEVEL_INFO;
static void (*diversion)(enum log_level level, const char *message);

void log_set_level(enum log_level level)
{
    shown_level = level;
}

void log_divert(void (*write)(enum log_level level, const char *message))
{
    diversion = write;
}

bool log_shows(enum log_level level)
{
    return level <= shown_level;
}

void log_message(enum log_level level, const char *format, ...)
{
    if (!log_shows(level))
        return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    if (diversion)
        return diversion(level, message);
    /* On a terminal, a progress line may be in the way. */
    fprintf(stderr, "%sbpfprof: %s%s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "",
            level == LOG_LEVEL_WARNING ? "warning: " : "", text_make_printable(message));
}

void error_describe(struct error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
}
