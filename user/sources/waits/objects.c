#include "sources/waits/objects.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/hash.h"

void wait_objects_deinit(struct wait_objects *objects)
{
    interner_deinit(&objects->futexes.seen);
    interner_deinit(&objects->files.seen);
    interner_deinit(&objects->sockets.seen);
    table_deinit(&objects->variables);
}

void wait_object_of(const struct raw_sample *sample, struct wait_object *object)
{
    *object = (struct wait_object){0};
    if (sample->details.size)
        memcpy(object, sample->details.data, MIN(sample->details.size, sizeof(*object)));
    object->text_size = MIN(object->text_size, sizeof(object->text) - 1);
    object->text[object->text_size] = '\0';
}

static void write_path(FILE *text, const struct wait_object *object)
{
    const char *parts = (const char *)object->text;
    if (object->kind == OBJECT_NAMELESS) {
        fputs(S_ISFIFO(object->file_mode) ? "pipe" : parts, text);
        return;
    }
    fputs(object->kind == OBJECT_CUT_PATH ? "..." : object->text_size ? "" : "/", text);
    for (size_t end = object->text_size; end > 0;) {
        const char *previous_end = memrchr(parts, '\0', end - 1);
        end = previous_end ? previous_end + 1 - parts : 0;
        fprintf(text, "/%s", parts + end);
    }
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

enum {
    MOST_VARIABLES = 4096 /* in a recording */
};

/* A binary's data comes after its code, so only the nearest one below can have the address. */
static int64_t add_variable(struct recording *recording, struct profile_stack stack,
                            uint64_t address)
{
    const struct recorded_mapping *nearest = NULL;
    for (size_t i = 0; i < stack.count; i++) {
        const struct recorded_mapping *mapping =
            recording_mapping_of(recording, stack.locations[i]);
        if (mapping && mapping->file && address - mapping->start <= UINT32_MAX &&
            (!nearest || mapping->start > nearest->start))
            nearest = mapping;
    }
    if (!nearest || interner_count(&recording->variables) >= MOST_VARIABLES)
        return 0;
    struct recorded_variable variable = {nearest - recording->mappings.items, address};
    return interner_add(&recording->variables, &variable, sizeof(variable)) + 1;
}

/* An incomplete stack may stop short of the futex's binary, which would give one lock two names. */
static int64_t find_variable(struct wait_objects *objects, const struct recording_writer *writer,
                             uint32_t pid, uint32_t user_stack, uint64_t address)
{
    struct recording *recording = writer->recording;
    struct profile_stack stack = recording_stack(recording, user_stack);
    if (!stack.count)
        return 0;
    if (TAKE(objects->recording, writer->serial) != writer->serial)
        table_deinit(&objects->variables);
    const uint64_t place[] = {pid, address, stack.locations[0]};
    uint64_t key = hash_bytes(place, sizeof(place));
    const struct table_entry *known = table_find(&objects->variables, key);
    uint32_t root = stack.locations[stack.count - 1];
    if (recording_frame(recording, root)->kind == RECORDED_NOTE)
        return known ? (int64_t)known->value : add_variable(recording, stack, address);
    int64_t variable = add_variable(recording, stack, address);
    if (known || (variable && objects->variables.count < MOST_VARIABLES))
        table_insert(&objects->variables, key)->value = variable;
    return variable;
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
        label.number = find_variable(objects, writer, sample->pid, user_stack, object->address);
        if (!bounded_values_admit(&objects->futexes, objects->text, time))
            label.text = "other futexes";
    } else if (object->kind == OBJECT_SOCKET) {
        if (!bounded_values_admit(&objects->sockets, objects->text, time))
            label.text = "other sockets";
    } else if (!bounded_values_admit(&objects->files, objects->text, time)) {
        label.text = "other files";
    }
    return label;
}
