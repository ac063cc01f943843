#include "profile/pattern.h"

#include <errno.h>
#include <string.h>

int pattern_init(struct pattern *pattern, const char *text, struct error *error)
{
    *pattern = (struct pattern){.text = text};
    int status = regcomp(&pattern->compiled, text, REG_EXTENDED | REG_NOSUB);
    pattern->is_compiled = status == 0;
    /* A Go method, as in main.(*T).Run, is no regular expression and no mistake either. */
    if (pattern->is_compiled || strstr(text, ".(*"))
        return 0;
    char reason[128];
    regerror(status, &pattern->compiled, reason, sizeof(reason));
    return error_set(error, -EINVAL, "not a regular expression: %s", reason);
}

void pattern_deinit(struct pattern *pattern)
{
    if (pattern->is_compiled)
        regfree(&pattern->compiled);
    pattern->is_compiled = false;
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
    if (!pattern->is_compiled)
        return strstr(name, pattern->text);
    return strcmp(name, pattern->text) == 0 || regexec(&pattern->compiled, name, 0, NULL, 0) == 0;
}

bool pattern_matches_function(const struct pattern *pattern, const char *name, const char *suffix)
{
    size_t length = strlen(name);
    return (strncmp(pattern->text, name, length) == 0 &&
            strcmp(pattern->text + length, suffix) == 0) ||
           pattern_matches(pattern, name);
}
