/* The worker's side of protocol.h. */
#include <errno.h>

#include "base/table.h"
#include "base/text.h"
#include "files/target_file.h"
#include "runtimes/go/binary/inlining.h"
#include "runtimes/go/outside/protocol.h"

enum {
    MOST_PARSED_FILES = 64,
    LONGEST_TEXT = 512,
};

struct parsed_file {
    struct go_table table;
    struct go_inlining inlining;
    bool has_inlining;
};

/* A name that ends in '*' stands for all that start so. The first that fits is taken. */
static const struct {
    const char *name;
    uint16_t flags;
} functions[] = {
    {"runtime.goexit", GO_SITE_IS_ROOT},
    {"runtime.asyncPreempt", GO_SITE_IS_INJECTED},
    {"runtime.sigpanic", GO_SITE_IS_INJECTED},
    {"runtime.gopark*", GO_SITE_PARKS},
    {"runtime.chanrecv", GO_SITE_PARKS},
    {"runtime.chansend", GO_SITE_PARKS},
    {"runtime.semacquire*", GO_SITE_PARKS},
    {"sync.runtime_SemacquireMutex", GO_SITE_PARKS | GO_SITE_LOCKS},
    {"sync.runtime_*", GO_SITE_PARKS},
    {"internal/sync.runtime_*", GO_SITE_PARKS},
    {"sync.(*Mutex).lockSlow", GO_SITE_PARKS},
    {"internal/sync.(*Mutex).lockSlow", GO_SITE_PARKS},
    {"runtime.main", 0},
    {"runtime.corostart", 0},
    {"runtime.runfinq", GO_SITE_STARTS_SYSTEM_GOROUTINE | GO_SITE_RUNS_FINALIZERS},
    {"runtime.runFinalizers*", GO_SITE_STARTS_SYSTEM_GOROUTINE | GO_SITE_RUNS_FINALIZERS},
    {"runtime.runCleanups", GO_SITE_STARTS_SYSTEM_GOROUTINE | GO_SITE_RUNS_FINALIZERS},
    {"runtime.*", GO_SITE_STARTS_SYSTEM_GOROUTINE},
};

static uint16_t flags_of(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(functions); i++) {
        size_t length = strlen(functions[i].name);
        bool is_prefix = functions[i].name[length - 1] == '*';
        if (strncmp(name, functions[i].name, is_prefix ? length - 1 : length + 1) == 0)
            return functions[i].flags;
    }
    return 0;
}

static void put_short_text(struct message *reply, const char *text)
{
    message_put_bytes(reply, text, strnlen(text, LONGEST_TEXT));
    message_put_text(reply, "");
}

static void put_site(struct parsed_file *file, uint64_t address, struct message *reply)
{
    struct go_site site = {0};
    struct go_call innermost = {.name = "", .file = ""};
    struct go_function function;
    AUTO_VECTOR go_calls calls = {0};
    if (go_table_function_at(&file->table, address, &function) &&
        go_calls_at(&file->inlining, &file->table, address, &calls)) {
        innermost = calls.items[0];
        site = (struct go_site){
            .offset = address - function.entry,
            .frame_size = go_value_at(&file->table, &function, function.frame_sizes, address),
            .line = innermost.line,
            .depth = calls.count - 1,
            .flags = GO_SITE_IS_GO | flags_of(function.name),
        };
        if (function.flags & GO_FUNCTION_WRITES_SP)
            site.flags |= GO_SITE_MOVES_STACK;
        if (starts_with(innermost.name, "runtime.") ||
            starts_with(innermost.name, "internal/runtime/"))
            site.flags |= GO_SITE_IS_RUNTIME;
    }
    message_put(reply, &site);
    put_short_text(reply, innermost.name);
    put_short_text(reply, innermost.file);
}

static int put_description(struct parsed_file *file, struct go_request asked, struct message *reply)
{
    const struct binary *binary = file->table.data.binary;
    AUTO_FREE struct go_description *description = must_calloc(1, sizeof(*description));
    memcpy(description->build_id, binary->build_id, sizeof(binary->build_id));
    go_internals_read(&file->table, &description->internals);
    int result = asked.end ? binary_load_bias(&binary->segments, asked.start, asked.end,
                                              asked.offset, &description->bias)
                           : 0;
    message_put(reply, description);
    return result < 0 ? -ENOEXEC : 0;
}

static void forget_files(struct table *files)
{
    table_for_each(entry, files) {
        go_table_deinit(&((struct parsed_file *)entry->pointer)->table);
        free(entry->pointer);
    }
    table_deinit(files);
}

static int find_parsed(struct table *files, const struct handed_file *handed,
                       struct parsed_file **file)
{
    if ((*file = table_get_pointer(files, handed->id)))
        return 0;
    AUTO_BINARY struct binary *binary = NULL;
    struct go_table table;
    int result = handed_file_parse(handed, &binary) ?: go_table_init(&table, binary);
    if (result < 0)
        return result;
    if (files->count >= MOST_PARSED_FILES)
        forget_files(files);
    *file = table_insert(files, handed->id)->pointer = must_calloc(1, sizeof(**file));
    (*file)->table = table;
    return 0;
}

static int answer(struct table *files, struct received *request, struct message *reply)
{
    CLEANUP(handed_file_close) struct handed_file handed = handed_file_take(request);
    struct go_request asked;
    received_get(request, &asked);
    struct parsed_file *file;
    int result = find_parsed(files, &handed, &file);
    if (result < 0)
        return result;
    if (request->type == ASK_FOR_GO_BINARY)
        result = put_description(file, asked, reply);
    else if (!TAKE(file->has_inlining, true))
        go_inlining_init(&file->inlining, &file->table);
    while (cursor_remaining(&request->body))
        put_site(file, cursor_u64(&request->body), reply);
    return handed_file_is_intact(&handed, file->table.data.binary) ? result : -ESTALE;
}

static void serve(struct channel *channel)
{
    struct table files = {0};
    struct message reply = {0};
    for (struct received request; channel_receive(channel, -1, &request) == 0;) {
        int32_t result = 0;
        message_begin(&reply, request.type);
        message_put(&reply, &result);
        result = answer(&files, &request, &reply);
        memcpy(reply.body.items, &result, sizeof(result));
        if (channel_send(channel, &reply, -1) < 0)
            return;
    }
}

const struct worker_kind go_worker_kind = {"bpfprof-go", .is_urgent = true,
                                           .memory_limit = 512 << 20, .serve = serve};
