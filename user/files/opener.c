#include "files/opener.h"

void opener_ask_for_mapped_file(const struct mapped_file_query *query, const char *path,
                                const struct roots *roots, struct message *request)
{
    message_begin(request, OPEN_MAPPED_FILE);
    message_put(request, query);
    message_put_text(request, path);
    table_for_each(entry, &roots->by_identity) {
        const struct root *root = entry->pointer;
        if (!root_has_device(root, query->device) ||
            request->descriptor_count == MESSAGE_MAX_DESCRIPTORS)
            continue;
        message_put(request, &root->identity);
        message_put_descriptor(request, root->directory);
    }
}

void opener_ask_for_program(pid_t pid, struct message *request)
{
    message_begin(request, OPEN_PROGRAM);
    message_put(request, &pid);
}

void opener_ask_for_path(enum open_request_type type, const struct root *root, const char *path,
                         struct message *request)
{
    message_begin(request, type);
    message_put_text(request, path);
    message_put(request, &(uint8_t){root != NULL});
    if (root)
        message_put_descriptor(request, root->directory);
}

void opener_ask_for_comparison(const struct target_file *copy, const struct target_file *original,
                               const char *debug_link, struct message *request)
{
    message_begin(request, COMPARE_FILES);
    message_put_text(request, original->build_id);
    message_put_text(request, debug_link);
    const struct target_file *files[] = {copy, original};
    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        target_file_put(files[i], request);
        if (files[i]->root)
            message_put_descriptor(request, files[i]->root->directory);
    }
}

struct opened_file opener_read_reply(struct received *reply, struct roots *roots,
                                     struct root *asked_root)
{
    struct open_reply header;
    received_get(reply, &header);
    int envelope = header.result ?: received_take_descriptor(reply);
    struct opened_file opened = {
        .result = envelope < 0 ? envelope : 0,
        .root = asked_root,
        .handle = header.has_handle ? received_take_descriptor(reply) : -1,
        .fingerprint = header.fingerprint,
        .entry_point = header.entry_point,
        .is_link = header.is_link,
    };
    if (header.root_identity) {
        int directory = received_take_descriptor(reply);
        opened.root =
            roots_add(roots, header.root_identity, directory, received_take_descriptor(reply));
    }
    if (header.root_device && opened.root)
        root_note_device(opened.root, header.root_device);
    if (envelope >= 0)
        opened.file = target_file_create(cursor_string(&reply->body), opened.root, envelope,
                                         &header.status, header.file_system);
    if (opened.file && header.root_identity && opened.root)
        root_note_device(opened.root, header.status.st_dev);
    return opened;
}

void opened_file_deinit(struct opened_file *opened)
{
    target_file_release(TAKE(opened->file, NULL));
    close_descriptor(&opened->handle);
}
