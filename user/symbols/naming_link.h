/*
 * bpfprof's end of the conversation with the worker that names. It waits, within the worker's
 * limits, and meanwhile has an opener get the debug files that the worker asks for.
 */
#pragma once

#include "base/table.h"
#include "files/opener.h"
#include "symbols/debuginfod.h"
#include "symbols/naming_options.h"
#include "symbols/worker/protocol.h"

struct naming_link {
    const struct naming_options *options;
    struct worker worker;
    struct worker opener;
    struct downloader *downloader; /* or NULL */
    int64_t short_since;           /* when descriptors last began to be short */
    struct table stalls;    /* of file systems and directories, to when each is tried again */
    struct message request; /* for the caller to fill in */
    struct message answer;
    const struct target_file *subject; /* of the request in progress, or NULL */
    int64_t forgotten_work;            /* the CPU time of the workers that were sent to rest */
    bool is_drafting;
};

void naming_link_init(struct naming_link *link, const struct naming_options *options);
void naming_link_deinit(struct naming_link *link);

/* Ends the workers to free their memory, so long as little has to be done again for that. */
void naming_link_rest(struct naming_link *link);

/* Begins one of the requests that start with the settings. */
void naming_link_begin(struct naming_link *link, enum naming_message type, enum naming_level level,
                       bool may_use_other_files);

/*
 * Sends the request, and gives the first message that is not a question for a file. It fails as a
 * worker does, and at once if the subject's file system has stalled lately.
 */
int naming_link_ask(struct naming_link *link, const struct target_file *subject, int64_t cpu_time,
                    struct received *reply);
int naming_link_next(struct naming_link *link, struct received *reply);

/* The same for a request whose only reply is NAMING_DONE. */
int naming_link_ask_once(struct naming_link *link, const struct target_file *subject,
                         int64_t cpu_time, struct received *reply);

/* `type` is OPEN_BINARY or OPEN_ANY_FILE. */
struct opened_file naming_link_open(struct naming_link *link, enum open_request_type type,
                                    struct root *root, const char *path);

/* If the result is a shortage that has not lasted long, pauses, and says to try again. */
bool naming_link_outwait(struct naming_link *link, int result);
