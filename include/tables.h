/*
 * The tables that user space fills and the BPF walker reads.
 *
 * An address leads to a mapping of the process's `space`, from there to a 64 KiB `chunk` of one
 * file's code, to a `row` of the chunk, and to a `rule`. The rule cache short-cuts all of that.
 */
#pragma once

#include "machine.h"
#include "seams.h"

enum rule_kind {
    RULE_MISSING,       /* not installed yet */
    RULE_GENERAL,       /* only the general walker can take this step */
    RULE_UNDESCRIBED,   /* no unwind data: user space may infer a rule, and put it in the cache */
    RULE_ROOT,          /* the thread's first frame */
    RULE_STACK_BASE,    /* a coroutine's first frame */
    RULE_SIGNAL,        /* the trampoline that a signal handler returns to */
    RULE_FRAME_POINTER, /* generated code */
    RULE_FRAME_POINTER_IN_FILE, /* undescribed code, where user space found that it leads on */
    RULE_OFFSETS,               /* the usual: a CFA, and what was saved near it */
    RULE_READ_OFF_CODE,         /* the same for generated code, so long as that stays what it was */
    RULE_RUNTIME = 16,          /* from here on, each runtime has 16 kinds for its own steps */
};

#define FIRST_RULE_OF(runtime) (RULE_RUNTIME + 16 * (runtime))
#define RULE_OWNER(kind) (((kind)-RULE_RUNTIME) / 16U)

/* Where such a rule leads into described code, user space must have approved of the address. */
static inline __attribute__((always_inline)) int is_guess(__u8 kind)
{
    return kind == RULE_FRAME_POINTER || kind == RULE_FRAME_POINTER_IN_FILE ||
           kind == RULE_READ_OFF_CODE;
}

enum rule_flag {
    RULE_CFA_IS_LOADED = 1,    /* CFA = *(register + cfa_offset) + cfa_addend */
    RULE_FP_AT_CFA = 2,        /* the caller's frame pointer is at CFA + fp_offset... */
    RULE_FP_AT_FP = 4,         /* ...or at this frame's + fp_offset... */
    RULE_FP_IS_LOST = 8,       /* ...or cannot be told; with none of these, it is unchanged */
    RULE_RETURN_IN_LINK = 16,  /* not at CFA + return_offset */
    RULE_CALLER_IS_EXACT = 32, /* the "return address" is an instruction that was interrupted */
    RULE_KEEPS_REGISTERS = 64, /* the frame saved none, so its caller's CFA may rest on any */
    RULE_NEEDS_APPROVAL = 128, /* it is a guess, so user space vets where it leads */
};

/* Set in `cfa_addend`, which is even, if what is loaded is only a pointer to the address. */
#define CFA_IS_LOADED_TWICE 1

struct rule {
    __u8 kind;
    __u8 flags;
    __u8 cfa_register;
    __u8 cfa_addend;
    __s32 cfa_offset;
    __s32 fp_offset;
    __s32 return_offset : 24;
    __s32 base_slot : 8; /* where REGISTER_BASE is saved, in words below the CFA; or one of these */
};

static inline __attribute__((always_inline)) int is_return_offset(__s64 offset)
{
    return offset > -(1 << 23) && offset < 1 << 23;
}

#define BASE_IS_LOST 0
#define BASE_IS_UNCHANGED (-1)

/* Of a frame's `known` registers, those that are its caller's too. The frame pointer apart. */
static inline __attribute__((always_inline)) __u32 kept_registers(const struct rule *rule,
                                                                  __u32 known)
{
    __u32 apart = 1U << REGISTER_FP;
#ifdef REGISTER_LINK
    apart |= 1U << REGISTER_LINK;
#endif
    if (rule->flags & RULE_KEEPS_REGISTERS)
        return known & ~apart;
    return rule->base_slot == BASE_IS_UNCHANGED ? known & 1U << REGISTER_BASE : 0;
}

/*
 * A caller's frame lies higher, unless it is found through a pointer to another stack, or the leaf
 * has just cut the stack back to raise an exception.
 */
static inline __attribute__((always_inline)) int
may_be_caller_frame(const struct rule *rule, __u64 cfa, __u64 sp, int is_exact)
{
    return cfa > sp || ((cfa < sp || is_exact) &&
                        (rule->cfa_register != REGISTER_SP || rule->flags & RULE_CFA_IS_LOADED));
}

