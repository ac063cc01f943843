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

void opener_ask_about_process(pid_t pid, struct message *request)
{
    message_begin(request, EXAMINE_PROCESS);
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

static void put_place(struct message *request, bool is_in_root, char *path)
{
    message_put(request, &(uint8_t){is_in_root});
    message_put_text(request, path);
    free(path);
}

static void put_places_under(struct message *request, bool is_in_root, const char *directory,
                             const struct target_file *file, const char *link)
{
    const char *id = file->build_id;
    int length = (int)(path_base_name(file->path) - file->path);
    if (id[0])
        put_place(request, is_in_root,
                  must_format("%s/.build-id/%.2s/%s.debug", directory, id, id + 2));
    if (link[0])
        put_place(request, is_in_root,
                  must_format("%s%.*s%s", directory, length, file->path, link));
}

void opener_ask_for_debug_file(const struct target_file *file, const char *debug_link,
                               const text_vector *directories, struct message *request)
{
    message_begin(request, OPEN_FIRST_BINARY);
    message_put(request, &(uint8_t){file->root != NULL});
    if (file->root)
        message_put_descriptor(request, file->root->directory);
    const char *name = path_base_name(file->path);
    int length = (int)(name - file->path);
    put_places_under(request, true, "/usr/lib/debug", file, debug_link);
    put_places_under(request, false, "/usr/lib/debug", file, "");
    if (debug_link[0] && strcmp(debug_link, name) != 0)
        put_place(request, true, must_format("%.*s%s", length, file->path, debug_link));
    if (debug_link[0])
        put_place(request, true, must_format("%.*s.debug/%s", length, file->path, debug_link));
    for (size_t i = 0; directories && i < directories->count; i++) {
        const char *directory = directories->items[i];
        put_places_under(request, false, directory, file, debug_link);
        put_place(request, false, must_format("%s/%s", directory, debug_link));
        put_place(request, false, must_format("%s/%s.debug", directory, name));
    }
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
        .image_offset = header.image_offset,
        .is_link = header.is_link,
    };
    const char *path = cursor_string(&reply->body);
    opened.moved_code = reply->body;
    if (header.root_identity) {
        int directory = received_take_descriptor(reply);
        opened.root =
            roots_add(roots, header.root_identity, directory, received_take_descriptor(reply));
    }
    if (header.root_device && opened.root)
        root_note_device(opened.root, header.root_device);
    if (envelope >= 0)
        opened.file =
            target_file_create(path, opened.root, envelope, &header.status, header.file_system);
    if (opened.file)
        opened.file->fingerprint = header.fingerprint;
    if (opened.file && header.root_identity && opened.root)
        root_note_device(opened.root, header.status.st_dev);
    return opened;
}

void opened_file_deinit(struct opened_file *opened)
{
    target_file_release(TAKE(opened->file, NULL));
    close_descriptor(&opened->handle);
}
