#include "symbols/symbolizer.h"

#include <errno.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/text.h"
#include "profile/profile.h"
#include "symbols/demangling.h"

#define LIFETIME (3600 * SECOND)
/* The worker stops by itself once it has used what it said that it needs. This is on top of that.
 */
#define SPARE_CPU_TIME (30 * SECOND)
#define MOST_CPU_TIME_NEEDED (640 * SECOND)

enum {
    KEPT_NAMES_MEMORY = 10 << 20,
    BATCH_NAMES_MEMORY = 256 << 20,
    MOST_ADDRESSES_AT_ONCE = MESSAGE_MAX_SIZE / sizeof(uint64_t) / 2,
    MOST_FRAMES_OF_AN_ADDRESS = 512,
};

/* How much of a file is still read. Each time that it is the end of a worker, that is less. */
enum trust {
    TRUST_EVERYTHING,
    TRUST_OWN_SYMBOLS,
    TRUST_NOTHING,
};

struct symbolizer {
    struct naming_options options;
    struct interner directories;
    int64_t expiry;
    struct naming_link link;
    struct name_cache names;
    struct table flags;        /* by file ID */
    struct table trust;        /* by file ID, for those that have lost some */
    struct table only_drafted; /* the IDs of files that have more to tell than drafts asked */
    symbol_frames frames;
    char *bare_name;
};

/* The addresses that are asked for, in order. */
struct batch {
    struct target_file *file;
    u64_vector addresses;
    struct naming_outcome outcome;
};

struct symbolizer *symbolizer_create(const struct naming_options *options)
{
    struct symbolizer *symbolizer = must_calloc(1, sizeof(*symbolizer));
    symbolizer->options = *options;
    symbolizer->options.debug_directories = (text_vector){0};
    vector_for_each(directory, &options->debug_directories)
        vector_push(&symbolizer->options.debug_directories,
                    interner_data(&symbolizer->directories,
                                  interner_add_text(&symbolizer->directories, *directory)));
    symbolizer_expire(symbolizer);
    return symbolizer;
}

static void forget_names(struct symbolizer *symbolizer)
{
    name_cache_deinit(&symbolizer->names);
    table_deinit(&symbolizer->flags);
    table_deinit(&symbolizer->only_drafted);
}

static void forget_everything(struct symbolizer *symbolizer)
{
    forget_names(symbolizer);
    table_deinit(&symbolizer->trust);
    naming_link_deinit(&symbolizer->link);
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    forget_everything(symbolizer);
    vector_deinit(&symbolizer->options.debug_directories);
    vector_deinit(&symbolizer->frames);
    interner_deinit(&symbolizer->directories);
    free(symbolizer->bare_name);
    free(symbolizer);
}

void symbolizer_expire(struct symbolizer *symbolizer)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (now < symbolizer->expiry)
        return;
    forget_everything(symbolizer);
    symbolizer->expiry = now + LIFETIME;
    naming_link_init(&symbolizer->link, &symbolizer->options);
}

void symbolizer_set_drafting(struct symbolizer *symbolizer, bool is_drafting)
{
    symbolizer->link.is_drafting = is_drafting;
}

const struct naming_options *symbolizer_options(const struct symbolizer *symbolizer)
{
    return &symbolizer->options;
}

struct naming_link *symbolizer_link(struct symbolizer *symbolizer)
{
    return &symbolizer->link;
}

static void make_bare_frame(struct symbolizer *symbolizer, const struct target_file *file,
                            uint64_t address, symbol_frames *frames)
{
    free(symbolizer->bare_name);
    symbolizer->bare_name = offset_name(file->path, address);
    frames->count = 0;
    vector_push(frames, {.name = symbolizer->bare_name, .system_name = "", .file = ""});
}

static void put_bare(struct symbolizer *symbolizer, const struct target_file *file,
                     uint64_t address)
{
    make_bare_frame(symbolizer, file, address, &symbolizer->frames);
    name_cache_put(&symbolizer->names, file->id, address, &symbolizer->frames, false,
                   symbolizer->link.is_drafting);
}

static bool accepts_drafts(const struct symbolizer *symbolizer, const struct target_file *file)
{
    return symbolizer->link.is_drafting || !table_find(&symbolizer->only_drafted, file->id);
}

static bool take_named_addresses(struct symbolizer *symbolizer, const struct batch *batch,
                                 struct cursor *part)
{
    while (cursor_remaining(part)) {
        uint64_t address = cursor_u64(part);
        bool is_named = cursor_u8(part);
        unsigned count = cursor_u16(part);
        if (!count || count > MOST_FRAMES_OF_AN_ADDRESS || !batch->addresses.items ||
            !bsearch(&address, batch->addresses.items, batch->addresses.count, sizeof(address),
                     compare_numbers))
            return false;
        for (symbolizer->frames.count = 0; symbolizer->frames.count < count;)
            vector_push(&symbolizer->frames, symbol_frame_take(part));
        if (!part->failed && name_cache_memory(&symbolizer->names) < BATCH_NAMES_MEMORY)
            name_cache_put(&symbolizer->names, batch->file->id, address, &symbolizer->frames,
                           is_named, symbolizer->link.is_drafting);
    }
    return !part->failed;
}

