/*
 * Command lines. An option is declared once, in a table that serves both parsing and --help, and
 * names the field that it sets. A group is such a table plus the struct that it fills, so commands
 * can share groups:
 *
 *     static const struct option_spec specs[] = {
 *         {"quiet", 'q', NULL, "print no summary", option_set_flag, offsetof(struct mine, quiet)},
 *         {0},
 *     };
 *     const struct option_group groups[] = {{"Options", specs, &mine}, shared_group(&other), {0}};
 *
 * An option replaces one of the same name in a later group.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/log.h"

/*
 * Stores an option's argument (NULL for a flag), which lives as long as argv does. A refusal's
 * message says what was expected; the option and its argument are put in front of it.
 */
typedef int option_setter(void *field, const char *argument, struct error *error);

option_setter option_set_flag;     /* bool */
option_setter option_set_text;     /* const char * */
option_setter option_set_pattern;  /* const char *, an extended regular expression */
option_setter option_append_text;  /* text_vector */
option_setter option_set_duration; /* int64_t nanoseconds, above zero */
option_setter option_set_count;    /* unsigned, above zero */

struct option_spec {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* its name in --help, or NULL for a flag */
    const char *help;     /* wrapped when printed; NULL hides the option */
    option_setter *set;
    size_t offset; /* of the field in the group's settings; 0 serves to get the whole struct */
};

struct option_group {
    const char *title;               /* NULL continues the group before */
    const struct option_spec *specs; /* ends with {0} */
    void *settings;
};

struct command_line {
    const char *command;               /* "report" */
    const char *synopsis;              /* "[OPTION...] FILE..." */
    const char *description;           /* printed as it is, before the options */
    const char *examples;              /* printed as it is, after them; may be NULL */
    const struct option_group *groups; /* ends with {0}; -h and --help are implied */
    enum {
        OPERANDS_NONE,
        OPERANDS_ANYWHERE,
        OPERANDS_LAST, /* the first one ends the options, as a command to launch must */
    } operands;
};

enum {
    OPTIONS_PARSED = -1
};

/*
 * Returns OPTIONS_PARSED, with the operands from argv[*first_operand] on (the pointer may be NULL).
 * Otherwise it has printed the help or an error, and returns the exit status.
 */
int options_parse(const struct command_line *line, int argc, char **argv, int *first_operand);

/* Prints one line that ends by pointing to the command's --help. Returns EXIT_USAGE. */
__attribute__((format(printf, 2, 3))) int usage_error(const char *command, const char *format, ...);
