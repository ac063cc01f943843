/*
 * Reads the JVM's structures, for both walkers. Whoever includes this has defined a
 * `struct hotspot_walker` with the members `vm` and `at`, and these, which give 0 on failure:
 *
 *   hotspot_stack(walker, address)       a word of the stack, as it was at the sample
 *   hotspot_read(walker, address, size)  a number anywhere else
 */
#pragma once

#include "records.h"
#include "tables.h"

#define HOTSPOT_SHARED static inline __attribute__((always_inline))

#define HOTSPOT_FREE_SEGMENT 0xff
#define HOTSPOT_LARGEST_FRAME (1 << 20)
#define HOTSPOT_CALL_SIZE (CALL_PUSHES ? 5 : 4)
#define HOTSPOT_IDENTITY_MASK ((1U << CACHE_TAG_SHIFT) - 1)
#define HOTSPOT_IDENTITY_HAS_HASH 1

HOTSPOT_SHARED int hotspot_is_in(const struct hotspot_range *range, __u64 address)
{
    return address - range->start < range->size;
}

/* The block of the code heap that holds an address, or 0. */
HOTSPOT_SHARED __u64 hotspot_find_block(struct hotspot_walker *walker,
                                        const struct hotspot_heap *heap, __u64 address,
                                        int most_hops)
{
    __u32 shift = walker->vm->segment_shift & 31;
    __u64 segment = (address - heap->range.start) >> shift;
    for (int i = 0; i < most_hops; i++) {
        __u64 hop = hotspot_read(walker, heap->segment_map + segment, 1);
        if (!hop)
            return heap->range.start + (segment << shift);
        if (hop == HOTSPOT_FREE_SEGMENT)
            break;
        segment -= hop;
    }
    return 0;
}

HOTSPOT_SHARED __u64 hotspot_field(const __u8 *header, struct hotspot_field field)
{
    const __u64 *words = (const __u64 *)header;
    __u64 word = words[field.offset % HOTSPOT_MAX_HEADER / 8] >> field.offset % 8 * 8;
    __u32 spare_bits = (64 - 8 * field.size) & 63;
    return word << spare_bits >> spare_bits;
}

HOTSPOT_SHARED __u64 hotspot_place(const __u8 *header, struct hotspot_field field, __u64 base)
{
    /* No branch, since the verifier would follow each. */
    return hotspot_field(header, field) + base * (1 - field.size / 8U);
}

/* Whether the block, whose first bytes are in `header`, is in use and has code at the address. */
HOTSPOT_SHARED int hotspot_decode_blob(const struct hotspot_blob_layout *layout, const __u8 *header,
                                       __u64 block, __u64 address, struct hotspot_blob *blob)
{
    blob->block = block;
    blob->start = block + layout->block_header_size;
    blob->end = blob->start + hotspot_field(header, layout->size);
    blob->code = hotspot_place(header, layout->code, blob->start);
    blob->frame_size = hotspot_field(header, layout->frame_size) * 8;
    if (hotspot_field(header, layout->is_used) != 1 || address < blob->code || address >= blob->end)
        return 0;
    if (blob->frame_size > HOTSPOT_LARGEST_FRAME)
        blob->frame_size = 0;
    blob->is_method = hotspot_field(header, layout->header_size) == layout->method_header_size;
    if (!blob->is_method) {
        blob->identity = mix(hotspot_field(header, layout->name), blob->end);
        blob->level = 0;
        blob->deoptimizer = blob->handle_deoptimizer = 0;
        return 1;
    }
    blob->identity = hotspot_field(header, layout->compile_id);
    blob->level = hotspot_field(header, layout->level) & 0xff;
    blob->frame_complete = blob->code + hotspot_field(header, layout->frame_complete);
    blob->verified_entry = hotspot_place(header, layout->verified_entry, blob->code);
    blob->call_stubs = hotspot_place(header, layout->call_stubs, blob->start);
    blob->handlers = hotspot_place(header, layout->handlers, blob->start);
    blob->deoptimizer = hotspot_place(header, layout->deoptimizer, blob->start);
    /* From JDK 26, C2 gives none for exceptions, and the deoptimizer is entered after its call. */
    if (blob->handlers > blob->end)
        blob->handlers = blob->deoptimizer - HOTSPOT_CALL_SIZE;
    blob->handle_deoptimizer = hotspot_place(header, layout->handle_deoptimizer, blob->start);
    blob->original_pc = hotspot_field(header, layout->original_pc);
    return 1;
}