static void take_progress(struct symbolizer *symbolizer, const struct batch *batch,
                          struct received *message)
{
    const struct naming_options *options = &symbolizer->options;
    struct naming_progress_report report;
    received_get(message, &report);
    symbolizer->link.worker.limits.cpu_time =
        SPARE_CPU_TIME + MIN(MAX(report.cpu_time_needed, 0), MOST_CPU_TIME_NEEDED);
    if (!options->progress)
        return;
    AUTO_FREE char *activity =
        text_make_printable(must_format("naming %s", path_base_name(batch->file->path)));
    options->progress(options->progress_context, activity, MIN(report.done, batch->addresses.count),
                      batch->addresses.count);
}

/* Gives a worker's failure, or what it said of the file: -ENOEXEC, -ESTALE or -EAGAIN. */
static int ask_worker(struct symbolizer *symbolizer, struct batch *batch, enum trust trust)
{
    struct naming_link *link = &symbolizer->link;
    naming_link_begin(link, NAME_ADDRESSES, symbolizer->options.level, trust == TRUST_EVERYTHING);
    target_file_put(batch->file, &link->request);
    message_put_bytes(&link->request, batch->addresses.items,
                      MIN(batch->addresses.count, MOST_ADDRESSES_AT_ONCE) * sizeof(uint64_t));
    struct received reply;
    int result = naming_link_ask(link, batch->file, SPARE_CPU_TIME, &reply);
    for (; result == 0 && reply.type != NAMING_DONE; result = naming_link_next(link, &reply)) {
        if (reply.type == NAMING_PROGRESS)
            take_progress(symbolizer, batch, &reply);
        else if (reply.type != NAMED_ADDRESSES ||
                 !take_named_addresses(symbolizer, batch, &reply.body))
            return worker_reject(&link->worker);
    }
    if (result < 0)
        return result;
    received_get(&reply, &batch->outcome);
    int stated = batch->outcome.result;
    return stated == 0 || stated == -ESTALE || stated == -EAGAIN || is_shortage(stated) ? stated
                                                                                        : -ENOEXEC;
}

static bool is_the_files_fault(const struct target_file *file, int failure)
{
    /* A disk does not stall, so then it was a debug file that did. */
    return failure == -ECHILD || failure == -ENOMEM || failure == -ETIME || failure == -EPROTO ||
           (failure == -ETIMEDOUT && file->file_system == FILE_SYSTEM_LOCAL);
}

static int name_in_open_file(struct symbolizer *symbolizer, struct batch *batch)
{
    struct target_file *file = batch->file;
    if (clock_read(CLOCK_MONOTONIC) < file->stalled_until)
        return -ETIMEDOUT;
    const struct table_entry *lost = table_find(&symbolizer->trust, file->id);
    int result = file->failure;
    for (enum trust trust = lost ? lost->value : TRUST_EVERYTHING; trust < TRUST_NOTHING;) {
        /* If only a debug file changed, a second attempt finds what is there now. */
        if ((result = ask_worker(symbolizer, batch, trust)) == -EAGAIN)
            result = ask_worker(symbolizer, batch, trust);
        if (!is_the_files_fault(file, result))
            break;
        table_insert(&symbolizer->trust, file->id)->value = ++trust;
        log_warning("%s %s: %s",
                    trust == TRUST_NOTHING ? "cannot name" : "not using the debug data of",
                    file->path, worker_failure_text(result));
    }
    return result;
}

static bool is_as_it_was(const struct stat *now, const struct stat *before)
{
    return now->st_dev == before->st_dev && now->st_ino == before->st_ino &&
           now->st_size == before->st_size &&
           timespec_nanoseconds(now->st_mtim) == timespec_nanoseconds(before->st_mtim);
}

/* `closed` is the batch's file, or a copy of it. */
static int name_in_closed_file(struct symbolizer *symbolizer, struct batch *batch,
                               const struct target_file *closed)
{
    CLEANUP(opened_file_deinit)
    struct opened_file opened =
        naming_link_open(&symbolizer->link, OPEN_BINARY, closed->root, closed->path);
    if (opened.result == -ETIMEDOUT || is_shortage(opened.result))
        return opened.result;
    if (!opened.file || !is_as_it_was(&opened.file->status, &closed->status))
        return -ESTALE;
    struct target_file *file = batch->file;
    opened.file->id = file->id;
    opened.file->failure = file->failure;
    free(TAKE(opened.file->path, must_strdup(file->path)));
    batch->file = opened.file;
    int result = name_in_open_file(symbolizer, batch);
    batch->file = file;
    return result;
}

