/*
 * Finds the files that are copies of others, as in containers, so that all of them share one set of
 * rules and names. A file that resembles an earlier one is compared with it before it is used.
 */
#pragma once

#include "capture/files/rule_reader.h"

struct copies {
    struct worker_pool
        comparers; /* apart from the openers, which a brief process cannot wait for */
    struct rule_reader *reader;
    const struct table *files;   /* the code files, by identity */
    struct table by_fingerprint; /* the identity of the first of a chain of files that differ */
    struct table originals;      /* from a copy's identity to that of the file that stands for it */
    void (*drop)(struct copies *copies, struct code_file *copy);
    uint64_t count;
};

/* `drop` is called for a file once it has turned out to be a copy. */
void copies_init(struct copies *copies, struct rule_reader *reader, const struct table *files,
                 void (*drop)(struct copies *copies, struct code_file *copy), int poller);
void copies_deinit(struct copies *copies);

/* Call these as a file is added to the code files, and as it is taken out. */
void copies_note_new_file(struct copies *copies, struct code_file *file, bool may_be_copy);
void copies_forget_file(struct copies *copies, const struct code_file *file);

/* The identity of the original, if this is a copy's, and otherwise this one. */
uint64_t copies_shared_identity(const struct copies *copies, uint64_t identity);
/* The file that stands for the one with this identity, or NULL. */
struct code_file *copies_find_original(struct copies *copies, uint64_t identity);

/* Whether the file is known to be no copy. Otherwise a job is `awaited`. */
bool copies_rule_out(struct copies *copies, struct code_file *file, struct awaited_job *awaited);
