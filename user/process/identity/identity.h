/* Who a process is, as far as its command line tells. The whole line is kept only on request. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "records.h"

struct identity {
    uint64_t version; /* of the three below, and no other identity's; 0 until they are set */
    char *service;
    char *command_line; /* or NULL */
    bool is_match;      /* for --match */

    byte_vector arguments; /* the start of the latest that were seen */
    uint64_t task_name[TASK_NAME_SIZE / 8];
    int64_t read_at;
    int64_t read_again_at; /* 0 if `arguments` have not been looked at */
};

static inline void identity_deinit(struct identity *identity)
{
    free(identity->service);
    free(identity->command_line);
    vector_deinit(&identity->arguments);
}
