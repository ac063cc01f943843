/* The worker that names: its side of symbols/worker/protocol.h. */
#include <errno.h>

#include "base/interner.h"
#include "base/log.h"
#include "files/target_file.h"
#include "sandbox/worker_main.h"
#include "symbols/code/describe.h"
#include "symbols/elf/load_bias.h"
#include "symbols/elf/symbol_table.h"
#include "symbols/jit/jit_symbols.h"
#include "symbols/worker/asked_files.h"
#include "symbols/worker/demangle.h"
#include "symbols/worker/open_files.h"
#include "symbols/worker/protocol.h"

enum {
    ADDRESSES_BETWEEN_CHECKS = 16,
    PART_SIZE = 64 * 1024,
};

struct naming_worker {
    struct channel *channel;
    struct message reply;
    struct asked_files files;
    text_vector directories;
    struct debug_finder *finder;
    struct open_files open_files;
    struct jit_cache jit;
    symbol_frames frames;
};

static void send_reply(struct naming_worker *worker, enum naming_message next_type)
{
    if (channel_send(worker->channel, &worker->reply, -1) < 0)
        _exit(0);
    message_begin(&worker->reply, next_type);
}

static struct naming_settings take_settings(struct naming_worker *worker, struct received *request)
{
    struct naming_settings settings;
    received_get(request, &settings);
    for (uint32_t i = 0; i < settings.directory_count; i++) {
        const char *directory = cursor_string(&request->body);
        if (!worker->finder)
            vector_push(&worker->directories, must_strdup(directory));
    }
    if (!worker->finder) {
        asked_files_init(&worker->files, worker->channel);
        worker->finder = debug_finder_create(&worker->directories, &worker->files.access);
    }
    asked_files_allow_downloads(&worker->files, settings.may_download && !settings.is_draft);
    return settings;
}

static void report_progress(struct naming_worker *worker, size_t done, int64_t cpu_time_needed)
{
    struct naming_progress_report report = {done, cpu_time_needed};
    message_begin(&worker->reply, NAMING_PROGRESS);
    message_put(&worker->reply, &report);
    send_reply(worker, NAMED_ADDRESSES);
}

static void put_frames(struct naming_worker *worker, struct file_symbols *symbols, uint64_t address)
{
    uint8_t is_named = file_symbols_lookup(symbols, address, &worker->frames);
    message_put(&worker->reply, &address);
    message_put(&worker->reply, &is_named);
    message_put(&worker->reply, &(uint16_t){worker->frames.count});
    vector_for_each(frame, &worker->frames)
        symbol_frame_put(frame, &worker->reply);
}

static void look_up_all(struct naming_worker *worker, struct file_symbols *symbols,
                        u64_vector *addresses)
{
    int64_t time_limit = file_symbols_time_limit(symbols);
    int64_t deadline = clock_read(CLOCK_THREAD_CPUTIME_ID) + time_limit;
    report_progress(worker, 0, time_limit);
    file_symbols_begin_batch(symbols, addresses);
    for (size_t done = 0; done < addresses->count; done++) {
        if (done % ADDRESSES_BETWEEN_CHECKS == 0 && clock_read(CLOCK_THREAD_CPUTIME_ID) > deadline)
            break;
        put_frames(worker, symbols, addresses->items[done]);
        if (worker->reply.body.count >= PART_SIZE) {
            send_reply(worker, NAMED_ADDRESSES);
            report_progress(worker, done, time_limit);
            /* The addresses are in order, so most pages that were read are done with. */
            file_symbols_trim(symbols, false);
        }
    }
    send_reply(worker, NAMING_DONE);
}

/* What a draft has opened without a download must not stand in for what has one. */
static bool puts_off_downloads(struct naming_settings settings)
{
    return settings.is_draft && settings.may_download;
}

