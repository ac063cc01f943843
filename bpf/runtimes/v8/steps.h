/*
 * From a frame of V8's to its caller, for both walkers. Every frame is in a chain of frame
 * pointers. Whoever includes this has defined a `struct v8_walker` with the members `vm`, `at` and
 * `memo`, and these:
 *
 *   v8_stack(walker, address)              a word of the stack as it was at the sample, or 0
 *   v8_read(walker, address, bytes, size)  anything else, or zeroes
 *   v8_type_in_map(walker, map)            v8_read_type, which it may remember
 *   v8_note_function(walker)               sets the memo's `shared` and `identity` by its `closure`
 */
#pragma once

#include "records.h"
#include "tables.h"

#define V8_SHARED static inline __attribute__((always_inline))

/* Bytes under the frame pointer. A frame that is not a function's has a marker for a context. */
#define V8_CONTEXT_SLOT 8
#define V8_CLOSURE_SLOT 16
#define V8_BYTECODES_SLOT 32
#define V8_OFFSET_SLOT 40

#define V8_MARKER(frame_type) ((frame_type) << 1)
#define V8_MARKER_LIMIT 128
#define V8_LAST_ENTRY_FRAME 2
#define V8_BYTECODE_LIMIT (1 << 26)
#define V8_LOWEST_ADDRESS (1 << 20)

#define V8_TYPE_OFFSET 12 /* in a map */
#define V8_SCRIPT_NAME_OFFSET 16
#define V8_SCRIPT_ID_OFFSET 64
#define V8_IDENTITY_MASK ((1U << CACHE_TAG_SHIFT) - 1)

#ifdef MACHINE_X86_64
#define V8_BYTECODES_REGISTER 12
#define V8_OFFSET_REGISTER 9
#else
#define V8_BYTECODES_REGISTER 20
#define V8_OFFSET_REGISTER 19
#endif

/* A reference is its object's address plus 1. A small integer is in the upper half of its word. */
V8_SHARED int v8_is_reference(__u64 word)
{
    return (word & 0xffff000000000007ULL) == 1 && word > V8_LOWEST_ADDRESS;
}

V8_SHARED __u64 v8_word(struct v8_walker *walker, __u64 address)
{
    __u64 word;
    v8_read(walker, address, &word, sizeof(word));
    return word;
}

V8_SHARED __u32 v8_read_type(struct v8_walker *walker, __u64 map)
{
    return (__u16)v8_word(walker, map - 1 + V8_TYPE_OFFSET);
}

V8_SHARED __u32 v8_type_of(struct v8_walker *walker, __u64 object)
{
    __u64 map = v8_is_reference(object) ? v8_word(walker, object - 1) : 0;
    return v8_is_reference(map) ? v8_type_in_map(walker, map) : ~0U;
}

V8_SHARED __u64 v8_register(const struct walk_position *at, __u32 number)
{
    return at->registers[number] * (at->known >> number & 1);
}

/* Never 0. It reads no map, since a collection overwrites that in what it has moved. */
V8_SHARED __u32 v8_identify(struct v8_walker *walker, __u64 shared)
{
    struct v8_memo *memo = walker->memo;
    struct {
        __u64 script;
        __u32 others[3];
        __u32 number;
    } record = {0};
    if (v8_is_reference(shared))
        v8_read(walker, shared - 1 + walker->vm->script_offset, &record, sizeof(record));
    if (record.script != memo->script) {
        memo->script = record.script;
        memo->script_id = v8_is_reference(record.script)
                              ? v8_word(walker, record.script - 1 + V8_SCRIPT_ID_OFFSET)
                              : 0;
    }
    return (mix(mix(1, memo->script_id), record.number) & V8_IDENTITY_MASK) | 1;
}

/* It tells the code from what is compiled into the same place later. */
V8_SHARED __u64 v8_hash_code(__u64 instructions)
{
    return mix(1, instructions) >> 48;
}

/* Given the eight bytes before an address. */
V8_SHARED int v8_ends_in_call(__u64 code)
{
    /* On x86-64 V8 also calls through a table, near its start or further on. */
    return ends_with_call(code) ||
           (CALL_PUSHES && ((code >> 40 & 0xf8ff) == 0x50ff || (code >> 16 & 0xf8ff) == 0x90ff));
}

/* A read that fails costs twenty that succeed, so what looks like a number is not tried. */
V8_SHARED int v8_is_return_address(struct v8_walker *walker, __u64 word)
{
    int is_number =
        !(__u32)word || (!(word >> 32) && (word < V8_LOWEST_ADDRESS || walker->vm->builtins >> 32));
    return !is_number && !(word >> 48) && v8_ends_in_call(v8_word(walker, word - 8));
}

