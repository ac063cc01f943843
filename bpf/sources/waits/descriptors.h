/* Finds the open file that a call waits for. */
#pragma once

#include "bpf/core/arch.h"
#include "vmlinux/files.h"

#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_PIPE 0010000
#define FILE_TYPE_SOCKET 0140000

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
