#include "capture/probes/probed_files.h"

#include <errno.h>

#include "base/hash.h"

#define SEARCH_TIME (20 * SECOND)

void probed_files_init(struct probed_files *files, const struct probe_plans *plans,
                       const struct naming_options *naming)
{
    *files = (struct probed_files){.plans = plans};
    if (naming)
        files->naming.debug_directories = naming->debug_directories;
    naming_link_init(&files->link, &files->naming);
    files->link.worker.kind = &probe_search_kind;
}

void probed_files_deinit(struct probed_files *files)
{
    table_for_each(entry, &files->by_identity) {
        struct probed_file *file = entry->pointer;
        for (size_t plan = 0; plan < files->plans->count; plan++)
            vector_deinit(&file->probes[plan]);
        vector_deinit(&file->needs);
        close_descriptor(&file->handle);
        free(file->path);
        free(file);
    }
    table_deinit(&files->by_identity);
    naming_link_deinit(&files->link);
    roots_deinit(&files->roots);
}

static void write_request(struct probed_files *files, const struct probe_plan *plan,
                          const struct target_file *target)
{
    struct message *request = &files->link.request;
    const text_vector *directories = &files->naming.debug_directories;
    struct probe_request header = {plan->find, directories->count, plan->words.count};
    message_begin(request, 0);
    message_put(request, &header);
    vector_for_each(directory, directories)
        message_put_text(request, *directory);
    vector_for_each(word, &plan->words)
        message_put_text(request, *word);
    target_file_put(target, request);
}

static int search(struct probed_files *files, size_t plan, const struct target_file *target,
                  struct probed_file *file)
{
    struct received reply;
    struct probe_reply header;
    write_request(files, &files->plans->items[plan], target);
    int result = naming_link_ask_once(&files->link, target, SEARCH_TIME, &reply);
    if (result < 0)
        return result;
    if (!received_get(&reply, &header) || header.probe_count > MOST_PROBES_IN_FILE ||
        header.result > 0)
        return worker_reject(&files->link.worker);
    AUTO_VECTOR uprobe_vector probes = {0};
    for (struct uprobe probe; probes.count < header.probe_count;) {
        if (!received_get(&reply, &probe) || probe.file_offset >= (uint64_t)target->status.st_size)
            return worker_reject(&files->link.worker);
        vector_push(&probes, probe);
    }
    struct span needs = cursor_bytes(&reply.body, cursor_remaining(&reply.body));
    file->needs.count = 0;
    vector_append(&file->needs, needs.data, needs.size);
    file->probes[plan] = TAKE(probes, (uprobe_vector){0});
    files->found[plan] |= header.result ? 0 : header.found;
    return header.result;
}

static struct probed_file *search_new_file(struct probed_files *files, struct opened_file *opened)
{
    struct probed_file *file = must_calloc(1, sizeof(*file));
    *file = (struct probed_file){.path = must_strdup(opened->file->path), .handle = -1};
    size_t count = 0;
    for (size_t plan = 0; plan < files->plans->count; plan++) {
        int result = search(files, plan, opened->file, file);
        if (result < 0 && files->plans->items[plan].find)
            log_warning("cannot probe %s: %s", file->path,
                        result == -E2BIG ? "too many places in it match"
                                         : worker_failure_text(result));
        count += file->probes[plan].count;
    }
    if (count && (file->handle = TAKE(opened->handle, -1)) < 0)
        log_warning("cannot probe %s: it is on a remote file system; copy it to a local disk",
                    file->path);
    log_debug("%zu places to probe in %s", count, file->path);
    return file;
}

struct probed_file *probed_files_find_mapped(struct probed_files *files, pid_t pid,
                                             const struct mapping_report *mapping)
{
    struct mapped_file_query query = {pid,
                                      .start = mapping->start,
                                      .end = mapping->end,
                                      .device = mapping->device,
                                      .inode = mapping->inode,
                                      .seen_at = clock_read(CLOCK_MONOTONIC)};
    struct received reply;
    opener_ask_for_mapped_file(&query, mapping->path, &files->roots, &files->link.request);
    int result = worker_ask(&files->link.opener, &files->link.request, OPENER_LIMITS, &reply);
    CLEANUP(opened_file_deinit) struct opened_file opened = {result, .handle = -1};
    if (result == 0)
        opened = opener_read_reply(&reply, &files->roots, NULL);
    if (!opened.file) {
        log_debug("cannot open %s to probe it: %s", mapping->path,
                  worker_failure_text(opened.result));
        return NULL;
    }
    const struct stat *status = &opened.file->status;
    uint64_t facts[] = {status->st_dev, status->st_ino, status->st_size,
                        timespec_nanoseconds(status->st_mtim)};
    uint64_t identity = hash_bytes(facts, sizeof(facts));
    struct probed_file *file = table_get_pointer(&files->by_identity, identity);
    if (!file) {
        file = search_new_file(files, &opened);
        table_insert(&files->by_identity, identity)->pointer = file;
    }
    opened_file_deinit(&opened);
    roots_prune(&files->roots);
    return file;
}

struct probed_file *probed_files_find_path(struct probed_files *files, const char *path)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    struct stat status;
    if (!real_path || stat(real_path, &status) < 0)
        return NULL;
    struct mapping_report mapping = {
        .device = status.st_dev, .inode = status.st_ino, .path = real_path};
    return probed_files_find_mapped(files, getpid(), &mapping);
}
