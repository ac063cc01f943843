/* Fills a recording: gives frames their mappings, and samples their labels. */
#pragma once

#include "capture/stacks/known_stacks.h"
#include "process/cgroups.h"
#include "process/code_files.h"
#include "profile/recording.h"
#include "sources/waits/accounts.h"

struct builder {
    struct recording *recording;
    uint64_t serial;              /* counts the recordings */
    struct interner mapping_keys; /* by the recording's index */
    struct table processes;       /* serial to the recording's index plus 1 */
    struct table binaries;
    struct interner label_keys;
    u32_vector label_sets; /* by key */
    struct accounts accounts;
    struct cgroups cgroups;

    /* The stack being built. */
    u32_vector frames;
    bool has_generated_code;
};

void builder_init(struct builder *builder, bool is_timed);
void builder_deinit(struct builder *builder);

/* Hands over the recording, which ends at `time`, and begins the next. */
struct recording *builder_take(struct builder *builder, int64_t time);

/* Whether the recording holds so much that it should be named now. */
bool builder_is_heavy(const struct builder *builder, size_t binary_limit);

/* `code` is NULL for an address in no known mapping. */
void builder_add_user_frame(struct builder *builder, struct roots *roots, struct process *process,
                            const struct code *code, uint64_t address);
/* A user frame that is in this recording already. */
void builder_add_known_frame(struct builder *builder, uint32_t id, bool is_generated);
void builder_add_kernel_frame(struct builder *builder, uint64_t address);
/* Ends the stack, with a note if it is not whole. */
struct recorded_stack builder_end_stack(struct builder *builder, enum stack_end end);
/* A stack that is only a name. */
struct recorded_stack builder_note_stack(struct builder *builder, const char *note);

/* Labels that say what the thread was doing. NULL or 0 leaves one out. */
struct activity {
    const char *state;
    const char *wait;
    int64_t wait_length;
};

/* `program_labels` are pairs of NUL-terminated strings. The activity's strings are constants. */
uint32_t builder_add_labels(struct builder *builder, const struct sample_record *sample,
                            struct activity activity, struct span program_labels);
