/*
 * Asks a worker what processes' jitdump files say of how to unwind their generated code, and keeps
 * the answers. As with a rule_reader, no call waits. No worker starts until there is a question.
 */
#pragma once

#include "capture/files/code_file.h"

enum {
    OPEN_JITDUMPS = 32
};

struct open_jitdump {
    uint64_t process;         /* its serial */
    struct target_file *file; /* or NULL */
    int64_t used_at;
    int64_t rests_until; /* it has failed, or has no unwind data so far */
};

struct jit_rules {
    struct worker_pool openers;
    struct worker_pool readers;
    struct open_jitdump dumps[OPEN_JITDUMPS];
    struct table answers;
};

void jit_rules_init(struct jit_rules *rules, int poller);
void jit_rules_deinit(struct jit_rules *rules);
/* Closes the files and ends the workers that have been idle. */
void jit_rules_tidy(struct jit_rules *rules);

/*
 * For a process that has a jitdump. With STACK_GOES_ON, the facts have a row, and are valid until
 * the next job is finished. Otherwise it gives STACK_WAITS_FOR_FILE or STACK_NO_UNWIND_DATA.
 */
enum stack_end jit_rules_find(struct jit_rules *rules, struct process *process, uint64_t address,
                              int64_t time, const struct address_facts **facts,
                              struct awaited_job *awaited);
