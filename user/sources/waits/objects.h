/* The value of the `wait_object` label. All zeroes is a new state. */
#pragma once

#include "sources/waits/bounded_values.h"
#include "sources/waits/futex_variables.h"

struct wait_objects {
    struct bounded_values futexes;
    struct bounded_values files;
    struct bounded_values names; /* apart, or one search of a tree would crowd out open files */
    struct bounded_values sockets;
    struct futex_variables variables;
    char text[2 * OBJECT_NAME_SIZE + 16];
};

void wait_objects_deinit(struct wait_objects *objects);

/* Its kind is OBJECT_NONE if the sample has none. */
void wait_object_of(const struct raw_sample *sample, struct wait_object *object);

/* Valid until the next call. A futex's variable is sought in the binaries of `user_stack`. */
struct source_label wait_object_label(struct wait_objects *objects,
                                      const struct wait_object *object,
                                      const struct sample_record *sample,
                                      const struct recording_writer *writer, uint32_t user_stack);
