#include "session/command_program.h"

#include "base/file.h"

enum {
    MOST_STEPS = 8,
    LONGEST_SCRIPT_LINE = 256, /* that Linux reads */
};

static char *find_on_path(const char *name)
{
    if (strchr(name, '/'))
        return access(name, X_OK) == 0 ? realpath(name, NULL) : NULL;
    AUTO_FREE char *folders = must_strdup(getenv("PATH") ?: "");
    for (char *rest = folders; rest;) {
        AUTO_FREE char *path = must_format("%s/%s", strsep(&rest, ":"), name);
        if (access(path, X_OK) == 0)
            return realpath(path, NULL);
    }
    return NULL;
}

/* The words of a script's first line, with a NULL after them. False if it is no script. */
static bool read_script_line(const char *path, char line[LONGEST_SCRIPT_LINE + 1],
                             text_vector *words)
{
    AUTO_CLOSE int file = file_open_regular(path);
    ssize_t size = file < 0 ? 0 : read(file, line, LONGEST_SCRIPT_LINE);
    if (size < 2 || memcmp(line, "#!", 2) != 0)
        return false;
    line[size] = '\0';
    *strchrnul(line, '\n') = '\0';
    for (char *rest = line + 2, *word; (word = strsep(&rest, " \t"));)
        if (*word)
            vector_push(words, word);
    vector_push(words, NULL);
    return words->items[0];
}

/* These run the command that follows their own options. */
static bool is_wrapper(const char *name)
{
    static const char *const wrappers[] = {"chrt",    "env",     "ionice", "nice",
                                           "nohup",   "numactl", "setsid", "stdbuf",
                                           "taskset", "time",    "timeout"};
    for (size_t i = 0; i < ARRAY_COUNT(wrappers); i++)
        if (strcmp(basename(name), wrappers[i]) == 0)
            return true;
    return false;
}

static char *follow(const char *const *words, int steps_left)
{
    if (!steps_left)
        return NULL;
    /* A value, as in `timeout 10`, is passed over because it leads to no program. */
    for (size_t i = 1; is_wrapper(words[0]) && words[i]; i++) {
        bool is_setting = words[i][0] == '-' || strchr(words[i], '=');
        char *program = is_setting ? NULL : follow(words + i, steps_left - 1);
        if (program)
            return program;
    }
    AUTO_FREE char *path = find_on_path(words[0]);
    AUTO_VECTOR text_vector interpreter = {0};
    char line[LONGEST_SCRIPT_LINE + 1];
    return path && read_script_line(path, line, &interpreter)
               ? follow(interpreter.items, steps_left - 1)
               : TAKE(path, NULL);
}

char *command_program_find(char *const *command)
{
    return follow((const char *const *)command, MOST_STEPS);
}
