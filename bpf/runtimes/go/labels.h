/* Reads the labels that a program put on its goroutine with runtime/pprof. */
#pragma once

#include "bpf/core/attachments.h"
#include "bpf/runtimes/go/thread.h"

#define GO_MAX_LABEL_SIZE (GO_MAX_LABEL_KEY + GO_MAX_LABEL_VALUE + 2)

/* Appends the string up to any NUL in it, and a NUL. Returns whether it could be read. */
GLOBAL int go_append_string(__u32 slot, __u64 address, __u64 limit)
{
    ONLY_IF_LOADED(go);
    struct walk *walk = walk_of(slot);
    struct go_string string = {};
    if (!walk || bpf_probe_read_user(&string, sizeof(string), (void *)address) < 0)
        return 0;
    __u64 used = walk->runtimes.go.label_bytes;
    __u64 length = string.length < limit ? string.length : limit;
    OPAQUE(used);
    OPAQUE(length);
    if (used > GO_MAX_LABELS * GO_MAX_LABEL_SIZE || length > GO_MAX_LABEL_VALUE)
        return 0;
    __u8 *text = &walk->attachment_bytes[used];
    /* The byte after a Go string may be in no page, so the terminator is not read but put there. */
    if (bpf_probe_read_user(text, length, (void *)string.data) < 0)
        return 0;
    text[length] = '\0';
    long size = bpf_probe_read_kernel_str(text, length + 1, text);
    walk->runtimes.go.label_bytes = used + size;
    return size > 0;
}

/* Takes the addresses of two strings. */
GLOBAL int go_append_label(__u32 slot, __u64 key, __u64 value)
{
    ONLY_IF_LOADED(go);
    struct walk *walk = walk_of(slot);
    if (!walk || walk->runtimes.go.label_count >= GO_MAX_LABELS)
        return 0;
    __u64 used = walk->runtimes.go.label_bytes;
    if (go_append_string(slot, key, GO_MAX_LABEL_KEY) &&
        go_append_string(slot, value, GO_MAX_LABEL_VALUE))
        walk->runtimes.go.label_count++;
    else
        walk->runtimes.go.label_bytes = used;
    return 0;
}

GLOBAL int go_append_bucket(__u32 slot, __u64 address)
{
    ONLY_IF_LOADED(go);
    const struct walk *walk = walk_of(slot);
    if (!walk || walk->runtimes.go.label_count >= GO_MAX_LABELS)
        return 0;
    __u64 hashes = go_read(address, 0);
    __u64 key = address + __builtin_offsetof(struct go_bucket, keys);
    __u64 value = address + __builtin_offsetof(struct go_bucket, values);
    for (int i = 0; i < GO_BUCKET_ENTRIES; i++, hashes >>= 8)
        if ((hashes & 0xff) >= GO_FIRST_LIVE_HASH)
            go_append_label(slot, key + i * sizeof(struct go_string),
                            value + i * sizeof(struct go_string));
    return 0;
}

/* A map within the limit finishes growing in one insertion, so old buckets need no reading. */
GLOBAL int go_append_map(__u32 slot, __u64 address)
{
    ONLY_IF_LOADED(go);
    struct go_map map = {};
    if (bpf_probe_read_user(&map, sizeof(map), (void *)address) < 0 || !map.buckets)
        return 0;
    for (__u32 i = 0; i < GO_MAX_BUCKETS && i >> (map.bucket_count_log & 31) == 0; i++) {
        __u64 bucket = map.buckets + i * sizeof(struct go_bucket);
        for (int chained = 0; bucket && chained < GO_MAX_CHAINED_BUCKETS; chained++) {
            go_append_bucket(slot, bucket);
            bucket = go_read(bucket, __builtin_offsetof(struct go_bucket, overflow));
        }
    }
    return 0;
}

GLOBAL int go_append_slice(__u32 slot, __u64 address)
{
    ONLY_IF_LOADED(go);
    struct go_string slice = {};
    bpf_probe_read_user(&slice, sizeof(slice), (void *)address);
    for (__u32 i = 0; i < GO_MAX_LABELS && i < slice.length; i++) {
        __u64 key = slice.data + i * 2 * sizeof(struct go_string);
        go_append_label(slot, key, key + sizeof(struct go_string));
    }
    return 0;
}

/* A set of labels never changes once a goroutine points to it, so it cannot be read half made. */
INLINE int go_gather_labels(__u32 slot, struct go_scratch *go, __u64 offset, __u64 format)
{
    __u64 labels = go_read(go->goroutine, offset);
    go->label_count = go->label_bytes = 0;
    if (!labels)
        return 0;
    if (format == GO_LABELS_MAP)
        go_append_map(slot, go_read(labels, 0));
    else
        go_append_slice(slot, labels);
    return go->label_count != 0;
}

GLOBAL int go_send_labels(__u32 slot)
{
    ONLY_IF_LOADED(go);
    struct walk *walk = walk_of(slot);
    if (!walk || walk->runtimes.go.process.layout.label_format == GO_LABELS_NONE)
        return 0;
    go_find_thread(slot);
    struct go_scratch *go = &walk->runtimes.go;
    return go_gather_labels(slot, go, go->process.layout.g_labels,
                            go->process.layout.label_format) &&
           send_attachment(walk, RECORD_LABELS, RUNTIME_go, go->label_bytes);
}

GLOBAL int go_send_guessed_labels(__u32 slot, __u64 offset, __u64 format)
{
    ONLY_IF_LOADED(go);
    struct walk *walk = walk_of(slot);
    return walk && go_gather_labels(slot, &walk->runtimes.go, offset, format) &&
           send_attachment(walk, RECORD_MEMORY, GO_GUESSED_LABELS(offset, format),
                           walk->runtimes.go.label_bytes);
}

INLINE void go_guess_labels(__u32 slot)
{
    for (__u64 offset = GO_FIRST_LABELS_GUESS; offset <= GO_LAST_LABELS_GUESS; offset += 8) {
        go_send_guessed_labels(slot, offset, GO_LABELS_MAP);
        go_send_guessed_labels(slot, offset, GO_LABELS_SLICE);
    }
}
