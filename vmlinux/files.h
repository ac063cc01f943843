/* The kernel's types for what a descriptor leads to: mounts, sockets and epoll sets. */
#pragma once

#include "kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
    struct mnt_namespace *mnt_ns;
};

struct backing_file {
    struct path user_path;
};

struct in6_addr {
    __u8 bytes[16];
};

struct sock_common {
    __be32 skc_daddr;
    __be32 skc_rcv_saddr;
    __be16 skc_dport;
    __u16 skc_num;
    unsigned short skc_family;
    unsigned char skc_state;
    struct in6_addr skc_v6_daddr;
    struct in6_addr skc_v6_rcv_saddr;
};

struct sock {
    struct {
        __u32 qlen;
    } sk_receive_queue;
    int sk_rcvlowat;
    __u32 sk_ack_backlog;
    __u32 sk_max_ack_backlog;
};

struct socket {
    short type;
    struct sock *sk;
};

struct sockaddr_un {
    char sun_path[108];
};

struct unix_address {
    int len;
    struct sockaddr_un name[0];
};

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

struct list_head {
    struct list_head *next;
};

struct eventpoll {
    struct list_head rdllist;
};

struct epitem {
    struct list_head rdllink;
    struct {
        struct file *file;
    } ffd;
};

#pragma clang attribute pop
