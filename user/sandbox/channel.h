/*
 * Messages between bpfprof and a worker, over a stream socket: a type, a body of any size up to a
 * limit, and a few descriptors. A body is read through a cursor, so a short one reads as zeroes and
 * latches a failure.
 */
#pragma once

#include <sys/uio.h>

#include "base/cursor.h"
#include "base/vector.h"

enum {
    MESSAGE_MAX_SIZE = 32 << 20,
    MESSAGE_MAX_DESCRIPTORS = 8,
};

/* One to send. All zeroes is an empty one. The descriptors are borrowed. */
struct message {
    uint32_t type;
    uint32_t descriptor_count;
    int descriptors[MESSAGE_MAX_DESCRIPTORS];
    byte_vector body;
};

/* One that has come. The body is valid until the next is received. */
struct received {
    uint32_t type;
    struct cursor body;
    struct channel *channel;
};

struct channel {
    int socket;
    bool takes_descriptors; /* otherwise the kernel discards any that come */
    byte_vector input;
    size_t consumed;
    VECTOR(int) descriptors;      /* that have come and are not taken, oldest first */
    uint32_t current_descriptors; /* how many of those came with the last message */
};

void message_deinit(struct message *message);
/* Empties the message, and keeps its memory. */
void message_begin(struct message *message, uint32_t type);
void message_put_bytes(struct message *message, const void *data, size_t size);
void message_put_text(struct message *message, const char *text);
void message_put_descriptor(struct message *message, int descriptor);
#define message_put(message, pointer) message_put_bytes(message, pointer, sizeof(*(pointer)))

/* What a worker sends must be a struct of plain numbers, since any bytes can come. */
#define received_get(received, pointer) cursor_copy(&(received)->body, pointer, sizeof(*(pointer)))
/* The caller owns it. -EMFILE if the message has no more, as when there was no room for them. */
int received_take_descriptor(struct received *received);

void channel_deinit(struct channel *channel);

/* Fails with -ETIMEDOUT if the other side reads nothing for `patience`, or never if that is -1. */
int channel_send(struct channel *channel, const struct message *message, int patience_milliseconds);

/* Fails with -EAGAIN after `patience` in silence, -EPIPE if the other side is gone, or -EPROTO. */
int channel_receive(struct channel *channel, int patience_milliseconds, struct received *received);

/* The system calls underneath, for sockets that carry nothing but descriptors. */
ssize_t socket_send(int socket, struct iovec *parts, size_t part_count, const int *descriptors,
                    size_t descriptor_count);
ssize_t socket_receive(int socket, struct iovec buffer, int flags,
                       int descriptors[MESSAGE_MAX_DESCRIPTORS], size_t *descriptor_count);