static int open_symbols(struct naming_worker *worker, const struct handed_file *handed,
                        struct naming_settings settings, struct open_file **file)
{
    uint64_t id = puts_off_downloads(settings) ? ~handed->id : handed->id;
    if (!(*file = open_files_find(&worker->open_files, id))) {
        AUTO_BINARY struct binary *binary = NULL;
        int result = handed_file_parse(handed, &binary);
        if (result != 0)
            return result;
        *file = open_files_add(&worker->open_files, id, binary, settings.level,
                               settings.may_use_other_files ? worker->finder : NULL);
    }
    file_symbols_skip_dwarf((*file)->symbols, settings.is_draft);
    return 0;
}

static void take_numbers(struct received *request, u64_vector *numbers)
{
    vector_resize(numbers, cursor_remaining(&request->body) / sizeof(uint64_t));
    cursor_copy(&request->body, numbers->items, numbers->count * sizeof(uint64_t));
}

/* -ESTALE if the file has been overwritten, and -EAGAIN if only a debug file has. */
static int name_in_file(struct naming_worker *worker, struct received *request,
                        struct naming_outcome *outcome)
{
    int64_t start_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct naming_settings settings = take_settings(worker, request);
    CLEANUP(handed_file_close) struct handed_file handed = handed_file_take(request);
    AUTO_VECTOR u64_vector addresses = {0};
    take_numbers(request, &addresses);
    struct open_file *file;
    int result = open_symbols(worker, &handed, settings, &file);
    if (result < 0)
        return handed_file_has_changed(&handed) ? -ESTALE : result;

    if (handed_file_is_intact(&handed, file->binary))
        look_up_all(worker, file->symbols, &addresses);
    result = !handed_file_is_intact(&handed, file->binary) ? -ESTALE
             : !file_symbols_are_intact(file->symbols)     ? -EAGAIN
                                                           : 0;
    if (result < 0) {
        open_files_close(&worker->open_files, file);
        return result;
    }
    outcome->has_lines = file_symbols_have_lines(file->symbols);
    outcome->has_more =
        file_symbols_are_holding_back(file->symbols) || puts_off_downloads(settings);
    int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start_time;
    log_debug("named %zu addresses of %s in %.1f ms, keeping %zu KiB", addresses.count,
              file->binary->path, (double)cost / MILLISECOND,
              file_symbols_memory(file->symbols) >> 10);
    open_files_put(&worker->open_files, file, cost);
    return 0;
}

static void name_addresses(struct naming_worker *worker, struct received *request)
{
    struct naming_outcome outcome = {0};
    outcome.result = name_in_file(worker, request, &outcome);
    message_put(&worker->reply, &outcome);
}

static void name_variable(struct naming_worker *worker, struct received *request)
{
    int64_t start_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct naming_settings settings = take_settings(worker, request);
    CLEANUP(handed_file_close) struct handed_file handed = handed_file_take(request);
    uint64_t address = cursor_u64(&request->body);
    struct open_file *file;
    if (open_symbols(worker, &handed, settings, &file) < 0)
        return;
    AUTO_FREE char *name = file_symbols_variable(file->symbols, address);
    if (name && handed_file_is_intact(&handed, file->binary))
        message_put_text(&worker->reply, name);
    open_files_put(&worker->open_files, file, clock_read(CLOCK_THREAD_CPUTIME_ID) - start_time);
}

static void find_file(struct naming_worker *worker, struct received *request)
{
    take_settings(worker, request);
    bool is_kernel = cursor_u8(&request->body);
    AUTO_FREE char *build_id = must_strdup(cursor_string(&request->body));
    AUTO_FREE char *path = must_strdup(cursor_string(&request->body));
    AUTO_BINARY struct binary *found = NULL;
    if (is_kernel)
        debug_file_for_kernel(worker->finder, build_id, path, &found);
    else
        debug_file_for_build_id(worker->finder, build_id, path, &found);
    message_put_text(&worker->reply, found ? found->path : "");
}