#ifdef MACHINE_X86_64
/* A leaf that is on its way out may say in its next instructions where the return address is. */
V8_SHARED __u64 v8_departing_return_address(struct v8_walker *walker)
{
    __u64 code = walker->memo->leaf_code[0];
    __u64 more = walker->memo->leaf_code[1];
    for (int i = 0; i < 12; i++, code = code >> 8 | more << 56, more >>= 8) {
        /* add rsp, n; jmp */
        if ((code & 0xff00ffffff) == 0xe900c48348)
            return v8_stack(walker, walker->at->registers[REGISTER_SP] + (code >> 24 & 0xff));
        /* push r8 to r15; ret */
        if ((code & 0xfff8ff) == 0xc35041)
            return v8_register(walker->at, 8 + (code >> 8 & 7));
    }
    return 0;
}

/* Baseline code starts with mov ebx, n; mov r12, n; and a call of what builds its frame. */
V8_SHARED int v8_is_in_first_call(struct v8_walker *walker, __u64 return_address)
{
    return (v8_word(walker, return_address & ~31ULL) & 0xffff00000000ff) == 0xbc4900000000bb;
}
#endif

/* Of a leaf, supposing that it has no frame; or 0. */
V8_SHARED __u64 v8_loose_return_address(struct v8_walker *walker)
{
#ifdef MACHINE_X86_64
    __u64 candidate = v8_stack(walker, walker->at->registers[REGISTER_SP]);
    if (v8_is_return_address(walker, candidate)) {
        if (!v8_is_in_first_call(walker, candidate))
            return candidate;
        candidate = v8_stack(walker, walker->at->registers[REGISTER_SP] + 8);
        if (v8_is_return_address(walker, candidate))
            return candidate;
    }
    candidate = v8_departing_return_address(walker);
    if (v8_is_return_address(walker, candidate))
        return candidate;
    /* Helpers that push a call's arguments hold it in rbx or rcx meanwhile. */
    candidate = v8_register(walker->at, 3);
    if (v8_is_return_address(walker, candidate))
        return candidate;
    candidate = v8_register(walker->at, 2);
#else
    __u64 candidate = v8_register(walker->at, REGISTER_LINK) & CODE_ADDRESS_MASK;
#endif
    return v8_is_return_address(walker, candidate) ? candidate : 0;
}

/* 0 if the frame has not got that far yet. */
V8_SHARED __u64 v8_slot(struct v8_walker *walker, __u64 slot)
{
    __u64 address = walker->at->registers[REGISTER_FP] - slot;
    return address < walker->at->registers[REGISTER_SP] ? 0 : v8_stack(walker, address);
}

V8_SHARED int v8_has_frame_pointer(const struct walk_position *at)
{
    __u64 fp = v8_register(at, REGISTER_FP);
    return fp % 8 == 0 && fp - at->registers[REGISTER_SP] <= MAX_FRAME_POINTER_DISTANCE;
}

V8_SHARED int v8_has_bytecodes(struct v8_walker *walker, __u64 bytecodes)
{
    struct v8_memo *memo = walker->memo;
    __u64 call = walker->at->is_exact ? ~0ULL : walker->at->address;
    if (call == memo->interpreter_call || call == memo->compiled_call)
        return call == memo->interpreter_call;
    if (bytecodes != memo->object) {
        memo->object = bytecodes;
        memo->object_type = v8_type_of(walker, bytecodes);
    }
    __u32 type = memo->object_type;
    int has_them = type == walker->vm->bytecode_type;
    /* What a collection is moving has no type, which says nothing of other frames. */
    if (!walker->at->is_exact && (type != ~0U || !v8_is_reference(bytecodes)))
        *(has_them ? &memo->interpreter_call : &memo->compiled_call) = call;
    return has_them;
}

V8_SHARED __u32 v8_saved_offset(__u64 slot)
{
    return (__u32)slot || slot >> 32 >= V8_BYTECODE_LIMIT ? 0 : slot >> 32;
}

/* Compiled code keeps anything in these slots, which would make each of its stacks a new one. */
V8_SHARED __u32 v8_bytecode_offset(struct v8_walker *walker)
{
    __u32 offset = v8_saved_offset(v8_slot(walker, V8_OFFSET_SLOT));
    if (!offset && !walker->at->is_exact)
        return 0;
    if (!v8_has_bytecodes(walker, v8_slot(walker, V8_BYTECODES_SLOT)))
        return 0;
    return offset ?: V8_SOME_BYTECODE;
}

/* A frame has its offset only as of the last call. `fp` is that of the leaf's caller. */
V8_SHARED void v8_note_running_offset(struct v8_walker *walker, __u64 fp,
                                      struct generated_frame *leaf)
{
    __u64 bytecodes = v8_register(walker->at, V8_BYTECODES_REGISTER);
    __u64 running = v8_register(walker->at, V8_OFFSET_REGISTER);
    if (running > V8_SOME_BYTECODE && running < V8_BYTECODE_LIMIT && v8_is_reference(bytecodes) &&
        v8_stack(walker, fp - V8_BYTECODES_SLOT) == bytecodes &&
        v8_saved_offset(v8_stack(walker, fp - V8_OFFSET_SLOT)))
        leaf->identity = V8_FUNCTION_IDENTITY(leaf->identity) << 32 | running;
}

