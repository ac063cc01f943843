/*
 * A draft is a copy of what a recording has gained lately. It can be named and saved while the
 * recording goes on as it would have, with names that a process only writes down as it exits.
 */
#pragma once

#include "profile/recording.h"

/* The recording's values as earlier drafts have had them. All zeroes before the first. */
struct drafted_values {
    VECTOR(int64_t) values;
};

struct recording *recording_draft(const struct recording *recording,
                                  struct drafted_values *drafted);