/*
 * A small number that tells a Method from another that was at its address before, or 0 for what is
 * no Method. A class's name has a random hash, unless its page has never been touched: then it is
 * in the class archive, and is never freed.
 */
HOTSPOT_SHARED __u32 hotspot_identify(struct hotspot_walker *walker, __u64 method, int uses_hash)
{
    const struct hotspot_method_layout *layout = &walker->vm->method;
    __u64 constant_part = hotspot_read(walker, method + layout->constant_part, 8);
    __u64 pool = hotspot_read(walker, constant_part + layout->pool, 8);
    __u64 holder = hotspot_read(walker, pool + layout->holder, 8);
    __u64 name = hotspot_read(walker, holder + layout->class_name, 8);
    if (!name || method % 8)
        return 0;
    __u64 hash = uses_hash ? hotspot_read(walker, name + layout->symbol_hash, 2) : 0;
    /* The index of its name follows this. */
    __u64 own = hotspot_read(walker, constant_part + layout->code_size, 4);
    __u32 identity = mix(mix(name, own), hash) & HOTSPOT_IDENTITY_MASK;
    return (identity & ~3U) | 2 | (hash ? HOTSPOT_IDENTITY_HAS_HASH : 0);
}

/* It follows the count of all collections. */
HOTSPOT_SHARED __u64 hotspot_full_collections(struct hotspot_walker *walker)
{
    return hotspot_read(walker, walker->vm->collection_count_address + 4, 4);
}

/* What the general walker teaches a rule under: one place in a blob, or all of it. */
HOTSPOT_SHARED __u64 hotspot_rule_key(const struct hotspot_blob *blob, __u64 address)
{
    return mix(mix(blob->block, blob->identity), address);
}

/* A frame that returns to a stub's start has the address of the last stub's return. */
HOTSPOT_SHARED __u64 hotspot_rule_key_at(const struct hotspot_blob *blob,
                                         const struct walk_position *at)
{
    return hotspot_rule_key(blob, 2 * at->address + at->is_exact);
}

#define HOTSPOT_WHOLE_BLOB 0
/* The adapters between interpreted and compiled calls move the return address about. */
#define HOTSPOT_RULE_ADAPTER FIRST_RULE_OF(RUNTIME_hotspot)
/* On an exception's way to its handler, the return address is under the stack, or in a register. */
#define HOTSPOT_RULE_POPPED (HOTSPOT_RULE_ADAPTER + 1)

/* A reference of generational ZGC's. On x86-64, the address starts above the one bit of four. */
HOTSPOT_SHARED __u64 hotspot_uncolour(__u64 reference)
{
#ifdef MACHINE_X86_64
    __u64 lowest = reference >> 12 & -(reference >> 12) & 15;
    return lowest ? (reference >> 13) / lowest : 0;
#else
    return reference >> 16;
#endif
}

/* `bits` begins with a field of an object. */
HOTSPOT_SHARED __u64 hotspot_decode_reference(const struct hotspot_references *references,
                                              __u64 bits)
{
    if (!references->is_narrow)
        return references->is_coloured ? hotspot_uncolour(bits) : bits;
    __u64 narrow = (__u32)bits;
    return narrow ? references->narrow_base + (narrow << references->narrow_shift % 32) : 0;
}
