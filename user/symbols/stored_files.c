#include "symbols/stored_files.h"

#include <errno.h>

#include "base/log.h"

#define CPU_TIME_LIMIT (30 * SECOND)

struct target_file *stored_file_open(struct naming_link *link, const char *path)
{
    CLEANUP(opened_file_deinit)
    struct opened_file opened = naming_link_open(link, OPEN_BINARY, NULL, path);
    return TAKE(opened.file, NULL);
}

static struct target_file *find(struct naming_link *link, bool is_kernel, const char *build_id,
                                const char *path)
{
    struct received reply;
    naming_link_begin(link, FIND_FILE, link->options->level, true);
    message_put(&link->request, &(uint8_t){is_kernel});
    message_put_text(&link->request, build_id);
    message_put_text(&link->request, path);
    int result = naming_link_ask_once(link, NULL, CPU_TIME_LIMIT, &reply);
    if (result < 0)
        log_warning("cannot look for %s: %s", path, worker_failure_text(result));
    const char *found = result < 0 ? "" : cursor_string(&reply.body);
    return found[0] && strlen(found) < PATH_MAX ? stored_file_open(link, found) : NULL;
}

struct target_file *stored_file_find(struct naming_link *link, const char *build_id,
                                     const char *path)
{
    return find(link, false, build_id, path);
}

struct target_file *stored_file_find_kernel(struct naming_link *link, const char *build_id,
                                            const char *name)
{
    return find(link, true, build_id, name);
}

int stored_file_examine(struct naming_link *link, struct target_file *file, const char *anchor,
                        const struct profile_mapping *mappings, size_t count,
                        struct mapping_fit *fits)
{
    struct received reply;
    message_begin(&link->request, EXAMINE_FILE);
    target_file_put(file, &link->request);
    message_put_text(&link->request, anchor);
    message_put_bytes(&link->request, mappings, count * sizeof(*mappings));
    int result = naming_link_ask_once(link, file, CPU_TIME_LIMIT, &reply);
    if (result == 0 && (!target_file_set_build_id(file, cursor_string(&reply.body)) ||
                        !cursor_copy(&reply.body, fits, count * sizeof(*fits))))
        result = worker_reject(&link->worker);
    if (result < 0)
        log_warning("not using %s: %s", file->path, worker_failure_text(result));
    return result;
}

int stored_file_read_code(struct naming_link *link, struct target_file *file,
                          enum code_detail detail, const u64_vector *offsets,
                          struct machine_code *code)
{
    struct received reply;
    naming_link_begin(link, DESCRIBE_CODE, NAMING_FULL, true);
    target_file_put(file, &link->request);
    message_put(&link->request, &(uint8_t){detail});
    message_put_bytes(&link->request, offsets->items, offsets->count * sizeof(uint64_t));
    int result = naming_link_ask_once(link, file, CPU_TIME_LIMIT, &reply);
    if (result == 0 && !cursor_remaining(&reply.body))
        return -ENOEXEC;
    if (result == 0 && machine_code_parse(reply.body.bytes, offsets->count, code) < 0)
        result = worker_reject(&link->worker);
    if (result < 0)
        log_warning("cannot read the code of %s: %s", file->path, worker_failure_text(result));
    return result;
}
