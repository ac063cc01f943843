/* --push and its companions, which `serve`, `record` and `report` share. */
#pragma once

#include "cli/options.h"
#include "sinks/push/http/url.h"
#include "sinks/push/series.h"

struct push_format;

/* All zeroes is "no pushing". */
struct push_options {
    const char *url_text; /* NULL without --push */
    const struct push_format *format;
    series_label_vector labels; /* owns each key, and the value that follows it */
    const char *authorities_path;
    const char *token_path;
    const char *basic_path;
    const char *tenant;
    int64_t timeout;
    unsigned most_series;
    int64_t oldest; /* the age past which an interval is given up */

    struct url url;
};

void push_options_deinit(struct push_options *options);
struct option_group push_option_group(struct push_options *options);
/* Those that only `serve` has. It continues the other group. */
struct option_group push_backlog_option_group(struct push_options *options);

/* Call it after parsing. Fills in defaults. Returns 0, or the exit status after printing why. */
int push_options_check(struct push_options *options, const char *command);
