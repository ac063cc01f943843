#include "files/envelope.h"

#include <errno.h>
#include <sys/socket.h>

#include "sandbox/channel.h"

int envelope_create(int descriptor)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    AUTO_CLOSE int sender = ends[0];
    AUTO_CLOSE int envelope = ends[1];
    ssize_t sent = socket_send(sender, &(struct iovec){"", 1}, 1, &descriptor, 1);
    return sent < 0 ? sent : TAKE(envelope, -1);
}

int envelope_open(int envelope)
{
    char byte;
    int descriptors[MESSAGE_MAX_DESCRIPTORS];
    size_t count;
    socket_receive(envelope, (struct iovec){&byte, 1}, MSG_PEEK | MSG_DONTWAIT, descriptors,
                   &count);
    return count ? descriptors[0] : -EMFILE;
}
