#include "sinks/push/push_options.h"

#include <ctype.h>
#include <errno.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"
#include "sinks/push/formats/format.h"

#define DEFAULT_TIMEOUT (20 * SECOND)
/* Pyroscope refuses what is older. */
#define DEFAULT_OLDEST (3600 * SECOND)
#define FIELD(name) offsetof(struct push_options, name)

enum {
    DEFAULT_MOST_SERIES = 100,
    LONGEST_LABEL = 1024,
};

static int set_format(void *field, const char *argument, struct error *error)
{
    static const struct push_format *const formats[] = {&pyroscope_format, &parca_format,
                                                        &otlp_format};
    for (size_t i = 0; i < ARRAY_COUNT(formats); i++) {
        if (strcasecmp(argument, formats[i]->name) == 0) {
            *(const struct push_format **)field = formats[i];
            return 0;
        }
    }
    return error_set(error, -EINVAL, "expected pyroscope, parca or otlp");
}

static bool has_label(const series_label_vector *labels, const char *key)
{
    vector_for_each(label, labels)
        if (strcmp(label->key, key) == 0)
            return true;
    return false;
}

static void append_label(series_label_vector *labels, const char *key, const char *value)
{
    char *both = text_make_printable(must_format("%s=%s", key, value));
    both[strlen(key)] = '\0';
    vector_push(labels, {both, both + strlen(key) + 1});
}

static int add_label(void *field, const char *argument, struct error *error)
{
    series_label_vector *labels = field;
    size_t length = 0;
    while (isalnum((unsigned char)argument[length]) || argument[length] == '_' ||
           argument[length] == '.')
        length++;
    if (!length || argument[length] != '=' || isdigit((unsigned char)*argument) ||
        starts_with(argument, "__"))
        return error_set(error, -EINVAL,
                         "expected KEY=VALUE, with a key of letters, digits and '_' that starts "
                         "with neither a digit nor '__'");
    if (labels->count == MOST_FIXED_LABELS || strlen(argument) > LONGEST_LABEL)
        return error_set(error, -E2BIG, "there can be %d labels, of %d bytes each",
                         MOST_FIXED_LABELS, LONGEST_LABEL);
    AUTO_FREE char *typed = must_format("%.*s", (int)length, argument);
    const char *key = strcmp(typed, "service") == 0 || strcmp(typed, "service.name") == 0
                          ? SERIES_SERVICE
                          : typed;
    const char *value = argument + length + 1;
    if (has_label(labels, key))
        return error_set(error, -EINVAL, "that key is given twice");
    if (!*value && strcmp(key, SERIES_SERVICE) == 0)
        return error_set(error, -EINVAL, "every series needs a service");
    append_label(labels, key, value);
    return 0;
}

static int set_tenant(void *field, const char *argument, struct error *error)
{
    bool is_word = *argument;
    for (const char *at = argument; *at; at++)
        is_word = is_word && isgraph((unsigned char)*at);
    return is_word ? option_set_text(field, argument, error)
                   : error_set(error, -EINVAL, "expected one word of ASCII");
}

struct option_group push_option_group(struct push_options *options)
{
    static const struct option_spec specs[] = {
        {"push", 0, "URL", "send profiles to a store, such as http://pyroscope:4040",
         option_set_text, FIELD(url_text)},
        {"push-format", 0, "PROTOCOL", "pyroscope (the default), parca or otlp", set_format,
         FIELD(format)},
        {"push-label", 0, "KEY=VALUE",
         "label every series, or with no VALUE leave a label out; can be repeated", add_label,
         FIELD(labels)},
        {"push-ca-file", 0, "FILE", "for https, trust these authorities and not the system's",
         option_set_text, FIELD(authorities_path)},
        {"push-token-file", 0, "FILE", "send this file's text as a bearer token", option_set_text,
         FIELD(token_path)},
        {"push-basic-file", 0, "FILE", "send this file's USER:PASSWORD as Basic credentials",
         option_set_text, FIELD(basic_path)},
        {"push-tenant", 0, "NAME", "send this as X-Scope-OrgID", set_tenant, FIELD(tenant)},
        {"push-timeout", 0, "DURATION", "how long to wait for an answer (20s)", option_set_duration,
         FIELD(timeout)},
        {"push-max-series", 0, "COUNT",
         "series in any ten minutes; further ones share one more (100)", option_set_count,
         FIELD(most_series)},
        {0},
    };
    return (struct option_group){"Push", specs, options};
}

struct option_group push_backlog_option_group(struct push_options *options)
{
    static const struct option_spec specs[] = {
        {"push-max-age", 0, "DURATION", "after an outage or a restart, catch up this far back (1h)",
         option_set_duration, FIELD(oldest)},
        {0},
    };
    return (struct option_group){NULL, specs, options};
}

static bool is_loopback(const char *host)
{
    return strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (starts_with(host, "127.") && !host[strspn(host, "0123456789.")]);
}

int push_options_check(struct push_options *options, const char *command)
{
    bool has_credentials = options->token_path || options->basic_path;
    if (!options->url_text) {
        bool has_any = has_credentials || options->format || options->labels.count ||
                       options->authorities_path || options->tenant || options->timeout ||
                       options->most_series || options->oldest;
        return has_any ? usage_error(command, "the --push-... options need --push URL") : 0;
    }
    options->format = options->format ?: &pyroscope_format;
    options->timeout = options->timeout ?: DEFAULT_TIMEOUT;
    options->most_series = options->most_series ?: DEFAULT_MOST_SERIES;
    options->oldest = options->oldest ?: DEFAULT_OLDEST;
    struct error error;
    if (url_init(&options->url, options->url_text, options->format->route, &error) < 0)
        return usage_error(command, "--push: %s", error.message);
    if (options->token_path && options->basic_path)
        return usage_error(command, "give only one of --push-token-file and --push-basic-file");
    if (options->authorities_path && !options->url.is_secure)
        return usage_error(command, "--push-ca-file needs an https URL");
    vector_for_each(label, &options->labels)
        if (options->format != &otlp_format && strchr(label->key, '.'))
            return usage_error(command, "--push-label %s: only otlp takes a '.' in a key",
                               label->key);
    if (has_credentials && !options->url.is_secure && !is_loopback(options->url.host))
        log_warning("credentials will cross the network unencrypted; use https");
    struct utsname machine;
    if (!has_label(&options->labels, SERIES_HOST) && uname(&machine) == 0)
        append_label(&options->labels, SERIES_HOST, machine.nodename);
    return 0;
}

void push_options_deinit(struct push_options *options)
{
    vector_for_each(label, &options->labels)
        free((char *)label->key);
    vector_deinit(&options->labels);
    url_deinit(&options->url);
}
