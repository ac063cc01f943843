#include "capture/files/jit_rules.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/log.h"
#include "symbols/jit/jit_trust.h"
#include "unwind/jitdump_worker.h"

#define CPU_TIME_LIMIT (10 * SECOND)
#define IDLE_TIME (10 * SECOND)

enum {
    MOST_ANSWERS = 2048
};

/* A JIT reuses its addresses, so an answer holds only for samples between two times. */
struct answer {
    int64_t from;
    int64_t until;
    struct address_facts *facts;
};

/* Reads the file if it has one, and otherwise opens it. */
struct jitdump_job {
    struct job job;
    uint64_t process;
    struct jitdump_request request;
    int64_t asked_at;
    struct target_file *file;
    char *path;
    struct root *root;
    uid_t user;
};

static struct open_jitdump *dump_of(struct jit_rules *rules, uint64_t process)
{
    struct open_jitdump *dump = &rules->dumps[process % OPEN_JITDUMPS];
    if (dump->process != process) {
        target_file_release(dump->file);
        *dump = (struct open_jitdump){.process = process};
    }
    dump->used_at = clock_read(CLOCK_MONOTONIC);
    return dump;
}

static void rest_after(struct open_jitdump *dump, int failure)
{
    dump->rests_until = dump->used_at + (is_shortage(failure) ? RETRY_PAUSE : POOL_STALL_MEMORY);
}

static void forget_answers(struct jit_rules *rules)
{
    table_for_each(entry, &rules->answers) {
        struct answer *answer = entry->pointer;
        free(answer->facts);
        free(answer);
    }
    table_deinit(&rules->answers);
}

static void ask_to_open(void *owner, const struct job *job, struct message *request)
{
    (void)owner;
    const struct jitdump_job *asked = (const struct jitdump_job *)job;
    opener_ask_for_path(OPEN_ANY_FILE, asked->root, asked->path, request);
}

/* It is for the namer, which opens the same file, to say what is wrong with it. */
static bool finish_opening(void *owner, struct job *job, int result, struct received *reply)
{
    AUTO_FREE struct jitdump_job *asked = (struct jitdump_job *)job;
    CLEANUP(opened_file_deinit) struct opened_file opened = {result, .handle = -1};
    if (reply)
        opened = opener_read_reply(reply, NULL, asked->root);
    struct open_jitdump *dump = dump_of(owner, asked->process);
    if (jit_file_objection(&opened, asked->user, asked->request.start_time))
        rest_after(dump, opened.result);
    else
        target_file_release(TAKE(dump->file, target_file_retain(opened.file)));
    free(asked->path);
    root_release(asked->root);
    return true;
}

static void ask_to_read(void *owner, const struct job *job, struct message *request)
{
    (void)owner;
    const struct jitdump_job *asked = (const struct jitdump_job *)job;
    message_begin(request, 0);
    message_put(request, &asked->request);
    message_put_descriptor(request, asked->file->envelope);
}

static bool keep_answer(struct jit_rules *rules, const struct jitdump_job *asked,
                        struct cursor *reply)
{
    uint8_t flags = cursor_u8(reply);
    struct address_facts *facts = facts_read(reply);
    if (!facts)
        return false;
    if (!(flags & JITDUMP_HAS_UNWIND_DATA))
        dump_of(rules, asked->process)->rests_until = asked->asked_at + RETRY_PAUSE;
    if (rules->answers.count >= MOST_ANSWERS)
        forget_answers(rules);
    struct table_entry *entry = table_insert(&rules->answers, asked->job.key);
    struct answer *answer = entry->pointer = entry->pointer ?: must_calloc(1, sizeof(*answer));
    free(answer->facts);
    int64_t time = asked->request.time;
    *answer = (struct answer){
        time, flags & JITDUMP_CODE_IS_LATEST ? MAX(time, asked->asked_at) : time, facts};
    return true;
}

static bool finish_reading(void *owner, struct job *job, int result, struct received *reply)
{
    AUTO_FREE struct jitdump_job *asked = (struct jitdump_job *)job;
    if (reply && !keep_answer(owner, asked, &reply->body))
        result = -EPROTO;
    if (result < 0 && result != -ECANCELED) {
        log_debug("cannot unwind by %s: %s", asked->file->path, worker_failure_text(result));
        rest_after(dump_of(owner, asked->process), result);
    }
    target_file_release(asked->file);
    return result != -EPROTO;
}

void jit_rules_init(struct jit_rules *rules, int poller)
{
    static const struct job_handlers opening = {ask_to_open, finish_opening};
    static const struct job_handlers reading = {ask_to_read, finish_reading};
    *rules = (struct jit_rules){0};
    worker_pool_init(&rules->openers, &opener_kind, &opening, rules, poller);
    worker_pool_init(&rules->readers, &jitdump_worker_kind, &reading, rules, poller);
}

static void close_unused_since(struct jit_rules *rules, int64_t time)
{
    for (size_t i = 0; i < OPEN_JITDUMPS; i++)
        if (rules->dumps[i].used_at < time)
            target_file_release(TAKE(rules->dumps[i].file, NULL));
}

void jit_rules_deinit(struct jit_rules *rules)
{
    worker_pool_deinit(&rules->openers);
    worker_pool_deinit(&rules->readers);
    close_unused_since(rules, FOREVER);
    forget_answers(rules);
}

void jit_rules_tidy(struct jit_rules *rules)
{
    close_unused_since(rules, clock_read(CLOCK_MONOTONIC) - IDLE_TIME);
    worker_pool_tidy(&rules->openers);
    worker_pool_tidy(&rules->readers);
}

enum stack_end jit_rules_find(struct jit_rules *rules, struct process *process, uint64_t address,
                              int64_t time, const struct address_facts **facts,
                              struct awaited_job *awaited)
{
    uint64_t subject = hash_combine(1, process->serial);
    uint64_t key = hash_combine(subject, address);
    const struct answer *answer = table_get_pointer(&rules->answers, key);
    if (answer && answer->from <= time && time <= answer->until) {
        *facts = answer->facts;
        return answer->facts->source == STEP_FROM_CFI ? STACK_GOES_ON : STACK_NO_UNWIND_DATA;
    }
    struct open_jitdump *dump = dump_of(rules, process->serial);
    if (dump->used_at < dump->rests_until)
        return STACK_NO_UNWIND_DATA;

    struct worker_pool *pool = dump->file ? &rules->readers : &rules->openers;
    *awaited = (struct awaited_job){pool, dump->file ? key : subject};
    if (worker_pool_has(pool, awaited->key))
        return STACK_WAITS_FOR_FILE;
    process_read_owner(process);
    struct jitdump_job *asked = must_calloc(1, sizeof(*asked));
    *asked = (struct jitdump_job){{awaited->key, subject, subject, .limits = OPENER_LIMITS},
                                  process->serial,
                                  {process->pid, process->start_time, address, time},
                                  dump->used_at,
                                  target_file_retain(dump->file),
                                  .user = process->status.user};
    if (dump->file) {
        asked->job.group = target_file_stall_group(dump->file);
        asked->job.limits =
            (struct worker_limits){CPU_TIME_LIMIT, target_file_stall_time(dump->file)};
    } else {
        asked->path = must_strdup(process->jitdump_path);
        asked->root = root_retain(process->root);
    }
    worker_pool_add(pool, &asked->job);
    return STACK_WAITS_FOR_FILE;
}
