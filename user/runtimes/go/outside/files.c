#include "runtimes/go/outside/files.h"

#include <errno.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/log.h"
#include "files/opener.h"

enum {
    SITES_IN_A_REQUEST = 4096,
    MOST_SITES = 1 << 20,
    MOST_SITE_BYTES = 64 << 20,
    LARGEST_STRUCT = 4096,
    LARGEST_FRAME = 1 << 30,
};

static const struct go_known_site no_site = {.function = "", .file = ""};

void go_files_init(struct go_files *files)
{
    *files = (struct go_files){.opener.kind = &opener_kind, .parser.kind = &go_worker_kind};
}

static void destroy_file(struct go_file *file)
{
    target_file_release(file->target);
    table_deinit(&file->sites);
    interner_deinit(&file->kept);
    free(file);
}

void go_files_deinit(struct go_files *files)
{
    worker_stop(&files->opener);
    worker_stop(&files->parser);
    table_for_each(entry, &files->by_mapping)
        destroy_file(entry->pointer);
    table_deinit(&files->by_mapping);
    roots_deinit(&files->roots);
    message_deinit(&files->request);
}

void go_files_prune(struct go_files *files)
{
    AUTO_VECTOR u64_vector unused = {0};
    table_for_each(entry, &files->by_mapping)
        if (!((struct go_file *)entry->pointer)->users)
            vector_push(&unused, entry->key);
    vector_for_each(key, &unused) {
        destroy_file(table_get_pointer(&files->by_mapping, *key));
        table_remove(&files->by_mapping, *key);
    }
    roots_prune(&files->roots);
}

static void begin_request(struct go_files *files, const struct go_file *file,
                          enum go_request_type type, struct go_request asked)
{
    message_begin(&files->request, type);
    target_file_put(file->target, &files->request);
    message_put(&files->request, &asked);
}

static int ask_parser(struct go_files *files, const struct go_file *file, struct received *reply)
{
    struct worker_limits limits = {10 * SECOND, target_file_stall_time(file->target)};
    int result = worker_ask(&files->parser, &files->request, limits, reply);
    if (result < 0)
        return result;
    result = (int32_t)cursor_u32(&reply->body);
    return result > 0 || result < -4095 ? worker_reject(&files->parser) : result;
}

/* Offsets need no check, as they are only ever used through a cursor. */
static bool make_safe(struct go_internals *internals)
{
    for (size_t i = 0; i < GO_MAX_WAIT_REASONS; i++)
        internals->wait_reasons[i][sizeof(internals->wait_reasons[i]) - 1] = '\0';
    const struct go_heap_fields *heap = &internals->heap;
    return MAX(MAX(internals->g.size, heap->span_size), MAX(heap->special_size, heap->sudog_size)) <
           LARGEST_STRUCT;
}

static int describe(struct go_files *files, struct go_file *file, struct go_request asked)
{
    struct received reply;
    begin_request(files, file, ASK_FOR_GO_BINARY, asked);
    int result = ask_parser(files, file, &reply);
    if (result < 0)
        return result;
    AUTO_FREE struct go_description *description = must_calloc(1, sizeof(*description));
    bool is_whole = received_get(&reply, description);
    description->build_id[sizeof(description->build_id) - 1] = '\0';
    if (!is_whole || !make_safe(&description->internals) ||
        !target_file_set_build_id(file->target, description->build_id))
        return worker_reject(&files->parser);
    file->mapped_address = asked.start - description->bias;
    file->internals = description->internals;
    return 0;
}

/* The request for the opener has been written. */
static struct go_file *open_file(struct go_files *files, uint64_t key, struct go_request asked)
{
    struct go_file *file = must_calloc(1, sizeof(*file));
    table_insert(&files->by_mapping, key)->pointer = file;
    struct received reply;
    if ((file->result = worker_ask(&files->opener, &files->request, OPENER_LIMITS, &reply)) < 0)
        return file;
    CLEANUP(opened_file_deinit)
    struct opened_file opened = opener_read_reply(&reply, &files->roots, NULL);
    file->target = TAKE(opened.file, NULL);
    file->result = opened.result == -ENOEXEC  ? -ENOENT
                   : opened.result == -ENOENT ? -ESTALE
                                              : opened.result ?: describe(files, file, asked);
    if (file->result < 0)
        target_file_release(TAKE(file->target, NULL));
    return file;
}

