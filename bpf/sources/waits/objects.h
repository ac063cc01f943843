/* Finds what a thread waited on. This is done only for the waits that are sampled. */
#pragma once

#include "bpf/core/arch.h"
#include "bpf/core/attachments.h"
#include "bpf/sources/waits/faults.h"
#include "vmlinux/files.h"

#define MOST_PATH_STEPS 32
#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_PIPE 0010000
#define FILE_TYPE_SOCKET 0140000
#define NAMESPACE_OF_INTERNAL_MOUNTS (-22L)
#define OVERLAY_MAGIC 0x794c7630
#define WORKING_DIRECTORY (-100)
#define FAMILY_UNIX 1
#define FAMILY_INET 2
#define FAMILY_INET6 10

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

/* Of several, it is not yet known which is ready. Only the current task's memory can be read. */
INLINE struct file *only_polled_file(struct walk *walk)
{
    __u32 descriptor;
    if ((__u32)second_argument(&walk->saved) != 1 || (__u64)walk->task != bpf_get_current_task() ||
        bpf_probe_read_user(&descriptor, sizeof(descriptor), (void *)first_argument(&walk->saved)))
        return NULL;
    return file_of(walk->task, descriptor);
}

INLINE __u32 type_of(struct file *file)
{
    return BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK;
}

INLINE int is_stream(__u32 type)
{
    return type == FILE_TYPE_SOCKET || type == FILE_TYPE_PIPE;
}

/* Of a copy's two ends, I/O is the file's. A pipe beside a socket is the caller's own buffer. */
INLINE struct file *awaited_end(struct walk *walk, struct file *one, __u32 other_descriptor)
{
    struct file *other = file_of(walk->task, other_descriptor);
    __u32 type = type_of(one);
    int is_for_io = walk->sample.details.waits.is_for_io;
    if (is_stream(type) != is_stream(type_of(other)))
        return is_stream(type) == is_for_io ? other : one;
    if (is_stream(type))
        return type == FILE_TYPE_SOCKET ? one : other;
    /* Between two files, I/O may be either's, and any other wait is to write. */
    return is_for_io ? NULL : one;
}

INLINE struct mount *mount_of(struct path *path)
{
    return (void *)BPF_CORE_READ(path, mnt) - bpf_core_field_offset(struct mount, mnt);
}

/* On overlayfs a mapping has the layer's file, whose own path the process does not see. */
INLINE struct path *path_of_mapped(struct file *file)
{
    struct backing_file *backing = (struct backing_file *)file;
    struct mount *mount = mount_of(&file->f_path);
    if (bpf_core_field_exists(backing->user_path) &&
        (long)BPF_CORE_READ(mount, mnt_ns) == NAMESPACE_OF_INTERNAL_MOUNTS &&
        BPF_CORE_READ(backing, user_path.dentry, d_sb, s_magic) == OVERLAY_MAGIC)
        return &backing->user_path;
    return &file->f_path;
}

/* One step towards the task's root. Returns whether there are more. */
GLOBAL int climb_path(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    struct waits_scratch *scratch = &walk->trigger.waits;
    struct wait_object *object = &scratch->object;
    struct task_struct *task = walk->task;
    struct mount *mount = (struct mount *)scratch->mount;
    struct dentry *entry = (struct dentry *)scratch->entry;
    struct mount *outer = BPF_CORE_READ(mount, mnt_parent);
    int is_mount_root = entry == BPF_CORE_READ(mount, mnt.mnt_root);
    if ((is_mount_root && outer == mount) || (entry == BPF_CORE_READ(task, fs, root.dentry) &&
                                              &mount->mnt == BPF_CORE_READ(task, fs, root.mnt))) {
        object->kind = OBJECT_PATH;
        return 0;
    }
    if (is_mount_root) {
        scratch->entry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
        scratch->mount = (__u64)outer;
        return 1;
    }
    __u64 used = object->text_size;
    OPAQUE(used);
    if (used > OBJECT_NAME_SIZE)
        return 0;
    long size = bpf_probe_read_kernel_str(object->text + used, OBJECT_NAME_SIZE,
                                          BPF_CORE_READ(entry, d_name.name));
    if (size <= 0)
        return 0;
    object->text_size = used + size;
    scratch->entry = (__u64)BPF_CORE_READ(entry, d_parent);
    if (scratch->entry == (__u64)entry && !used)
        object->kind = OBJECT_NAMELESS;
    return scratch->entry != (__u64)entry;
}

INLINE void describe_path(__u32 slot, struct waits_scratch *scratch, struct path *path)
{
    scratch->object.kind = OBJECT_CUT_PATH;
    scratch->entry = (__u64)BPF_CORE_READ(path, dentry);
    scratch->mount = (__u64)mount_of(path);
    for (int i = 0; i < MOST_PATH_STEPS; i++)
        if (!climb_path(slot))
            break;
}

