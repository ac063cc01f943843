#include "capture/files/rule_reader.h"

#include <errno.h>

#include "base/hash.h"
#include "base/log.h"

/* Indexing the largest .debug_frame that is accepted takes about half of this. */
#define CPU_TIME_LIMIT (10 * SECOND)

enum {
    FACTS_IN_A_TABLE = 2048
};

struct rules_job {
    struct job job;
    enum rules_request_type type;
    struct rules_request request;
    struct code_file *file;
    struct target_file *target; /* the file's, which stays open meanwhile */
    struct target_file *debug;  /* the same, or NULL */
};

static void clear_facts(struct table *facts)
{
    table_for_each(entry, facts)
        free(entry->pointer);
    table_deinit(facts);
}

static uint64_t key_of(const struct code_file *file, enum rules_request_type type,
                       struct rules_request request)
{
    /* Rules serve every opening of the same contents, but each opening needs its layout. */
    uint64_t subject = type == ASK_FOR_LAYOUT ? file->target->id : file->identity;
    uint64_t place = type == ASK_FOR_CHUNK ? request.address / CHUNK_SIZE : request.address;
    return hash_combine(hash_combine(hash_combine(1, subject), place),
                        type << 2 | (file->debug != NULL) << 1 | request.is_exact);
}

static void write_request(void *owner, const struct job *job, struct message *request)
{
    (void)owner;
    const struct rules_job *asked = (const struct rules_job *)job;
    message_begin(request, asked->type);
    target_file_put(asked->target, request);
    message_put(request, &asked->request);
    if (asked->debug)
        target_file_put(asked->debug, request);
}

static void note_interpreter(struct known_interpreters *known, const struct binary_layout *layout)
{
    struct interpreter_binary binary = layout->runtimes.interpreter;
    binary.signature_address = layout->signature_address;
    binary.signature = layout->signature;
    for (size_t i = 0; i < MAX_KNOWN_INTERPRETERS; i++)
        if (known->binaries[i].signature == binary.signature &&
            known->binaries[i].dynamic_address == binary.dynamic_address)
            return;
    known->binaries[known->count++ % MAX_KNOWN_INTERPRETERS] = binary;
}

static bool keep_layout(struct rule_reader *reader, struct code_file *file, struct cursor *reply)
{
    const char *build_id;
    file->has_layout = layout_read(reply, &file->layout, &build_id) &&
                       target_file_set_build_id(file->target, build_id);
    if (file->has_layout)
        reader->runtimes_seen |= file->layout.runtimes.present;
    if (file->has_layout && file->layout.runtimes.interpreter.is_supported)
        note_interpreter(&reader->interpreters, &file->layout);
    return file->has_layout;
}

static bool keep_facts(struct rule_reader *reader, uint64_t key, struct cursor *reply)
{
    struct address_facts *facts = facts_read(reply);
    if (reader->facts.count >= FACTS_IN_A_TABLE) {
        clear_facts(&reader->older_facts);
        reader->older_facts = TAKE(reader->facts, (struct table){0});
    }
    if (facts)
        table_insert(&reader->facts, key)->pointer = facts;
    return facts;
}

static bool keep_answer(struct rule_reader *reader, const struct rules_job *asked,
                        struct cursor *reply)
{
    if (asked->type == ASK_FOR_LAYOUT)
        return keep_layout(reader, asked->file, reply);
    if (asked->type == ASK_FOR_FACTS)
        return keep_facts(reader, asked->job.key, reply);
    if (!chunk_read(reply, &reader->chunk))
        return false;
    row_pool_put(reader->rows, CHUNK_KEY(asked->file->identity, asked->request.address),
                 &reader->chunk);
    return true;
}

static void note_failure(struct code_file *file, int failure)
{
    if (failure == -ECANCELED || file->failure)
        return;
    bool is_repeated = file->failed_at && is_shortage(failure);
    file->failure = failure;
    file->failed_at = clock_read(CLOCK_MONOTONIC);
    if (failure == -ETIMEDOUT)
        file->target->stalled_until = clock_read(CLOCK_MONOTONIC) + POOL_STALL_MEMORY;
    bool is_notable = failure != -ENOEXEC && failure != -ESTALE && !is_repeated;
    log_message(is_notable ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "cannot unwind through %s: %s",
                file->target->path, worker_failure_text(failure));
}

