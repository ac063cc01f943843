/* Writes a socket's address into a wait's object. */
#pragma once

#include "bpf/core/maps.h"
#include "vmlinux/files.h"

#define FAMILY_UNIX 1
#define FAMILY_INET 2
#define FAMILY_INET6 10

INLINE void describe_unix_socket(struct wait_object *object, struct unix_sock *socket)
{
    if (!bpf_core_type_exists(struct unix_sock))
        return;
    struct unix_address *address = BPF_CORE_READ(socket, addr);
    struct unix_sock *peer = (struct unix_sock *)BPF_CORE_READ(socket, peer);
    object->is_peer = !address;
    if (!address)
        address = BPF_CORE_READ(peer, addr);
    __u64 size = BPF_CORE_READ(address, len) - sizeof(object->family);
    OPAQUE(size);
    if (size < OBJECT_NAME_SIZE &&
        !bpf_probe_read_kernel(object->text, size, (char *)&address->name + sizeof(object->family)))
        object->text_size = size;
}

/* A connection goes by its server's address, since clients' ports are without number. */
INLINE void describe_socket(struct wait_object *object, struct socket *socket)
{
    struct sock *connection = BPF_CORE_READ(socket, sk);
    struct sock_common *common = (struct sock_common *)connection;
    object->kind = OBJECT_SOCKET;
    object->family = BPF_CORE_READ(common, skc_family);
    object->socket_type = BPF_CORE_READ(socket, type);
    if (object->family == FAMILY_UNIX)
        return describe_unix_socket(object, (struct unix_sock *)connection);
    /* An accepted socket keeps its listener's backlog, and a client has none. */
    __u16 peer_port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
    object->is_peer = peer_port && !BPF_CORE_READ(connection, sk_max_ack_backlog);
    object->port = object->is_peer ? peer_port : BPF_CORE_READ(common, skc_num);
    if (object->family == FAMILY_INET) {
        object->text_size = 4;
        if (object->is_peer)
            bpf_core_read(object->text, 4, &common->skc_daddr);
        else
            bpf_core_read(object->text, 4, &common->skc_rcv_saddr);
    } else if (object->family == FAMILY_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
        object->text_size = 16;
        if (object->is_peer)
            bpf_core_read(object->text, 16, &common->skc_v6_daddr);
        else
            bpf_core_read(object->text, 16, &common->skc_v6_rcv_saddr);
    }
}
