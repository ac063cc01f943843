/* The part of the contract that concerns the HotSpot JVM. */
#pragma once

/* With the code heap's own header, a compiled method's fits in this. */
#define HOTSPOT_MAX_HEADER 512
#define HOTSPOT_MAX_HEAPS 4

/* The JVM describes itself in three tables, and exports how each is laid out. */
enum hotspot_export {
    HOTSPOT_FIELDS,
    HOTSPOT_FIELD_STRIDE,
    HOTSPOT_FIELD_TYPE_NAME,
    HOTSPOT_FIELD_NAME,
    HOTSPOT_FIELD_TYPE_STRING,
    HOTSPOT_FIELD_IS_STATIC,
    HOTSPOT_FIELD_OFFSET,
    HOTSPOT_FIELD_ADDRESS,
    HOTSPOT_TYPES,
    HOTSPOT_TYPE_STRIDE,
    HOTSPOT_TYPE_NAME,
    HOTSPOT_TYPE_SIZE,
    HOTSPOT_EXPORT_COUNT,
};

struct hotspot_binary {
    __u64 exports[HOTSPOT_EXPORT_COUNT]; /* ELF addresses */
    __u64 routines; /* of the list that names its routines, or 0 if it is stripped of that */
};

struct hotspot_range {
    __u64 start;
    __u64 size;
};

struct hotspot_heap {
    struct hotspot_range range;
    __u64 segment_map; /* a byte for each segment: how far to go back towards its block's first */
};

/* From the start of a block of the code heap. A place in the code is a pointer or an offset. */
struct hotspot_field {
    __u16 offset;
    __u16 size;
};

struct hotspot_blob_layout {
    __u16 block_header_size;
    __u16 method_header_size;
    struct hotspot_field is_used;
    struct hotspot_field name;
    struct hotspot_field size;
    struct hotspot_field header_size;
    struct hotspot_field code;
    struct hotspot_field frame_size;
    struct hotspot_field frame_complete;
    /* Only a compiled method has these. */
    struct hotspot_field compile_id;
    struct hotspot_field level;
    struct hotspot_field verified_entry;
    struct hotspot_field call_stubs;
    struct hotspot_field handlers;
    struct hotspot_field deoptimizer;
    struct hotspot_field handle_deoptimizer;
    struct hotspot_field original_pc;
};

/* The way from a Method to its name and its class's. */
struct hotspot_method_layout {
    __u16 constant_part;
    __u16 pool;
    __u16 name_index;
    __u16 code_size;
    __u16 holder;
    __u16 class_name;
    __u16 symbol_hash;
    __u16 padding;
};

/* How the heap's objects refer to each other. */
struct hotspot_references {
    __u64 narrow_base;
    __u32 narrow_shift;
    __u16 is_narrow;
    __u16 is_coloured; /* generational ZGC's have the address in their upper bits */
};

/* The fields of a Continuation and of a StackChunk. All zeroes without virtual threads. */
struct hotspot_chunk_layout {
    __u16 tail;
    __u16 parent;
    __u16 sp;
    __u16 bottom;        /* where its frames end... */
    __u16 argument_size; /* ...but for so many words, in the releases that have this */
    __u16 frames;
    __u32 padding;
};

struct hotspot_process {
    struct hotspot_range code; /* all the heaps */
    struct hotspot_range interpreter;
    struct hotspot_range method_entries; /* in the interpreter; the bytecodes' code comes after */
    __u64 call_stub_return;              /* where Java returns to when C++ has called it */
    __u64 collection_count_address;
    struct hotspot_heap heaps[HOTSPOT_MAX_HEAPS];
    __u32 segment_shift;
    __u32 bytecode_slot;      /* how far under its frame pointer an interpreted frame has it */
    __u32 sender_sp_register; /* with which an interpreted method is entered */
    __u32 padding;
    struct hotspot_blob_layout blob;
    struct hotspot_method_layout method;
    struct hotspot_references references;
    struct hotspot_chunk_layout chunk;
};

/* A compiled method or a stub: one block of the code heap. */
struct hotspot_blob {
    __u64 block;
    __u64 start;
    __u64 end;
    __u64 code;
    __u64 identity;
    __u64 frame_size; /* in bytes, with the return address; 0 if it has none, or does not say */
    __u64 frame_complete;
    __u64 verified_entry;
    __u64 call_stubs;  /* which its own calls go through, on their way to other methods */
    __u64 handlers;    /* these follow */
    __u64 deoptimizer; /* a frame whose code has been given up returns to one of these... */
    __u64 handle_deoptimizer;
    __u64 original_pc; /* ...and keeps its true return address this far above its stack pointer */
    __u32 is_method;
    __u32 level; /* 1 to 3 for C1, 4 for C2, and 0 for the wrapper of a native method */
};

enum hotspot_callee {
    HOTSPOT_CALLEE_NATIVE, /* or a stub that is called as C is */
    HOTSPOT_CALLEE_STUB,   /* at a safepoint */
    HOTSPOT_CALLEE_JAVA,
};

struct hotspot_position {
    /* What the frame had called. It holds only at this sp: native steps do not keep it up. */
    __u64 sp;
    __u64 callee;
    __u64 wrapper_caller; /* of the last native method */
    /* While the walk is among a virtual thread's frozen frames. */
    __u64 chunk;
    __u64 chunk_end;
    __u64 entry_fp;
    __u64 full_collections; /* at a miss, plus 1; or 0 */
};

struct hotspot_scratch {
    struct hotspot_range code;
    __u64 collection_count; /* plus 1, or 0 until it is needed */
    __u64 is_rule_of_whole_blob;
    __u64 last_caller; /* the address for which the blob was found */
    struct hotspot_blob blob;
    __u8 header[HOTSPOT_MAX_HEADER + 8];
};

/*
 * A generated_frame's place is a Method or a block, with one of these above it. Its position is a
 * pointer to a bytecode, or else an offset in the block with the flags below. Above the pointer, a
 * frame that has called anything but a method has the interpreter's offset, in units.
 */
#define HOTSPOT_INTERPRETED (1ULL << 48)
#define HOTSPOT_IN_BLOB (2ULL << 48)
#define HOTSPOT_ADDRESS(place) ((place) & ((1ULL << 48) - 1))

#define HOTSPOT_INTERPRETER_UNIT 16
#define HOTSPOT_INTERPRETER_OFFSET(position) (((position) >> 48) * HOTSPOT_INTERPRETER_UNIT)

#define HOTSPOT_WAS_INTERRUPTED (1ULL << 32)
#define HOTSPOT_CALLED_JAVA (1ULL << 33)     /* so the compiler has described this very place */
#define HOTSPOT_OUTSIDE_BODY (1ULL << 34)    /* in a prologue or an epilogue */
#define HOTSPOT_SIZE_IS_ASSUMED (1ULL << 35) /* no one has read the code of this leaf yet */
