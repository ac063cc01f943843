#include "sandbox/channel.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    LEAST_READ = 16 * 1024
};

struct header {
    uint32_t type;
    uint32_t size;
    uint32_t descriptor_count;
};

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MESSAGE_MAX_DESCRIPTORS * sizeof(int))];
};

void message_deinit(struct message *message)
{
    vector_deinit(&message->body);
}

void message_begin(struct message *message, uint32_t type)
{
    message->type = type;
    message->descriptor_count = 0;
    message->body.count = 0;
}

void message_put_bytes(struct message *message, const void *data, size_t size)
{
    vector_append(&message->body, data, size);
}

void message_put_text(struct message *message, const char *text)
{
    message_put_bytes(message, text, strlen(text) + 1);
}

void message_put_descriptor(struct message *message, int descriptor)
{
    if (message->descriptor_count < MESSAGE_MAX_DESCRIPTORS)
        message->descriptors[message->descriptor_count++] = descriptor;
}

int received_take_descriptor(struct received *received)
{
    struct channel *channel = received->channel;
    if (!channel->current_descriptors)
        return -EMFILE;
    int descriptor = channel->descriptors.items[0];
    vector_remove(&channel->descriptors, 0, 1);
    channel->current_descriptors--;
    return descriptor;
}

static void close_oldest_descriptors(struct channel *channel, size_t count)
{
    for (size_t i = 0; i < count; i++)
        close(channel->descriptors.items[i]);
    vector_remove(&channel->descriptors, 0, count);
}

void channel_deinit(struct channel *channel)
{
    close_oldest_descriptors(channel, channel->descriptors.count);
    close_descriptor(&channel->socket);
    vector_deinit(&channel->descriptors);
    vector_deinit(&channel->input);
}

ssize_t socket_send(int socket, struct iovec *parts, size_t part_count, const int *descriptors,
                    size_t descriptor_count)
{
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = part_count};
    union control control = {.bytes = {0}};
    size_t size = descriptor_count * sizeof(int);
    if (size) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), descriptors, size);
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(size);
    }
    ssize_t sent = sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
    return sent < 0 ? -errno : sent;
}

ssize_t socket_receive(int socket, struct iovec buffer, int flags,
                       int descriptors[MESSAGE_MAX_DESCRIPTORS], size_t *descriptor_count)
{
    union control control = {.bytes = {0}};
    struct msghdr header = {.msg_iov = &buffer,
                            .msg_iovlen = 1,
                            .msg_control = descriptors ? &control : NULL,
                            .msg_controllen = descriptors ? sizeof(control) : 0};
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC));
    *descriptor_count = 0;
    if (got < 0)
        return -errno;
    if (descriptors && control.header.cmsg_type == SCM_RIGHTS) {
        *descriptor_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(descriptors, control.bytes + CMSG_LEN(0), *descriptor_count * sizeof(int));
    }
    return got;
}

int channel_send(struct channel *channel, const struct message *message, int patience_milliseconds)
{
    if (message->body.count > MESSAGE_MAX_SIZE)
        return -EMSGSIZE;
    struct header header = {message->type, message->body.count, message->descriptor_count};
    struct iovec parts[] = {{&header, sizeof(header)}, {message->body.items, header.size}};
    size_t descriptor_count = message->descriptor_count;
    while (parts[0].iov_len || parts[1].iov_len) {
        ssize_t sent = socket_send(channel->socket, parts, ARRAY_COUNT(parts), message->descriptors,
                                   descriptor_count);
        struct pollfd room = {.fd = channel->socket, .events = POLLOUT};
        if (sent == -EAGAIN && poll(&room, 1, patience_milliseconds) == 0)
            return -ETIMEDOUT;
        if (sent == -EAGAIN)
            continue;
        if (sent < 0)
            return sent;
        descriptor_count = 0;
        for (size_t i = 0; sent; i++) {
            size_t done = MIN((size_t)sent, parts[i].iov_len);
            parts[i] = (struct iovec){(char *)parts[i].iov_base + done, parts[i].iov_len - done};
            sent -= done;
        }
    }
    return 0;
}

static int read_more(struct channel *channel, int patience_milliseconds, size_t wanted)
{
    byte_vector *input = &channel->input;
    vector_remove(input, 0, TAKE(channel->consumed, 0));
    vector_reserve(input, MAX(wanted, input->count + LEAST_READ));
    int descriptors[MESSAGE_MAX_DESCRIPTORS];
    size_t descriptor_count;
    struct iovec room = {input->items + input->count, input->capacity - input->count};
    /* A wait in recvmsg would also be woken, for nothing, when the peer reads what was sent. */
    if (patience_milliseconds)
        poll(&(struct pollfd){.fd = channel->socket, .events = POLLIN}, 1, patience_milliseconds);
    ssize_t got =
        socket_receive(channel->socket, room, patience_milliseconds < 0 ? 0 : MSG_DONTWAIT,
                       channel->takes_descriptors ? descriptors : NULL, &descriptor_count);
    if (got <= 0)
        return got == -EAGAIN ? -EAGAIN : -EPIPE;
    input->count += got;
    vector_append(&channel->descriptors, descriptors, descriptor_count);
    return 0;
}

int channel_receive(struct channel *channel, int patience_milliseconds, struct received *received)
{
    close_oldest_descriptors(channel, TAKE(channel->current_descriptors, 0));
    for (;;) {
        struct cursor cursor =
            cursor_at((struct span){channel->input.items, channel->input.count}, channel->consumed);
        struct header header;
        cursor_copy(&cursor, &header, sizeof(header));
        if (header.size > MESSAGE_MAX_SIZE)
            return -EPROTO;
        struct span body = cursor_bytes(&cursor, header.size);
        if (!cursor.failed) {
            channel->consumed = cursor.position;
            channel->current_descriptors = MIN(header.descriptor_count, channel->descriptors.count);
            *received = (struct received){header.type, cursor_at(body, 0), channel};
            return 0;
        }
        int result = read_more(channel, patience_milliseconds, sizeof(header) + header.size);
        if (result < 0)
            return result;
    }
}
