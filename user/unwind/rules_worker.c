/* The worker that reads unwind rules. It keeps the files that it was asked about lately parsed. */
#include <errno.h>

#include "base/table.h"
#include "files/target_file.h"
#include "sandbox/worker_main.h"
#include "symbols/debug/debug_links.h"
#include "unwind/replies.h"

/* After this, a deleted file's disk space can be freed. */
#define IDLE_TIME (120 * SECOND)

enum {
    MOST_PARSED_FILES = 192,
    /* Pages of files count as this process's memory, and come back cheaply when they are needed. */
    REQUESTS_BETWEEN_TRIMS = 24,
};

struct parsed_file {
    struct unwind_file *unwind;
    int64_t used_at;
    uint64_t offered_debug; /* the ID of the last such file */
};

struct parsed_files {
    struct table by_id;
    int64_t tidied_at;
    unsigned requests_since_tidy;
};

static void forget(struct parsed_files *files, uint64_t id)
{
    struct parsed_file *file = table_get_pointer(&files->by_id, id);
    table_remove(&files->by_id, id);
    unwind_file_destroy(file->unwind);
    free(file);
}

static void forget_least_recent(struct parsed_files *files, int64_t unless_used_after)
{
    const struct table_entry *oldest = NULL;
    table_for_each(entry, &files->by_id) {
        const struct parsed_file *file = entry->pointer;
        if (file->used_at < unless_used_after) {
            unless_used_after = file->used_at;
            oldest = entry;
        }
    }
    if (oldest)
        forget(files, oldest->key);
}

static void tidy(void *context)
{
    struct parsed_files *files = context;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    table_for_each(entry, &files->by_id) {
        const struct parsed_file *file = entry->pointer;
        if (file->used_at >= files->tidied_at)
            unwind_file_trim(file->unwind);
    }
    for (size_t count = 0; count != files->by_id.count;) {
        count = files->by_id.count;
        forget_least_recent(files, now - IDLE_TIME);
    }
    files->tidied_at = now;
    files->requests_since_tidy = 0;
}

static int find_parsed(struct parsed_files *files, const struct handed_file *handed,
                       struct unwind_file **unwind)
{
    struct parsed_file *file = table_get_pointer(&files->by_id, handed->id);
    if (!file) {
        AUTO_BINARY struct binary *binary = NULL;
        int result = handed_file_parse(handed, &binary);
        if (result < 0)
            return result;
        if (files->by_id.count >= MOST_PARSED_FILES)
            forget_least_recent(files, FOREVER);
        file = table_insert(&files->by_id, handed->id)->pointer = must_calloc(1, sizeof(*file));
        file->unwind = unwind_file_create(binary);
    }
    file->used_at = clock_read(CLOCK_MONOTONIC);
    *unwind = file->unwind;
    return 0;
}

static void take_debug_file(struct parsed_file *file, struct received *request)
{
    CLEANUP(handed_file_close) struct handed_file handed = handed_file_take(request);
    AUTO_BINARY struct binary *debug = NULL;
    if (TAKE(file->offered_debug, handed.id) != handed.id &&
        handed_file_parse(&handed, &debug) == 0 &&
        debug_file_belongs_to(debug, file->unwind->binary))
        cfi_add_debug_file(file->unwind->cfi, debug);
}

static int answer(struct parsed_files *files, struct received *request, struct message *reply)
{
    CLEANUP(handed_file_close) struct handed_file handed = handed_file_take(request);
    struct rules_request asked;
    received_get(request, &asked);
    struct unwind_file *file;
    int result = find_parsed(files, &handed, &file);
    if (result < 0)
        return handed_file_has_changed(&handed) ? -ESTALE : result;
    if (cursor_remaining(&request->body))
        take_debug_file(table_get_pointer(&files->by_id, handed.id), request);
    if (request->type == ASK_FOR_LAYOUT) {
        layout_write(file, reply);
    } else if (request->type == ASK_FOR_CHUNK) {
        chunk_write(file, asked.address, reply);
    } else {
        struct address_facts facts;
        unwind_file_examine(file, asked.address, asked.is_exact, &facts);
        facts_write(&facts, reply);
    }
    return handed_file_is_intact(&handed, file->binary) ? 0 : -ESTALE;
}

static void serve(struct channel *channel)
{
    struct parsed_files files = {0};
    struct message reply = {0};
    for (struct received request; worker_await_request(channel, &request, tidy, &files) == 0;) {
        int32_t result = 0;
        message_begin(&reply, request.type);
        message_put(&reply, &result);
        result = answer(&files, &request, &reply);
        memcpy(reply.body.items, &result, sizeof(result));
        if (channel_send(channel, &reply, -1) < 0)
            return;
        if (++files.requests_since_tidy >= REQUESTS_BETWEEN_TRIMS)
            tidy(&files);
    }
}

const struct worker_kind rules_worker_kind = {"bpfprof-rules", .is_urgent = true,
                                              .memory_limit = 512 << 20, .serve = serve};