static bool finish(void *owner, struct job *job, int result, struct received *reply)
{
    AUTO_FREE struct rules_job *asked = (struct rules_job *)job;
    int32_t stated = reply ? (int32_t)cursor_u32(&reply->body) : 0;
    if (stated)
        result = stated == -ESTALE || stated == -ENOMEM || is_shortage(stated) ? stated : -ENOEXEC;
    else if (reply && (reply->type != asked->type || !keep_answer(owner, asked, &reply->body)))
        result = -EPROTO;
    if (result < 0)
        note_failure(asked->file, result);
    code_file_release(asked->file);
    target_file_release(asked->target);
    target_file_release(asked->debug);
    return result != -EPROTO;
}

void rule_reader_init(struct rule_reader *reader, struct row_pool *rows, int poller)
{
    static const struct job_handlers handlers = {write_request, finish};
    *reader = (struct rule_reader){.rows = rows};
    worker_pool_init(&reader->workers, &rules_worker_kind, &handlers, reader, poller);
}

void rule_reader_deinit(struct rule_reader *reader)
{
    worker_pool_deinit(&reader->workers);
    clear_facts(&reader->facts);
    clear_facts(&reader->older_facts);
    vector_deinit(&reader->chunk.rules);
    vector_deinit(&reader->chunk.rows);
}

static enum stack_end ask(struct rule_reader *reader, struct code_file *file,
                          enum rules_request_type type, struct rules_request request,
                          struct awaited_job *awaited)
{
    enum stack_end problem = code_file_problem(file);
    if (problem)
        return problem;
    *awaited = (struct awaited_job){&reader->workers, key_of(file, type, request)};
    if (worker_pool_has(&reader->workers, awaited->key))
        return STACK_WAITS_FOR_FILE;
    if (file->target->is_closed)
        return reader->reopen(reader->owner, file, awaited);
    struct rules_job *asked = must_calloc(1, sizeof(*asked));
    struct worker_limits limits = {CPU_TIME_LIMIT, target_file_stall_time(file->target)};
    *asked = (struct rules_job){
        {awaited->key, file->identity, target_file_stall_group(file->target), .limits = limits},
        type,
        request,
        code_file_retain(file),
        target_file_retain(file->target),
        target_file_retain(file->debug),
    };
    worker_pool_add(&reader->workers, &asked->job);
    return STACK_WAITS_FOR_FILE;
}

enum stack_end rule_reader_find_layout(struct rule_reader *reader, struct code_file *file,
                                       struct awaited_job *awaited)
{
    return file->has_layout ? STACK_GOES_ON
                            : ask(reader, file, ASK_FOR_LAYOUT, (struct rules_request){0}, awaited);
}

enum stack_end rule_reader_find_rule(struct rule_reader *reader, struct code_file *file,
                                     uint64_t address, struct rule *rule,
                                     struct awaited_job *awaited)
{
    if (row_pool_find(reader->rows, file->identity, address, rule))
        return STACK_GOES_ON;
    return ask(reader, file, ASK_FOR_CHUNK, (struct rules_request){.address = address}, awaited);
}

enum stack_end rule_reader_find_facts(struct rule_reader *reader, struct code_file *file,
                                      uint64_t address, bool is_exact,
                                      const struct address_facts **facts,
                                      struct awaited_job *awaited)
{
    struct rules_request request = {address, is_exact};
    uint64_t key = key_of(file, ASK_FOR_FACTS, request);
    *facts = table_get_pointer(&reader->facts, key) ?: table_get_pointer(&reader->older_facts, key);
    if (!*facts)
        return ask(reader, file, ASK_FOR_FACTS, request, awaited);
    if ((*facts)->source <= STEP_FROM_RULE || file->has_asked_for_debug || !code_file_is_open(file))
        return STACK_GOES_ON;
    reader->find_debug(reader->owner, file, awaited);
    return STACK_WAITS_FOR_FILE;
}
