#include "process/identity/match.h"

#include "process/identity/command_line.h"

void process_match_init(struct process_match *match, const char *expression)
{
    *match = (struct process_match){0};
    if (!expression)
        return;
    pattern_init(&match->pattern, expression, NULL);
    AUTO_VECTOR byte_vector own = {0};
    command_line_read(getpid(), &own);
    struct cursor words = cursor_at((struct span){own.items, own.count}, 0);
    cursor_string(&words);
    match->own_arguments =
        command_line_text(span_from(words.bytes, own.count - cursor_remaining(&words)));
}

void process_match_deinit(struct process_match *match)
{
    pattern_deinit(&match->pattern);
    free(TAKE(match->own_arguments, NULL));
}

bool process_matches(const struct process_match *match, struct span arguments, const char *service,
                     const char *task_name)
{
    if (!match->own_arguments)
        return true;
    AUTO_FREE char *line = command_line_text(arguments);
    /* The expression is among our own arguments, and so among those of sudo and of our workers. */
    if (*match->own_arguments && strstr(line, match->own_arguments))
        return false;
    return (*line && pattern_matches(&match->pattern, line)) ||
           pattern_matches(&match->pattern, service) || pattern_matches(&match->pattern, task_name);
}
