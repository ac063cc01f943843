/* Reading labels as text, whatever their type. */
#pragma once

#include "profile/profile.h"

struct label_buffer {
    char digits[24];
};

/* The value of `key` in a label set, or NULL. A number is spelled into `buffer`. */
const char *label_value(const struct profile *profile, uint32_t labels, const char *key,
                        struct label_buffer *buffer);

/* The same, but a process without a service stands for one under its own name. */
const char *label_to_group_by(const struct profile *profile, uint32_t labels, const char *key,
                              struct label_buffer *buffer);

/* The string under `key`, by its ID or as it is. Empty if there is none. */
uint32_t label_string(const struct profile *profile, uint32_t labels, const char *key);
const char *label_text(const struct profile *profile, uint32_t labels, const char *key);

/* The number under `key`, or 0. */
int64_t label_number(const struct profile *profile, uint32_t labels, const char *key);

bool labels_have_key(const struct profile *profile, const char *key);

/* Whether the samples come from more than one process. */
bool labels_span_processes(const struct profile *profile);
