/* The options that choose which samples of a stored profile are shown, and applying them. */
#pragma once

#include "cli/options.h"
#include "profile/filter.h"
#include "profile/moment.h"

#define HIDE_IDLE_HELP "leave out the threads that only waited for work"

struct selection {
    const char *sample_type; /* as the user named it, or NULL */
    struct profile_filter filter;
    struct moment from;
    struct moment to;
    int64_t now;
};

void selection_init(struct selection *selection);
void selection_deinit(struct selection *selection);

/* It has no title, so it continues the group before it. */
struct option_group selection_option_group(struct selection *selection);

/* Call it after parsing. Returns 0, or the exit status after printing the cause. */
int selection_check(const struct selection *selection, const char *command);

/* Whether --from or --to was given. */
bool selection_has_range(const struct selection *selection);

/* Makes the chosen sample type the profile's default. */
int selection_choose_sample_type(const struct selection *selection, struct profile *profile,
                                 struct error *error);

/* Filters in place. A comment in the profile says how much is left, and a warning why none is. */
int selection_filter(const struct selection *selection, struct profile *profile,
                     struct error *error);
