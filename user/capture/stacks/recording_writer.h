/* Fills a recording: gives frames their mappings, and samples their labels. */
#pragma once

#include "base/range_index.h"
#include "capture/files/code_files.h"
#include "capture/stacks/known_stacks.h"
#include "process/cgroups.h"
#include "profile/recording.h"
#include "symbols/frame.h"

struct recording_writer {
    struct recording *recording;
    uint64_t serial;                   /* counts the recordings */
    struct interner mapping_keys;      /* by the recording's index */
    struct table processes;            /* serial to the recording's index plus 1 */
    struct table files;                /* those that it holds open */
    size_t file_limit;                 /* of the code files */
    struct range_index kernel_symbols; /* the recording's, by their index */
    int64_t kernel_changed_at;
    struct interner label_keys;
    u32_vector label_sets; /* by key */
    byte_vector label_key;
    struct cgroups cgroups;
    struct identities *identities;

    /* The stack being written. */
    u32_vector frames;
    bool has_generated_code;
};

void recording_writer_init(struct recording_writer *writer, size_t value_count, bool is_timed);
void recording_writer_deinit(struct recording_writer *writer);

/* Hands over the recording, which ends at `time`, and begins the next. */
struct recording *recording_writer_take(struct recording_writer *writer, int64_t time);

/* Whether the recording holds so much that it should be named now. */
bool recording_writer_is_heavy(const struct recording_writer *writer);

/* `code` is NULL for an address in no known mapping. */
void recording_writer_add_user_frame(struct recording_writer *writer, struct process *process,
                                     const struct code *code, uint64_t address);
/*
 * A frame that a runtime described by itself, innermost call first, in a mapping such as
 * "[python]". `detail` stands in for its address, and a hidden call is plumbing. Returns its ID,
 * for recording_writer_add_known_frame.
 */
uint32_t recording_writer_describe_frame(struct recording_writer *writer, const char *mapping,
                                         const struct symbol_frame *calls, size_t count,
                                         uint64_t detail);
/* A user frame that is in this recording already. */
void recording_writer_add_known_frame(struct recording_writer *writer, uint32_t id,
                                      bool is_generated);
/* Ends the stack, with a note if it is not whole. One that waits for a file is dropped. */
struct recorded_stack recording_writer_end_stack(struct recording_writer *writer,
                                                 enum stack_end end);

/* A stack that is only a name. */
struct recorded_stack recording_writer_add_note_stack(struct recording_writer *writer,
                                                      const char *note);

/* The kernel reuses addresses, so a frame takes the name of what was loaded at its time. */
void recording_writer_note_kernel_symbol(struct recording_writer *writer,
                                         const struct mapping_report *code, int64_t time);
struct recorded_stack recording_writer_add_kernel_stack(struct recording_writer *writer,
                                                        const struct raw_sample *sample);

/* What a source says of a sample: a text, or without one a number. An empty text is left out. */
struct source_label {
    const char *key;
    const char *text;
    int64_t number;
    const char *unit;
};

/* Who the sample is of, the source's labels, and the program's own. Keys and units are constants.
 */
uint32_t recording_writer_add_labels(struct recording_writer *writer,
                                     const struct raw_sample *sample,
                                     const struct source_label *labels, size_t count);
