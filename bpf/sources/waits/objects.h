/* Finds what a thread waited on. This is done only for the waits that are sampled. */
#pragma once

#include "bpf/core/attachments.h"
#include "bpf/sources/waits/faults.h"
#include "bpf/sources/waits/paths.h"
#include "bpf/sources/waits/sockets.h"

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
    struct file *file = awaited_file(walk, subject);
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
