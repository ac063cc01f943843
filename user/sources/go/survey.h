/* What kinds of program the targets are at this moment. */
#pragma once

#include "capture/options.h"

struct surveyed_program {
    pid_t pid;
    unsigned release;
    bool samples_heap;
};

struct go_survey {
    VECTOR(struct surveyed_program) programs; /* those that are Go, and can be read */
    size_t other_count;
};

/* A command that has not been run yet is judged by its file. Free `programs` afterwards. */
struct go_survey go_survey(const struct capture_targets *targets);