/*
 * Makes the path that a call was given the text's first part. Returns the directory that it starts
 * from, or NULL. Of a task that is not the current one, only a look-up under way can be read.
 */
INLINE struct path *read_given_path(struct walk *walk, struct wait_object *object,
                                    int has_directory)
{
    struct task_struct *task = walk->task;
    int directory = has_directory ? (int)first_argument(&walk->saved) : WORKING_DIRECTORY;
    __u64 given = has_directory ? second_argument(&walk->saved) : first_argument(&walk->saved);
    long size;
    if ((__u64)task == bpf_get_current_task()) {
        size = bpf_probe_read_user_str(object->text, OBJECT_NAME_SIZE, (void *)given);
    } else {
        struct nameidata *look_up = BPF_CORE_READ(task, nameidata);
        directory = BPF_CORE_READ(look_up, dfd);
        size = bpf_probe_read_kernel_str(object->text, OBJECT_NAME_SIZE,
                                         BPF_CORE_READ(look_up, name, name));
    }
    if (size <= 0 || size >= OBJECT_NAME_SIZE)
        return NULL;
    object->is_by_name = 1;
    object->text_size = size;
    struct fs_struct *places = BPF_CORE_READ(task, fs);
    if (object->text[0] == '/')
        return &places->root;
    if (directory == WORKING_DIRECTORY)
        return &places->pwd;
    struct file *file = file_of(task, directory);
    return file ? &file->f_path : NULL;
}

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

/* Fills in the scratch's object, from the call and the saved registers. Returns its kind. */
GLOBAL int find_wait_object(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return OBJECT_NONE;
    struct wait_object *object = &walk->trigger.waits.object;
    __builtin_memset(object, 0, __builtin_offsetof(struct wait_object, text));
    __s32 call = walk->sample.details.waits.system_call;
    __u64 index = (__u32)call;
    OPAQUE(index);
    enum wait_subject subject = index < KNOWN_SYSTEM_CALLS ? settings.triggers.waits.subjects[index]
                                : call == RESTARTED_FUTEX  ? SUBJECT_FUTEX
                                : call == RESTARTED_POLL   ? SUBJECT_POLL
                                                           : SUBJECT_NONE;
    if (subject == SUBJECT_MAPPING || is_in_fault(walk)) {
        struct file *mapped = subject == SUBJECT_MAPPING
                                  ? file_mapped_at(walk->task, first_argument(&walk->saved),
                                                   second_argument(&walk->saved))
                                  : faulting_file(walk->task);
        if (mapped)
            describe_path(slot, &walk->trigger.waits, path_of_mapped(mapped));
        return object->kind;
    }
    if (subject == SUBJECT_NONE)
        return OBJECT_NONE;
    object->address = first_argument(&walk->saved);
    if (subject == SUBJECT_FUTEX)
        return object->kind = OBJECT_FUTEX;
    if (subject == SUBJECT_PATH || subject == SUBJECT_DIRECTORY) {
        struct path *start = read_given_path(walk, object, subject == SUBJECT_DIRECTORY);
        if (start)
            describe_path(slot, &walk->trigger.waits, start);
        return object->kind;
    }
    struct file *file =
        subject == SUBJECT_POLL ? only_polled_file(walk) : file_of(walk->task, object->address);
    if (file && subject == SUBJECT_EPOLL)
        file = first_ready_file(file);
    if (subject == SUBJECT_SENDFILE || subject == SUBJECT_SPLICE)
        file = awaited_end(walk, file,
                           subject == SUBJECT_SPLICE ? third_argument(&walk->saved)
                                                     : second_argument(&walk->saved));
    /* A stream has no I/O of its own: the call's buffer was not in memory. */
    if (!file || (walk->sample.details.waits.is_for_io && is_stream(type_of(file))))
        return OBJECT_NONE;
    object->file_mode = type_of(file);
    if (object->file_mode == FILE_TYPE_SOCKET)
        describe_socket(object, BPF_CORE_READ(file, private_data));
    else
        describe_path(slot, &walk->trigger.waits, &file->f_path);
    return object->kind;
}

GLOBAL int send_wait_object(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (!walk || find_wait_object(slot) == OBJECT_NONE)
        return 0;
    const struct wait_object *object = &walk->trigger.waits.object;
    bpf_probe_read_kernel(walk->attachment_bytes, sizeof(*object), object);
    return send_attachment(walk, RECORD_DETAILS, 0,
                           __builtin_offsetof(struct wait_object, text) + object->text_size);
}
