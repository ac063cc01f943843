#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>

#include "base/duration.h"
#include "base/vector.h"
#include "cli/commands.h"
#include "profile/pattern.h"

enum {
    FIRST_LONG_CODE = 256, /* above every letter */
    HELP_COLUMN = 28,
    HELP_WIDTH = 80,
};

struct bound_option {
    int code;
    const struct option_spec *spec;
    void *field;
};

struct parser {
    VECTOR(struct bound_option) options;
    VECTOR(struct option) long_options;
    VECTOR(char) letters;
};

static const struct option_spec help_spec = {"help", 'h', NULL, "show this help", NULL, 0};

int option_set_flag(void *field, const char *argument, struct error *error)
{
    (void)argument;
    (void)error;
    *(bool *)field = true;
    return 0;
}

int option_set_text(void *field, const char *argument, struct error *error)
{
    if (!*argument)
        return error_set(error, -EINVAL, "it must not be empty");
    *(const char **)field = argument;
    return 0;
}

int option_append_text(void *field, const char *argument, struct error *error)
{
    const char *text;
    int result = option_set_text(&text, argument, error);
    if (result == 0)
        vector_push((text_vector *)field, text);
    return result;
}

int option_set_duration(void *field, const char *argument, struct error *error)
{
    int64_t duration;
    int result = duration_parse(argument, &duration);
    if (result == -ERANGE)
        return error_set(error, result, "a duration must be under 100 years");
    if (result < 0 || duration == 0)
        return error_set(error, -EINVAL,
                         "expected a duration above zero, such as 500ms, 30s, 1m30s or 2h");
    *(int64_t *)field = duration;
    return 0;
}

int option_set_count(void *field, const char *argument, struct error *error)
{
    char *end;
    unsigned long long count = strtoull(argument, &end, 10);
    if (*argument < '0' || *argument > '9' || *end || count == 0 || count > INT_MAX)
        return error_set(error, -EINVAL, "expected a whole number from 1 to %d", INT_MAX);
    *(unsigned *)field = count;
    return 0;
}

int option_set_pattern(void *field, const char *argument, struct error *error)
{
    CLEANUP(pattern_deinit) struct pattern pattern;
    int result = pattern_init(&pattern, argument, error);
    return result < 0 ? result : option_set_text(field, argument, error);
}

int usage_error(const char *command, const char *format, ...)
{
    char message[1536];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    log_error("%s (see 'bpfprof %s --help')", message, command);
    return EXIT_USAGE;
}

static void print_option(const struct option_spec *spec)
{
    int column = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
    column += printf("--%s", spec->name);
    if (spec->argument)
        column += printf(" %s", spec->argument);
    bool needs_line = column + 2 > HELP_COLUMN;
    for (const char *word = spec->help; *word; word += strspn(word, " ")) {
        int length = strcspn(word, " ");
        if (needs_line || column + 1 + length > HELP_WIDTH) {
            putchar('\n');
            column = 0;
            needs_line = false;
        }
        column +=
            printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, word);
        word += length;
    }
    putchar('\n');
}

static bool is_replaced(const struct command_line *line, const struct option_group *group,
                        const struct option_spec *spec)
{
    for (const struct option_group *earlier = line->groups; earlier < group; earlier++)
        for (const struct option_spec *other = earlier->specs; other->name; other++)
            if (strcmp(other->name, spec->name) == 0)
                return true;
    return false;
}

static void print_help(const struct command_line *line)
{
    printf("Usage: bpfprof %s %s\n\n%s\n", line->command, line->synopsis, line->description);
    for (const struct option_group *group = line->groups; group->specs; group++) {
        if (group->title)
            printf("\n%s:\n", group->title);
        for (const struct option_spec *spec = group->specs; spec->name; spec++)
            if (spec->help && !is_replaced(line, group, spec))
                print_option(spec);
    }
    print_option(&help_spec);
    if (line->examples)
        printf("\n%s\n", line->examples);
}

static void parser_deinit(struct parser *parser)
{
    vector_deinit(&parser->options);
    vector_deinit(&parser->long_options);
    vector_deinit(&parser->letters);
}

static void parser_add(struct parser *parser, const struct option_spec *spec, void *field)
{
    int code = spec->letter ? spec->letter : FIRST_LONG_CODE + (int)parser->options.count;
    int has_argument = spec->argument ? required_argument : no_argument;
    vector_push(&parser->options, (struct bound_option){code, spec, field});
    vector_push(&parser->long_options, (struct option){spec->name, has_argument, NULL, code});
    if (spec->letter)
        vector_push(&parser->letters, spec->letter);
    if (spec->letter && spec->argument)
        vector_push(&parser->letters, ':');
}

static void parser_init(struct parser *parser, const struct command_line *line)
{
    if (line->operands == OPERANDS_LAST)
        vector_push(&parser->letters, '+');
    vector_push(&parser->letters, ':');
    parser_add(parser, &help_spec, NULL);
    for (const struct option_group *group = line->groups; group->specs; group++)
        for (const struct option_spec *spec = group->specs; spec->name; spec++)
            if (!is_replaced(line, group, spec))
                parser_add(parser, spec, (char *)group->settings + spec->offset);
    vector_push(&parser->long_options, (struct option){0});
    vector_push(&parser->letters, '\0');
}

static const struct bound_option *parser_find(const struct parser *parser, int code)
{
    vector_for_each(option, &parser->options)
        if (option->code == code)
            return option;
    return NULL;
}

/* Says why getopt refused the word just before optind. */
static int refuse(const struct parser *parser, const char *command, const char *word)
{
    const struct bound_option *option = parser_find(parser, optopt);
    if (option && option->spec->argument)
        return usage_error(command, "%s needs a value: %s", word, option->spec->argument);
    if (option)
        return usage_error(command, "--%s takes no value", option->spec->name);
    if (optopt)
        return usage_error(command, "unknown option -%c", optopt);
    return usage_error(command, "unknown or ambiguous option %s", word);
}

static int apply(const struct bound_option *option, bool is_long, const char *command)
{
    struct error error = {"not accepted"};
    const struct option_spec *spec = option->spec;
    if (spec->set(option->field, spec->argument ? optarg : NULL, &error) >= 0)
        return OPTIONS_PARSED;
    AUTO_FREE char *name =
        is_long ? must_format("--%s", spec->name) : must_format("-%c", spec->letter);
    if (!spec->argument)
        return usage_error(command, "%s: %s", name, error.message);
    return usage_error(command, "%s '%.200s': %s", name, optarg, error.message);
}

int options_parse(const struct command_line *line, int argc, char **argv, int *first_operand)
{
    CLEANUP(parser_deinit) struct parser parser = {0};
    parser_init(&parser, line);
    optind = 0; /* makes glibc start afresh */
    for (;;) {
        int long_index = -1;
        int code =
            getopt_long(argc, argv, parser.letters.items, parser.long_options.items, &long_index);
        if (code == -1)
            break;
        const struct bound_option *option = parser_find(&parser, code);
        if (!option)
            return refuse(&parser, line->command, argv[optind - 1]);
        if (option->spec == &help_spec) {
            print_help(line);
            return 0;
        }
        int status = apply(option, long_index >= 0, line->command);
        if (status != OPTIONS_PARSED)
            return status;
    }
    if (line->operands == OPERANDS_NONE && optind < argc)
        return usage_error(line->command, "unexpected argument '%s'", argv[optind]);
    if (first_operand)
        *first_operand = optind;
    return OPTIONS_PARSED;
}
