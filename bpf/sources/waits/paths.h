/* Writes a file's path, as its process sees it, into a wait's object. */
#pragma once

#include "bpf/sources/waits/descriptors.h"

#define MOST_PATH_STEPS 32
#define NAMESPACE_OF_INTERNAL_MOUNTS (-22L)
#define OVERLAY_MAGIC 0x794c7630
#define WORKING_DIRECTORY (-100)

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
 * from, or NULL. Without the task's memory, only a look-up under way can be read.
 */
INLINE struct path *read_given_path(struct walk *walk, struct wait_object *object,
                                    int has_directory)
{
    struct task_struct *task = walk->task;
    int directory = has_directory ? (int)first_argument(&walk->saved) : WORKING_DIRECTORY;
    __u64 given = has_directory ? second_argument(&walk->saved) : first_argument(&walk->saved);
    long size;
    if (may_read_memory(task)) {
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
