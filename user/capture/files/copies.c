#include "capture/files/copies.h"

#include <errno.h>

#include "files/opener.h"

enum {
    /* Files that differ only far from both ends are each compared with no more than so many. */
    LONGEST_CHAIN = 8,
    MOST_REMEMBERED = 1 << 17,
};

struct comparison {
    struct job job;
    struct code_file *file;
    struct code_file *earlier;
    struct target_file *targets[2]; /* theirs, which stay open meanwhile */
};

/* One that fails would take its copies with it. */
static bool can_stand_for_others(const struct code_file *file)
{
    return file && !file->failure;
}

static void write_request(void *owner, const struct job *job, struct message *request)
{
    (void)owner;
    const struct comparison *asked = (const struct comparison *)job;
    opener_ask_for_comparison(asked->targets[0], asked->targets[1],
                              asked->earlier->layout.debug_link, request);
}

static void note_copy(struct copies *copies, const struct comparison *asked)
{
    if (copies->originals.count >= MOST_REMEMBERED)
        table_deinit(&copies->originals);
    table_insert(&copies->originals, asked->file->identity)->value = asked->earlier->identity;
    target_file_offer_twin(asked->targets[1], asked->targets[0]);
    copies->count++;
    copies->drop(copies, asked->file);
}

static void note_difference(const struct comparison *asked)
{
    struct code_file *file = asked->file;
    file->resembles = ++file->comparisons < LONGEST_CHAIN ? asked->earlier->next_alike : 0;
    if (!asked->earlier->next_alike)
        asked->earlier->next_alike = file->identity;
}

static bool finish(void *owner, struct job *job, int result, struct received *reply)
{
    AUTO_FREE struct comparison *asked = (struct comparison *)job;
    if (reply && cursor_u8(&reply->body))
        note_copy(owner, asked);
    else if (result != -ECANCELED)
        note_difference(asked);
    code_file_release(asked->file);
    code_file_release(asked->earlier);
    for (size_t i = 0; i < ARRAY_COUNT(asked->targets); i++)
        target_file_release(asked->targets[i]);
    return true;
}

void copies_init(struct copies *copies, struct rule_reader *reader, const struct table *files,
                 void (*drop)(struct copies *copies, struct code_file *copy), int poller)
{
    static const struct job_handlers handlers = {write_request, finish};
    *copies = (struct copies){.reader = reader, .files = files, .drop = drop};
    worker_pool_init(&copies->comparers, &opener_kind, &handlers, copies, poller);
}

void copies_deinit(struct copies *copies)
{
    worker_pool_deinit(&copies->comparers);
    table_deinit(&copies->by_fingerprint);
    table_deinit(&copies->originals);
}

void copies_note_new_file(struct copies *copies, struct code_file *file, bool may_be_copy)
{
    /* A server can answer differently each time, or not at all. */
    if (file->target->file_system == FILE_SYSTEM_REMOTE)
        return;
    struct table_entry *first = table_insert(&copies->by_fingerprint, file->target->fingerprint);
    const struct code_file *earlier = table_get_pointer(copies->files, first->value);
    if (!can_stand_for_others(earlier) || earlier->target->is_closed)
        first->value = file->identity;
    else if (may_be_copy)
        file->resembles = earlier->identity;
}

void copies_forget_file(struct copies *copies, const struct code_file *file)
{
    const struct table_entry *first =
        table_find(&copies->by_fingerprint, file->target->fingerprint);
    if (first && first->value == file->identity)
        table_remove(&copies->by_fingerprint, file->target->fingerprint);
}

uint64_t copies_shared_identity(const struct copies *copies, uint64_t identity)
{
    const struct table_entry *entry = table_find(&copies->originals, identity);
    return entry ? entry->value : identity;
}

struct code_file *copies_find_original(struct copies *copies, uint64_t identity)
{
    struct code_file *original =
        table_get_pointer(copies->files, copies_shared_identity(copies, identity));
    return can_stand_for_others(original) ? original : NULL;
}

bool copies_rule_out(struct copies *copies, struct code_file *file, struct awaited_job *awaited)
{
    if (!file->resembles)
        return true;
    if (worker_pool_has(&copies->comparers, file->identity)) {
        *awaited = (struct awaited_job){&copies->comparers, file->identity};
        return false;
    }
    struct code_file *earlier = table_get_pointer(copies->files, file->resembles);
    if (!can_stand_for_others(earlier) || earlier == file || earlier->resembles ||
        earlier->target->is_closed || file->target->is_closed) {
        file->resembles = 0;
        return true;
    }
    /* The layout says where its debug data would be. */
    if (rule_reader_find_layout(copies->reader, earlier, awaited) == STACK_WAITS_FOR_FILE)
        return false;
    struct comparison *asked = must_calloc(1, sizeof(*asked));
    *asked = (struct comparison){
        {file->identity, file->identity, target_file_stall_group(file->target),
         .limits = OPENER_LIMITS},
        code_file_retain(file),
        code_file_retain(earlier),
        {target_file_retain(file->target), target_file_retain(earlier->target)},
    };
    worker_pool_add(&copies->comparers, &asked->job);
    *awaited = (struct awaited_job){&copies->comparers, file->identity};
    return false;
}
