/* The names of one process's generated frames and of its threads, each asked for once. */
#pragma once

#include "capture/stacks/recording_writer.h"
#include "runtimes/generated/generator.h"

/* All zeroes is an empty one. It outlives a recording, since the code may not. */
struct generated_names {
    struct interner strings;
    /* Arrays of recorded_call. The first has the mapping's name, and for lines a naming's two
     * flags. */
    struct interner calls;
    struct table frames; /* by a hash of the frame */
    struct table threads;
    struct allowance growth; /* in bytes, since the recording keeps every name */
    uint64_t recording;      /* its serial... */
    u32_vector recorded_as;  /* ...and by `calls`, the ID there plus 1 */
};

/* What the naming of one frame leaves for the next of its stack. */
struct generated_handover {
    bool wants_next;
    struct generated_frame callee; /* has no place unless it informs the next */
};

void generated_names_deinit(struct generated_names *names);

/* As a generator's `name`, but adds the frame to the stack being written, if it has a name. */
enum stack_end generated_names_add_frame(struct generated_names *names,
                                         const struct generator *generator, void *instance,
                                         const struct generated_frame *frame,
                                         struct generated_handover *handover,
                                         struct recording_writer *writer);

/* NULL if the kernel's name is the best there is. Valid until the next call of either. */
const char *generated_names_find_thread(struct generated_names *names,
                                        const struct generator *generator, void *instance,
                                        const struct sample_record *record);
