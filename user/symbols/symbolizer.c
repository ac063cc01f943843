#include "symbols/symbolizer.h"

#include "base/log.h"
#include "base/text.h"
#include "profile/profile.h"
#include "symbols/answers.h"
#include "symbols/open_files.h"

#define LIFETIME (3600 * SECOND)

enum {
    KEPT_ANSWERS_MEMORY = 10 << 20,
    BATCH_ANSWERS_MEMORY = 256 << 20,
    ADDRESSES_BETWEEN_CHECKS = 16,
};

struct symbolizer {
    struct naming_options options;
    struct interner directories;
    int64_t expiry;
    struct debug_finder *finder;
    struct open_files open_files;
    struct answers answers;
    struct table flags; /* by binary ID */
    struct demangler demangler;
    symbol_frames frames;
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

static void forget_answers(struct symbolizer *symbolizer)
{
    answers_deinit(&symbolizer->answers);
    table_deinit(&symbolizer->flags);
}

static void forget_everything(struct symbolizer *symbolizer)
{
    forget_answers(symbolizer);
    open_files_deinit(&symbolizer->open_files);
    debug_finder_destroy(symbolizer->finder);
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    forget_everything(symbolizer);
    vector_deinit(&symbolizer->options.debug_directories);
    vector_deinit(&symbolizer->frames);
    interner_deinit(&symbolizer->directories);
    free(symbolizer);
}

void symbolizer_expire(struct symbolizer *symbolizer)
{
    const struct naming_options *options = &symbolizer->options;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (now < symbolizer->expiry)
        return;
    forget_everything(symbolizer);
    symbolizer->expiry = now + LIFETIME;
    symbolizer->finder = debug_finder_create(
        &options->debug_directories,
        options->use_debuginfod ? downloader_create(options->debuginfod_time_limit,
                                                    options->progress, options->progress_context)
                                : NULL);
}

struct debug_finder *symbolizer_finder(struct symbolizer *symbolizer)
{
    return symbolizer->finder;
}

static void put_bare_addresses(struct symbolizer *symbolizer, const struct binary *binary,
                               const u64_vector *addresses, size_t first)
{
    for (size_t i = first; i < addresses->count; i++) {
        uint64_t address = addresses->items[i];
        AUTO_FREE char *name = offset_name(binary->path, address);
        symbolizer->frames.count = 0;
        vector_push(&symbolizer->frames, {.name = name, .system_name = "", .file = ""});
        answers_put(&symbolizer->answers, binary->id, address, &symbolizer->frames, false,
                    &symbolizer->demangler);
    }
}

static void look_up_all(struct symbolizer *symbolizer, const struct open_file *file,
                        u64_vector *addresses)
{
    const struct naming_options *options = &symbolizer->options;
    AUTO_FREE char *activity =
        text_make_printable(must_format("naming %s", path_base_name(file->binary->path)));
    int64_t deadline = clock_read(CLOCK_THREAD_CPUTIME_ID);
    deadline += file_symbols_begin_batch(file->symbols, addresses);
    size_t done = 0;
    for (; done < addresses->count && answers_memory(&symbolizer->answers) < BATCH_ANSWERS_MEMORY;
         done++) {
        if (done % ADDRESSES_BETWEEN_CHECKS == 0) {
            if (options->progress)
                options->progress(options->progress_context, activity, done, addresses->count);
            if (clock_read(CLOCK_THREAD_CPUTIME_ID) > deadline)
                break;
        }
        uint64_t address = addresses->items[done];
        bool is_named = file_symbols_lookup(file->symbols, address, &symbolizer->frames);
        answers_put(&symbolizer->answers, file->binary->id, address, &symbolizer->frames, is_named,
                    &symbolizer->demangler);
    }
    if (done < addresses->count)
        log_warning("naming %s takes too much time or memory; some of its addresses stay bare",
                    file->binary->path);
    put_bare_addresses(symbolizer, file->binary, addresses, done);
    demangler_rest(&symbolizer->demangler);
}

/* Fails if one of the files changed under the look-ups. */
static bool resolve_from_files(struct symbolizer *symbolizer, struct binary *binary,
                               u64_vector *addresses, unsigned *flags)
{
    int64_t start_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct open_files *set = &symbolizer->open_files;
    struct open_file *file =
        open_files_get(set, binary, symbolizer->options.level, symbolizer->finder);
    look_up_all(symbolizer, file, addresses);
    if (!file_symbols_are_intact(file->symbols)) {
        open_files_close(set, file);
        return false;
    }
    if (file_symbols_have_lines(file->symbols))
        *flags |= MAPPING_HAS_FILENAMES | MAPPING_HAS_LINE_NUMBERS | MAPPING_HAS_INLINE_FRAMES;
    int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start_time;
    log_debug("named %zu addresses of %s in %.1f ms, keeping %zu KiB", addresses->count,
              binary->path, (double)cost / MILLISECOND, file_symbols_memory(file->symbols) >> 10);
    open_files_put(set, file, cost);
    return true;
}

static void find_new_addresses(const struct symbolizer *symbolizer, const struct binary *binary,
                               const u64_vector *addresses, u64_vector *fresh)
{
    vector_for_each(address, addresses)
        if (!answers_have(&symbolizer->answers, binary->id, *address))
            vector_push(fresh, *address);
    vector_sort(fresh, compare_numbers);
    size_t kept = 0;
    vector_for_each(address, fresh)
        if (!kept || *address != fresh->items[kept - 1])
            fresh->items[kept++] = *address;
    fresh->count = kept;
}

unsigned symbolizer_resolve(struct symbolizer *symbolizer, struct binary *binary,
                            const u64_vector *addresses)
{
    if (answers_memory(&symbolizer->answers) > KEPT_ANSWERS_MEMORY ||
        symbolizer->flags.count > KEPT_ANSWERS_MEMORY / 256)
        forget_answers(symbolizer);
    AUTO_VECTOR u64_vector fresh = {0};
    find_new_addresses(symbolizer, binary, addresses, &fresh);
    const struct table_entry *known = table_find(&symbolizer->flags, binary->id);
    if (known && !fresh.count)
        return known->value;

    unsigned flags = symbolizer->options.level == NAMING_NONE ? 0 : MAPPING_HAS_FUNCTIONS;
    /* If only a debug file changed, a second attempt finds what is there now. */
    bool is_resolved = false;
    for (int attempt = 0; attempt < 2 && !is_resolved && binary_is_intact(binary); attempt++)
        is_resolved = resolve_from_files(symbolizer, binary, &fresh, &flags);
    if (!is_resolved)
        put_bare_addresses(symbolizer, binary, &fresh, 0);
    return table_insert(&symbolizer->flags, binary->id)->value |= flags;
}

bool symbolizer_frames(const struct symbolizer *symbolizer, const struct binary *binary,
                       uint64_t address, symbol_frames *frames)
{
    return answers_get(&symbolizer->answers, binary->id, address, frames);
}