static int name_batch(struct symbolizer *symbolizer, struct batch *batch)
{
    const struct target_file *file = batch->file;
    if (naming_should_stop(&symbolizer->options))
        return -EINTR;
    int result;
    do
        result = file->is_closed ? name_in_closed_file(symbolizer, batch, file)
                                 : name_in_open_file(symbolizer, batch);
    while (naming_link_outwait(&symbolizer->link, result));
    const struct target_file *twin = file->twin;
    return result == -ESTALE && twin ? name_in_closed_file(symbolizer, batch, twin) : result;
}

static void leave_the_rest_bare(struct symbolizer *symbolizer, const struct batch *batch,
                                int result)
{
    bool has_warned = result < 0;
    bool may_be_draft = accepts_drafts(symbolizer, batch->file);
    vector_for_each(address, &batch->addresses) {
        if (result == 0 &&
            name_cache_has(&symbolizer->names, batch->file->id, *address, may_be_draft))
            continue;
        if (!TAKE(has_warned, true))
            log_warning("naming %s takes too much time or memory; some of its addresses stay bare",
                        batch->file->path);
        put_bare(symbolizer, batch->file, *address);
    }
}

static void find_new_addresses(const struct symbolizer *symbolizer, const struct target_file *file,
                               const u64_vector *addresses, u64_vector *fresh)
{
    bool may_be_draft = accepts_drafts(symbolizer, file);
    vector_for_each(address, addresses)
        if (!name_cache_has(&symbolizer->names, file->id, *address, may_be_draft))
            vector_push(fresh, *address);
    vector_sort(fresh, compare_numbers);
    size_t kept = 0;
    vector_for_each(address, fresh)
        if (!kept || *address != fresh->items[kept - 1])
            fresh->items[kept++] = *address;
    fresh->count = kept;
}

static unsigned name_new_addresses(struct symbolizer *symbolizer, struct target_file *file,
                                   u64_vector addresses)
{
    struct batch batch = {file, .addresses = addresses};
    int result = file->failure = name_batch(symbolizer, &batch);
    if (symbolizer->link.is_drafting && (result < 0 || batch.outcome.has_more))
        table_insert(&symbolizer->only_drafted, file->id);
    /* What is not in the cache is asked for again, when the file system may be back. */
    if (result != -ETIMEDOUT && !is_shortage(result) && result != -EINTR)
        leave_the_rest_bare(symbolizer, &batch, result);
    demangle_new_symbols(&symbolizer->link, &symbolizer->names);
    unsigned flags = symbolizer->options.level == NAMING_NONE ? 0 : MAPPING_HAS_FUNCTIONS;
    if (result == 0 && batch.outcome.has_lines)
        flags |= MAPPING_HAS_FILENAMES | MAPPING_HAS_LINE_NUMBERS | MAPPING_HAS_INLINE_FRAMES;
    return table_insert(&symbolizer->flags, file->id)->value |= flags;
}

unsigned symbolizer_resolve(struct symbolizer *symbolizer, struct target_file *file,
                            const u64_vector *addresses)
{
    if (name_cache_memory(&symbolizer->names) > KEPT_NAMES_MEMORY ||
        symbolizer->flags.count > KEPT_NAMES_MEMORY / 256)
        forget_names(symbolizer);
    AUTO_VECTOR u64_vector fresh = {0};
    find_new_addresses(symbolizer, file, addresses, &fresh);
    const struct table_entry *known = table_find(&symbolizer->flags, file->id);
    unsigned flags =
        known && !fresh.count ? known->value : name_new_addresses(symbolizer, file, fresh);
    bool lacks_lines =
        symbolizer->link.is_drafting && table_find(&symbolizer->only_drafted, file->id);
    return lacks_lines ? flags & MAPPING_HAS_FUNCTIONS : flags;
}

bool symbolizer_frames(struct symbolizer *symbolizer, const struct target_file *file,
                       uint64_t address, symbol_frames *frames)
{
    bool is_named = name_cache_get(&symbolizer->names, file->id, address, frames);
    if (!frames->count)
        make_bare_frame(symbolizer, file, address, frames);
    return is_named;
}

const char *symbolizer_demangle(struct symbolizer *symbolizer, const char *symbol)
{
    uint32_t id = name_cache_add_symbol(&symbolizer->names, symbol);
    demangle_new_symbols(&symbolizer->link, &symbolizer->names);
    return name_cache_demangled(&symbolizer->names, id);
}