struct go_file *go_files_find(struct go_files *files, pid_t pid,
                              const struct mapping_report *mapping, bool is_program)
{
    uint64_t facts[] = {mapping->device, mapping->inode, mapping->offset,
                        hash_bytes(mapping->path, strlen(mapping->path))};
    uint64_t key = hash_bytes(facts, sizeof(facts));
    struct go_file *known = table_get_pointer(&files->by_mapping, key);
    if (known)
        return known;
    struct mapped_file_query query = {
        .pid = pid,
        .is_program = is_program,
        .start = mapping->start,
        .end = mapping->end,
        .device = mapping->device,
        .inode = mapping->inode,
        .seen_at = clock_read(CLOCK_MONOTONIC),
    };
    opener_ask_for_mapped_file(&query, mapping->path, &files->roots, &files->request);
    return open_file(files, key,
                     (struct go_request){mapping->start, mapping->end, mapping->offset});
}

struct go_file *go_files_find_by_path(struct go_files *files, const char *path)
{
    uint64_t key = hash_bytes(path, strlen(path));
    opener_ask_for_path(OPEN_BINARY, NULL, path, &files->request);
    return table_get_pointer(&files->by_mapping, key)
               ?: open_file(files, key, (struct go_request){0});
}

static const void *keep(struct go_file *file, const void *data, size_t size)
{
    return interner_data(&file->kept, interner_add(&file->kept, data, size));
}

static const char *keep_text(struct go_file *file, struct cursor *cursor)
{
    const char *text = cursor_string(cursor);
    return keep(file, text, strlen(text));
}

static int ask_for_sites(struct go_files *files, struct go_file *file, const u64_vector *addresses)
{
    struct received reply;
    begin_request(files, file, ASK_FOR_GO_SITES, (struct go_request){0});
    message_put_bytes(&files->request, addresses->items, addresses->count * sizeof(uint64_t));
    int result = ask_parser(files, file, &reply);
    if (result < 0)
        return result;
    vector_for_each(address, addresses) {
        struct go_known_site known;
        received_get(&reply, &known.site);
        known.function = keep_text(file, &reply.body);
        known.file = keep_text(file, &reply.body);
        if (reply.body.failed)
            return worker_reject(&files->parser);
        if (known.site.frame_size < 0 || known.site.frame_size > LARGEST_FRAME)
            known.site.flags = 0;
        table_insert(&file->sites, *address)->pointer = (void *)keep(file, &known, sizeof(known));
    }
    return 0;
}

void go_files_learn_sites(struct go_files *files, struct go_file *file, const uint64_t *addresses,
                          size_t count)
{
    AUTO_VECTOR u64_vector unknown = {0};
    for (size_t i = 0; i < count && file->result == 0 && file->sites.count < MOST_SITES &&
                       file->kept.stored_bytes < MOST_SITE_BYTES;
         i++) {
        struct table_entry *entry = table_insert(&file->sites, addresses[i]);
        if (!entry->pointer) {
            entry->pointer = (void *)&no_site;
            vector_push(&unknown, addresses[i]);
        }
        if (!unknown.count || (unknown.count < SITES_IN_A_REQUEST && i + 1 < count))
            continue;
        if ((file->result = ask_for_sites(files, file, &unknown)) < 0)
            log_warning("cannot read %s: %s", file->target->path,
                        worker_failure_text(file->result));
        unknown.count = 0;
    }
}

const struct go_known_site *go_files_site(struct go_files *files, struct go_file *file,
                                          uint64_t address)
{
    const struct go_known_site *known = table_get_pointer(&file->sites, address);
    if (known)
        return known;
    go_files_learn_sites(files, file, &address, 1);
    return table_get_pointer(&file->sites, address) ?: &no_site;
}