/* What RULE_FRAME_POINTER comes to. */
static inline __attribute__((always_inline)) struct rule
frame_pointer_rule(enum frame_progress progress)
{
    struct rule rule = {RULE_OFFSETS, RULE_FP_AT_CFA, REGISTER_FP, 0, 16, -16, -8, BASE_IS_LOST};
    if (progress != FRAME_IS_SET)
        rule.cfa_register = REGISTER_SP;
    if (progress == FRAME_IS_PADDED)
        rule.flags = 0;
    if (progress == FRAME_IS_ABSENT) {
        rule.flags = CALL_PUSHES ? 0 : RULE_RETURN_IN_LINK;
        rule.cfa_offset = CALL_PUSHES;
    }
    return rule;
}

/* For a frame of saved registers that leaves the frame pointer alone. */
#define MAX_BARE_FRAME_WORDS 16

static inline __attribute__((always_inline)) struct rule bare_frame_rule(int size)
{
    return (struct rule){RULE_OFFSETS, 0, REGISTER_SP, .cfa_offset = size, .return_offset = -8};
}

/* Each kind below RULE_OFFSETS is also the index of the rule of that kind. */
#define MAX_RULES 16384

#define CHUNK_SHIFT 16
#define CHUNK_SIZE (1ULL << CHUNK_SHIFT)

/* A row holds from its offset in the chunk to the next row's. The first is at offset 0. */
#define ROW(offset, rule) ((__u32)(offset) << 16 | (rule))
#define ROW_OFFSET(row) ((row) >> 16)
#define ROW_RULE(row) ((row)&0xffff)

#define CHUNK_KEY(file, address) mix(file, (address) >> CHUNK_SHIFT)

/*
 * Where a chunk is in the pool of 64-bit words: its key, then two rows to a word. The key is
 * cleared before the words are reused, so a reader that finds it there afterwards read true rows.
 */
struct chunk {
    __u32 first_word;
    __u32 row_count;
};

#define MAX_SPACE_MAPPINGS 4096
#define OTHER_STACKS 8
#define NO_FILE 0

struct space_mapping {
    __u64 start;
    __u64 end;
    __u64 bias;
    /* Eight bytes that show that this file is still the one mapped here. Address 0 for none. */
    __u64 signature_address;
    __u64 signature;
    __u64 file; /* a hash of its identity, or NO_FILE for generated code */
    /* In a space's Nth entry, the index of its Nth lowest. A reader checks what this leads to. */
    __u32 in_order;
    __u32 rule; /* for all of generated code; RULE_MISSING to go by frame pointers */
};

/*
 * The mappings of one process that its stacks have passed through. They are only ever appended.
 * Any other change gives the space a new `version`, never used before and 0 meanwhile, which voids
 * the cached rules, the stack IDs and the walks in progress.
 */
struct space {
    __u64 version;
    __u64 start_time;
    __u64 exec_count;
    __u64 mapping_count;
    __u64 first_mapping; /* in the array that all spaces share */
    struct runtime_processes runtimes;
    /* By thread ID: a place on another stack, which its walk has lately led to; or 0. */
    __u64 other_stacks[OTHER_STACKS];
};

/* A cache entry is one word, so it cannot tear: the hash's top bits, a mapping and a rule. */
#define CACHE_TAG_SHIFT 26
#define CACHE_MAPPING_SHIFT 14
#define CACHE_ENTRY(hash, mapping, rule)                                                      \
    ((hash) >> CACHE_TAG_SHIFT << CACHE_TAG_SHIFT | (__u64)(mapping) << CACHE_MAPPING_SHIFT | \
     (rule))

/* `hash` is scrambled first, or two pairs of addresses that are equally far apart could collide. */
static inline __attribute__((always_inline)) __u64 mix(__u64 hash, __u64 value)
{
    const __u64 golden_ratio = 0x9e3779b97f4a7c15ULL;
    hash = (hash * golden_ratio ^ value) * golden_ratio;
    return hash ^ (hash >> 32);
}

/* Under this version, the cache lists the addresses that a frame pointer may lead to. */
#define APPROVALS(version) (~(version))
/* With these, they list the generated code that user space has read, by its next eight bytes. */
#define CODE_APPROVAL(address, code) mix(mix(1, code), address)
/* This one says that the process's generated code has been found to keep frame pointers. */
#define FRAME_POINTER_APPROVAL 0

/* The low bits pick the cache's slot. */
static inline __attribute__((always_inline)) __u64 cache_hash(__u64 version, __u64 address)
{
    return mix(version, address);
}