/* The reply is empty if the file is no binary, or was overwritten meanwhile. */
static void describe_file(struct naming_worker *worker, struct received *request)
{
    int64_t start_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct naming_settings settings = take_settings(worker, request);
    CLEANUP(handed_file_close) struct handed_file handed = handed_file_take(request);
    enum code_detail detail = cursor_u8(&request->body);
    AUTO_VECTOR u64_vector offsets = {0};
    take_numbers(request, &offsets);
    struct open_file *file;
    if (open_symbols(worker, &handed, settings, &file) < 0)
        return;
    describe_code(file->binary, file->symbols, detail, &offsets, &worker->reply.body);
    if (handed_file_is_intact(&handed, file->binary) && file_symbols_are_intact(file->symbols)) {
        open_files_put(&worker->open_files, file, clock_read(CLOCK_THREAD_CPUTIME_ID) - start_time);
    } else {
        worker->reply.body.count = 0;
        open_files_close(&worker->open_files, file);
    }
}

/* With an anchor, each mapping starts at the symbol of that name, as the kernel's does. */
static void examine_file(struct naming_worker *worker, struct received *request)
{
    CLEANUP(handed_file_close) struct handed_file handed = handed_file_take(request);
    const char *anchor = cursor_string(&request->body);
    AUTO_BINARY struct binary *binary = NULL;
    handed_file_parse(&handed, &binary);
    message_put_text(&worker->reply, binary ? binary->build_id : "");
    uint64_t anchor_address = 0;
    bool has_anchor = binary && anchor[0] && elf_symbol_address(binary, anchor, &anchor_address);
    for (struct profile_mapping mapping; received_get(request, &mapping);) {
        struct mapping_fit fit = {mapping.start - anchor_address, has_anchor, false};
        if (binary && !anchor[0]) {
            fit.is_whole_segment = mapping_is_whole_segment(&mapping, binary, &fit.bias);
            fit.has_bias = mapping_load_bias(&mapping, binary, &fit.bias) == 0;
        }
        message_put(&worker->reply, &fit);
    }
}

static void demangle_all(struct naming_worker *worker, struct received *request)
{
    for (demangled_name name; cursor_remaining(&request->body);)
        message_put_text(&worker->reply, demangle(cursor_string(&request->body), name));
}

static void name_generated_code(struct naming_worker *worker, struct received *request)
{
    struct jit_request asked;
    received_get(request, &asked);
    int perf_map = asked.has_perf_map ? take_enveloped_file(request) : -1;
    int jitdump = asked.has_jitdump ? take_enveloped_file(request) : -1;
    struct jit_symbols *symbols =
        jit_symbols_open(&worker->jit, asked.pid, asked.start_time, perf_map, jitdump);
    message_put(&worker->reply, &(uint8_t){jit_symbols_have_lines(symbols)});
    CLEANUP(interner_deinit) struct interner versions = {0};
    for (struct jit_query query; received_get(request, &query);) {
        uint64_t key[] = {query.address, jit_symbols_version(symbols, query.address, query.time)};
        uint32_t known_count = interner_count(&versions);
        uint32_t number = interner_add(&versions, key, sizeof(key));
        message_put(&worker->reply, &number);
        if (number < known_count)
            continue;
        struct symbol_frame frame;
        uint8_t is_named = jit_symbols_lookup(symbols, query.address, query.time, &frame);
        message_put(&worker->reply, &is_named);
        if (is_named)
            symbol_frame_put(&frame, &worker->reply);
    }
    jit_symbols_close(&worker->jit, symbols);
}

static void serve(struct channel *channel)
{
    static void (*const handlers[])(struct naming_worker *, struct received *) = {
        [NAME_ADDRESSES] = name_addresses,
        [FIND_FILE] = find_file,
        [NAME_VARIABLE] = name_variable,
        [DESCRIBE_CODE] = describe_file,
        [EXAMINE_FILE] = examine_file,
        [DEMANGLE] = demangle_all,
        [NAME_GENERATED_CODE] = name_generated_code,
    };
    struct naming_worker worker = {channel, .reply.type = NAMING_DONE};
    for (struct received request; worker_await_request(channel, &request, NULL, NULL) == 0 &&
                                  request.type < ARRAY_COUNT(handlers);
         send_reply(&worker, NAMING_DONE))
        handlers[request.type](&worker, &request);
}

const struct worker_kind naming_worker_kind = {"bpfprof-names", .memory_limit = 2ULL << 30,
                                               .serve = serve};