V8_SHARED void v8_note_code(struct v8_walker *walker, __u64 address, int is_exact)
{
    struct v8_memo *memo = walker->memo;
    if (memo->address == address)
        return;
    memo->address = address;
    memo->code_hash =
        address - walker->vm->builtins < walker->vm->builtins_size
            ? 0
            : v8_hash_code(is_exact ? memo->leaf_code[0] : v8_word(walker, address - 7));
}

/* The walk's address, and what is at its frame pointer. */
V8_SHARED void v8_describe_frame(struct v8_walker *walker, struct generated_frame *frame)
{
    struct v8_memo *memo = walker->memo;
    v8_note_code(walker, walker->at->address, walker->at->is_exact);
    *frame = (struct generated_frame){V8_ADDRESS(walker->at->address), 0, memo->code_hash << 48};
    __u64 context = v8_slot(walker, V8_CONTEXT_SLOT);
    if (context < V8_MARKER_LIMIT && context % 2 == 0)
        frame->position |= context;
    __u64 closure = v8_is_reference(context) ? v8_slot(walker, V8_CLOSURE_SLOT) : 0;
    if (!v8_is_reference(closure))
        return;
    if (closure != memo->closure) {
        memo->closure = closure;
        v8_note_function(walker);
    }
    frame->position |= v8_is_reference(memo->shared) ? memo->shared : V8_LOST_FUNCTION;
    frame->identity = memo->identity << 32 | v8_bytecode_offset(walker);
}

/* Makes a described frame a leaf, and gives its twin. */
V8_SHARED void v8_describe_twin(struct v8_walker *walker, struct generated_frame *leaf,
                                struct generated_frame *twin)
{
    __u64 caller = v8_loose_return_address(walker);
    *twin = (struct generated_frame){V8_IS_TWIN, leaf->identity, V8_ADDRESS(leaf->position)};
    leaf->place |= V8_IS_LEAF | V8_HAS_TWIN;
    __u64 fp = walker->at->registers[REGISTER_FP];
    if (!leaf->identity)
        v8_note_running_offset(walker, v8_stack(walker, fp), leaf);
    else if (caller && V8_BYTECODE_OFFSET(leaf->identity))
        v8_note_running_offset(walker, fp, leaf);
    if (!caller)
        return;
    leaf->place |= V8_HAS_RETURN_ADDRESS;
    v8_note_code(walker, caller - 1, 0);
    twin->place |= caller - 1;
    twin->position |= walker->memo->code_hash << 48;
}

/*
 * Whether the leaf is at an instruction that shows it to have no frame. If so, describes it. This
 * comes first, and leaves its code in the memo.
 */
V8_SHARED int v8_describe_bare_leaf(struct v8_walker *walker, struct generated_frame *frame,
                                    struct rule *rule)
{
    __u64 *words = walker->memo->leaf_code;
    v8_read(walker, walker->at->address, words, sizeof(walker->memo->leaf_code));
    /* Its page may be the last. */
    __u64 code = words[0] = words[0] ?: v8_word(walker, walker->at->address);
    enum frame_progress progress = frame_progress(code);
    if (progress == FRAME_IS_SET)
        return 0;
    *rule = frame_pointer_rule(progress);
    *frame = (struct generated_frame){V8_ADDRESS(walker->at->address) | V8_IS_LEAF, 0,
                                      v8_hash_code(code) << 48};
    if (v8_has_frame_pointer(walker->at))
        v8_note_running_offset(walker, walker->at->registers[REGISTER_FP], frame);
    return 1;
}

V8_SHARED struct rule v8_frame_rule(struct v8_walker *walker)
{
    struct rule rule = frame_pointer_rule(FRAME_IS_SET);
#ifdef MACHINE_ARM64
    /* What C++ calls saves registers before it starts its frame. */
    __u64 marker = v8_slot(walker, V8_CONTEXT_SLOT);
    /* V8 10 keeps an address where later releases mark a regular expression's frame. */
    int is_regexp = walker->vm->regexp_marker ? marker == walker->vm->regexp_marker
                                              : marker >= V8_MARKER_LIMIT && marker % 8 == 0;
    __s32 saved = marker - 1 < V8_MARKER(V8_LAST_ENTRY_FRAME) ? 18 * 8 : is_regexp ? 10 * 8 : 0;
    rule.cfa_offset += saved;
    rule.fp_offset -= saved;
    rule.return_offset -= saved;
#else
    (void)walker;
#endif
    return rule;
}
