/* Finds the open file that a call waits for. */
#pragma once

#include "bpf/core/arch.h"
#include "vmlinux/files.h"

#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_PIPE 0010000
#define FILE_TYPE_DISK 0060000
#define FILE_TYPE_REGULAR 0100000
#define FILE_TYPE_SOCKET 0140000
#define SOCKET_IS_LISTENING 10
#define POLL_FOR_INPUT 0x41 /* POLLIN, or POLLRDNORM */
#define MOST_POLLED 64
#define MOST_SELECTED 1024
#define WORD_BITS 64

struct poll_request {
    __u32 descriptor;
    __u16 events;
    __u16 results;
};

/* Only the current task's memory can be read, and --kernel-only promises to read none. */
INLINE int may_read_memory(const struct task_struct *task)
{
    return settings.wants_user_stack && (__u64)task == bpf_get_current_task();
}

INLINE struct file *file_of(struct task_struct *task, __u32 descriptor)
{
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = NULL;
    if (descriptor < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
    return file;
}

/* The thread slept because this list was empty, so its first item is what woke it. */
INLINE struct file *first_ready_file(struct file *file)
{
    struct eventpoll *set = BPF_CORE_READ(file, private_data);
    if (!bpf_core_field_exists(set->rdllist))
        return NULL;
    void *first = BPF_CORE_READ(set, rdllist.next);
    struct epitem *item = first - bpf_core_field_offset(struct epitem, rdllink);
    return first == &set->rdllist ? NULL : BPF_CORE_READ(item, ffd.file);
}

INLINE __u32 type_of(struct file *file)
{
    return BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK;
}

GLOBAL int is_socket_with_input(__u64 task_address, __u32 descriptor)
{
    struct file *file = file_of((struct task_struct *)task_address, descriptor);
    if (type_of(file) != FILE_TYPE_SOCKET)
        return 0;
    struct socket *socket = BPF_CORE_READ(file, private_data);
    struct sock *connection = BPF_CORE_READ(socket, sk);
    /* An accepted socket keeps its listener's count, and one with a low-water mark needs more. */
    if (BPF_CORE_READ((struct sock_common *)connection, skc_state) == SOCKET_IS_LISTENING &&
        BPF_CORE_READ(connection, sk_ack_backlog))
        return 1;
    return BPF_CORE_READ(connection, sk_receive_queue.qlen) &&
           BPF_CORE_READ(connection, sk_rcvlowat) <= 1;
}

/* The thread slept because none was ready, so of several, a socket that has input woke it. */
INLINE struct file *polled_file(struct walk *walk)
{
    const struct poll_request *requests = (const void *)first_argument(&walk->saved);
    __u32 count = second_argument(&walk->saved);
    struct poll_request request;
    walk->trigger.waits.object.needs_network_waker = count > 1;
    for (__u32 i = 0; i < MOST_POLLED && i < count; i++) {
        if (bpf_probe_read_user(&request, sizeof(request), requests + i))
            break;
        if (count == 1 || ((request.events & POLL_FOR_INPUT) &&
                           is_socket_with_input((__u64)walk->task, request.descriptor)))
            return file_of(walk->task, request.descriptor);
    }
    return NULL;
}

/* Of the descriptors in one word of select's set. Returns -1 if none is. */
GLOBAL int first_socket_with_input(__u64 task_address, __u32 lowest, __u64 word)
{
    for (__u32 bit = 0; bit < WORD_BITS; bit++)
        if ((word >> bit & 1) && is_socket_with_input(task_address, lowest + bit))
            return (int)(lowest + bit);
    return -1;
}

INLINE struct file *selected_file(struct walk *walk)
{
    __u32 count = first_argument(&walk->saved);
    const __u64 *words = (const void *)second_argument(&walk->saved);
    walk->trigger.waits.object.needs_network_waker = 1;
    for (__u32 lowest = 0; lowest < MOST_SELECTED && lowest < count; lowest += WORD_BITS) {
        __u64 word = 0;
        bpf_probe_read_user(&word, sizeof(word), words + lowest / WORD_BITS);
        __u32 found = word ? first_socket_with_input((__u64)walk->task, lowest, word) : -1;
        if (found < count)
            return file_of(walk->task, found);
    }
    return NULL;
}

INLINE int is_stream(__u32 type)
{
    return type == FILE_TYPE_SOCKET || type == FILE_TYPE_PIPE;
}

INLINE int is_storage(__u32 type)
{
    return type == FILE_TYPE_REGULAR || type == FILE_TYPE_DISK;
}

/* Of a copy's two ends, I/O is the storage's, and a wait that a signal could end is the other's. */
INLINE struct file *awaited_end(struct walk *walk, struct file *one, __u32 other_descriptor)
{
    const struct waits_details *wait = &walk->sample.details.waits;
    struct file *other = file_of(walk->task, other_descriptor);
    __u32 type = type_of(one);
    __u32 other_type = type_of(other);
    /* Only sendfile copies between files. I/O may be either's, and any other wait is to write. */
    if (is_storage(type) && is_storage(other_type))
        return wait->is_for_io ? NULL : one;
    if (!is_storage(type) && !is_storage(other_type)) {
        walk->trigger.waits.object.needs_network_waker = 1;
        return type == FILE_TYPE_SOCKET ? one : other_type == FILE_TYPE_SOCKET ? other : NULL;
    }
    if (!wait->is_for_io && wait->state != THREAD_SLEEPING)
        return NULL;
    return is_storage(type) == wait->is_for_io ? one : other;
}

INLINE struct file *awaited_file(struct walk *walk, enum wait_subject subject)
{
    if ((subject == SUBJECT_POLL || subject == SUBJECT_SELECT) && !may_read_memory(walk->task))
        return NULL;
    if (subject == SUBJECT_POLL)
        return polled_file(walk);
    if (subject == SUBJECT_SELECT)
        return selected_file(walk);
    struct file *file = file_of(walk->task, first_argument(&walk->saved));
    if (!file || subject == SUBJECT_DESCRIPTOR)
        return file;
    if (subject == SUBJECT_EPOLL)
        return first_ready_file(file);
    return awaited_end(walk, file,
                       subject == SUBJECT_SPLICE ? third_argument(&walk->saved)
                                                 : second_argument(&walk->saved));
}
