#include "serve/link.h"

#include <errno.h>
#include <sys/socket.h>

union descriptor_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static int create_pair(int *left, int *right)
{
    int ends[2] = {-1, -1};
    int result = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -errno : 0;
    *left = ends[0];
    *right = ends[1];
    return result;
}

int link_create(struct link *sampler, struct link *web)
{
    int result = create_pair(&sampler->socket, &web->socket);
    result = create_pair(&sampler->inspector_socket, &web->inspector_socket) ?: result;
    for (size_t i = 0; i < WORKER_COUNT; i++)
        result = create_pair(&sampler->file_sockets[i], &web->file_sockets[i]) ?: result;
    return result;
}

void link_close(struct link *link)
{
    close_descriptor(&link->socket);
    close_descriptor(&link->inspector_socket);
    for (size_t i = 0; i < WORKER_COUNT; i++)
        close_descriptor(&link->file_sockets[i]);
}

int link_send(int socket, const void *message, size_t size, int descriptor)
{
    struct msghdr header = {.msg_iov = &(struct iovec){(void *)message, size}, .msg_iovlen = 1};
    union descriptor_message control = {.bytes = {0}};
    if (descriptor >= 0) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), &descriptor, sizeof(descriptor));
        header.msg_control = &control;
        header.msg_controllen = sizeof(control);
    }
    return sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int link_receive(int socket, void *message, size_t size, bool waits, int *descriptor)
{
    union descriptor_message control = {.bytes = {0}};
    struct msghdr header = {.msg_iov = &(struct iovec){message, size},
                            .msg_iovlen = 1,
                            .msg_control = descriptor ? &control : NULL,
                            .msg_controllen = descriptor ? sizeof(control) : 0};
    int flags = MSG_TRUNC | MSG_CMSG_CLOEXEC | (waits ? 0 : MSG_DONTWAIT);
    ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &header, flags));
    if (descriptor)
        *descriptor = -1;
    if (descriptor && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(descriptor, control.bytes + CMSG_LEN(0), sizeof(*descriptor));
    if (received <= 0)
        return received < 0 && errno == EAGAIN ? -EAGAIN : -EPIPE;
    return (size_t)received == size ? 0 : -EBADMSG;
}
