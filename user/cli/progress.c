#include "cli/progress.h"

#include <stdarg.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/memory.h"
#include "views/text/fit.h"

void progress_init(struct progress *progress, bool is_quiet)
{
    *progress = (struct progress){.is_enabled = !is_quiet && isatty(STDERR_FILENO)};
    progress_begin_task(progress);
}

void progress_show(struct progress *progress, const char *format, ...)
{
    if (!progress->is_enabled)
        return;
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    /* A line that wrapped could not be rewritten. */
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    AUTO_FREE char *fitted = fit_text(line, size.ws_col > 8 ? size.ws_col - 1 : 79);
    /* The cursor goes back to the start, so that a command's output overwrites the line. */
    fprintf(stderr, "\r\033[K%s\r", fitted);
    progress->is_shown = true;
}

void progress_clear(struct progress *progress)
{
    if (TAKE(progress->is_shown, false))
        fputs("\r\033[K", stderr);
}

void progress_begin_task(struct progress *progress)
{
    progress->next_update = clock_read(CLOCK_MONOTONIC) + SECOND;
}

void progress_of_task(void *context, const char *activity, uint64_t done, uint64_t total)
{
    struct progress *progress = context;
    if (!progress->is_enabled || clock_read(CLOCK_MONOTONIC) < progress->next_update)
        return;
    progress->next_update = clock_read(CLOCK_MONOTONIC) + SECOND / 10;
    if (total)
        progress_show(progress, "%s: %.0f%%", activity, 100.0 * (double)done / (double)total);
    else
        progress_show(progress, "%s", activity);
}
