/*
 * The profile so far, kept beside the output in case bpfprof is killed.
 *
 * It is pprof in several parts. Every few seconds what has come since is appended, so the cost does
 * not grow with the run, and now and then the whole is written anew, so the file does not either.
 */
#pragma once

#include "profile/formats/pprof.h"
#include "session/session.h"

struct partial_file {
    char *path;         /* NULL until it is first written */
    const char *output; /* NULL if none is a file */
    int64_t due_at;     /* FOREVER then */
    bool exists;
    bool is_up_to_date; /* it lacks only what the next draft has */
    bool has_warned;
    int64_t named_duration; /* of the named profile that it begins with */
    size_t whole_size;
    size_t appended_size;
    struct pprof_parts parts;
};

void partial_file_init(struct partial_file *partial, const text_vector *outputs);

/* `named` is what the session has collected so far. Does nothing before it is due. */
void partial_file_update(struct partial_file *partial, struct session *session,
                         const struct profile *named);

/* Removes the file, unless it is all that the user has. */
void partial_file_finish(struct partial_file *partial, bool is_output_written);
