/*
 * Finds an interpreter in a process that user space has not told BPF of yet, so that even a first
 * sample has its frames. The dynamic loader lists what it has loaded, and user space lists the
 * interpreters' binaries that it has seen in any process. It checks each such finding afterwards.
 */
#pragma once

#include "bpf/runtimes/chain_tools.h"

#define AUXILIARY_PROGRAM_HEADERS 3
#define SEGMENT_DYNAMIC 2
#define SEGMENT_PROGRAM_HEADERS 6
#define DYNAMIC_DEBUG 21
#define PROGRAM_HEADER_SIZE 56
#define MAX_DYNAMIC_ENTRIES 128
#define MAX_RECALLED_OBJECTS 128
#define ADDRESS_LAYOUTS 64

struct known_interpreters known_interpreters;

/* A forked child has few of its files' pages, but it has its relatives' addresses. */
struct address_layout {
    __u64 key;
    struct loaded_interpreter interpreter;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, ADDRESS_LAYOUTS);
    __type(key, __u32);
    __type(value, struct address_layout);
} interpreter_layouts SEC(".maps");

INLINE __u64 address_layout_key(const struct walk *walk)
{
    struct task_struct *task = walk->task;
    struct mm_struct *memory = BPF_CORE_READ(task, mm);
    return mix(mix(BPF_CORE_READ(memory, start_code), BPF_CORE_READ(memory, start_stack)),
               walk->miss.exec_count);
}

INLINE void remember_address_layout(const struct walk *walk, const struct chain *chain)
{
    __u64 key = address_layout_key(walk);
    struct address_layout *layout = element(&interpreter_layouts, key % ADDRESS_LAYOUTS);
    if (layout && layout->key != key) {
        layout->interpreter = chain->interpreter;
        layout->key = key;
    }
}

INLINE __u64 find_program_headers(struct walk *walk)
{
    struct task_struct *task = walk->task;
    struct mm_struct *memory = BPF_CORE_READ(task, mm);
    const __u64 *pairs = (const __u64 *)walk->attachment_bytes;
    bpf_core_read(walk->attachment_bytes, 24 * sizeof(__u64), &memory->saved_auxv);
    for (int i = 0; i < 24; i += 2)
        if (pairs[i] == AUXILIARY_PROGRAM_HEADERS)
            return pairs[i + 1];
    return 0;
}

/* Leaves the address of the program's dynamic section in the chain's `hint`, or fails. */
GLOBAL int find_dynamic_section(__u32 slot)
{
    struct chain *chain = chain_of(slot);
    struct walk *walk = walk_of(slot);
    if (!chain || !walk)
        return 0;
    __u64 headers = find_program_headers(walk);
    /* The header that describes the headers comes first. */
    if ((__u32)chain_word(chain, headers) != SEGMENT_PROGRAM_HEADERS)
        return 0;
    __u64 bias = headers - chain_word(chain, headers + 16);
    for (int i = 0; i < 16; i++, headers += PROGRAM_HEADER_SIZE) {
        if ((__u32)chain_word(chain, headers) == SEGMENT_DYNAMIC) {
            chain->hint = bias + chain_word(chain, headers + 16);
            return 1;
        }
    }
    return 0;
}

/* Takes the chain's `hint` from the dynamic section to the loader's first link_map. */
GLOBAL int find_loaded_objects(__u32 slot)
{
    struct chain *chain = chain_of(slot);
    if (!chain)
        return 0;
    __u64 entry = chain->hint;
    __u64 tag = chain_word(chain, entry);
    for (int i = 0; i < MAX_DYNAMIC_ENTRIES && tag && tag != DYNAMIC_DEBUG; i++) {
        entry += 16;
        tag = chain_word(chain, entry);
    }
    if (tag != DYNAMIC_DEBUG)
        return 0;
    chain->hint = chain_word(chain, chain_word(chain, entry + 8) + 8);
    return 1;
}

/* A forked child has seldom touched that page. */
INLINE int may_have_signature(struct chain *chain, __u64 bias,
                              const struct interpreter_binary *known)
{
    __u64 signature;
    return !chain_read(chain, bias + known->signature_address, &signature, sizeof(signature)) ||
           signature == known->signature;
}

/* Whether the link_map at the chain's `hint` is a known interpreter's. Moves on to the next. */
GLOBAL int recall_loaded_object(__u32 slot)
{
    struct chain *chain = chain_of(slot);
    struct {
        __u64 bias, name, dynamic, next;
    } object = {};
    if (!chain)
        return 0;
    chain_read(chain, chain->hint, &object, sizeof(object));
    chain->hint = object.next;
    for (int i = 0; object.dynamic && i < MAX_KNOWN_INTERPRETERS; i++) {
        const struct interpreter_binary *known = &known_interpreters.binaries[i];
        if (known->dynamic_address == object.dynamic - object.bias &&
            may_have_signature(chain, object.bias, known)) {
            chain->interpreter.bias = object.bias;
            chain->interpreter.binary = *known;
            return 1;
        }
    }
    return 0;
}

/* Puts the interpreter in the chain, and returns whether there is one. */
GLOBAL int recall_interpreter(__u32 slot)
{
    struct chain *chain = chain_of(slot);
    struct walk *walk = walk_of(slot);
    if (!chain || !walk)
        return 0;
    if (find_dynamic_section(slot) && find_loaded_objects(slot))
        for (int i = 0; i < MAX_RECALLED_OBJECTS && chain->hint; i++)
            if (recall_loaded_object(slot))
                return 1;
    __u64 key = address_layout_key(walk);
    const struct address_layout *layout = element(&interpreter_layouts, key % ADDRESS_LAYOUTS);
    if (!layout || layout->key != key)
        return 0;
    chain->interpreter = layout->interpreter;
    return 1;
}
