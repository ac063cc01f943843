#include "sources/waits/objects.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <sys/param.h>

void wait_objects_deinit(struct wait_objects *objects)
{
    interner_deinit(&objects->futexes.seen);
    interner_deinit(&objects->files.seen);
    interner_deinit(&objects->names.seen);
    interner_deinit(&objects->sockets.seen);
    futex_variables_deinit(&objects->variables);
}

void wait_object_of(const struct raw_sample *sample, struct wait_object *object)
{
    *object = (struct wait_object){0};
    if (sample->details.size)
        memcpy(object, sample->details.data, MIN(sample->details.size, sizeof(*object)));
    object->text_size = MIN(object->text_size, sizeof(object->text) - 1);
    object->text[object->text_size] = '\0';
}

/* A path that a call was given may have many names, and empty ones. Returns whether it has any. */
static bool write_names(FILE *text, const char *part)
{
    bool has_any = false;
    for (int length; *(part += strspn(part, "/")); part += length) {
        length = (int)strcspn(part, "/");
        if (length > 1 || *part != '.')
            has_any = fprintf(text, "/%.*s", length, part) > 0;
    }
    return has_any;
}

static void write_path(FILE *text, const struct wait_object *object)
{
    const char *parts = (const char *)object->text;
    if (object->kind == OBJECT_NAMELESS) {
        fputs(S_ISFIFO(object->file_mode) ? "pipe" : parts, text);
        return;
    }
    bool is_root = object->kind == OBJECT_PATH;
    fputs(is_root ? "" : "...", text);
    for (size_t end = object->text_size; end > 0;) {
        const char *previous_end = memrchr(parts, '\0', end - 1);
        end = previous_end ? previous_end + 1 - parts : 0;
        is_root &= !write_names(text, parts + end);
    }
    fputs(is_root ? "/" : "", text);
}

static void write_socket(FILE *text, const struct wait_object *object)
{
    const char *mark = object->is_peer ? PEER_MARK : " ";
    const char *path = (const char *)object->text;
    char address[INET6_ADDRSTRLEN];
    if (object->family == AF_UNIX && object->text_size) {
        /* An abstract name starts with NUL. */
        fprintf(text, "unix%s%s%s", mark, path[0] ? "" : "@", path + !path[0]);
    } else if (object->text_size && inet_ntop(object->family, path, address, sizeof(address))) {
        bool has_brackets = object->family == AF_INET6;
        fprintf(text, "%s%s%s%s%s:%u",
                object->socket_type == SOCK_STREAM  ? "tcp"
                : object->socket_type == SOCK_DGRAM ? "udp"
                                                    : "ip",
                mark, has_brackets ? "[" : "", address, has_brackets ? "]" : "", object->port);
    } else {
        fputs(object->family == AF_UNIX ? "unix socket" : "socket", text);
    }
}

struct source_label wait_object_label(struct wait_objects *objects,
                                      const struct wait_object *object,
                                      const struct sample_record *sample,
                                      const struct recording_writer *writer, uint32_t user_stack)
{
    int64_t time = (int64_t)sample->header.time;
    struct source_label label = {LABEL_WAIT_OBJECT, .text = objects->text};
    objects->text[0] = '\0';
    if (object->kind == OBJECT_NONE)
        return label;
    FILE *text = must_have(fmemopen(objects->text, sizeof(objects->text), "w"));
    if (object->kind == OBJECT_FUTEX)
        fprintf(text, "futex 0x%" PRIx64, (uint64_t)object->address);
    else if (object->kind == OBJECT_SOCKET)
        write_socket(text, object);
    else
        write_path(text, object);
    fclose(text);

    if (object->kind == OBJECT_FUTEX) {
        label.number = futex_variables_find(&objects->variables, writer, sample->pid, user_stack,
                                            object->address);
        if (!bounded_values_admit(&objects->futexes, objects->text, time))
            label.text = "other futexes";
    } else if (object->kind == OBJECT_SOCKET) {
        if (!bounded_values_admit(&objects->sockets, objects->text, time))
            label.text = "other sockets";
    } else if (!bounded_values_admit(object->is_by_name ? &objects->names : &objects->files,
                                     objects->text, time)) {
        label.text = "other files";
    }
    return label;
}
