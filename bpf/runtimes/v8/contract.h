/* The part of the contract that concerns V8, the JavaScript engine of Node.js. */
#pragma once

/* What a build exports for debuggers, as far as it depends on how V8 was configured. */
enum v8_constant {
    V8_MAJOR_VERSION,
    V8_MINOR_VERSION,
    V8_POINTER_SIZE,
    V8_BASELINE_KIND,
    V8_BYTECODE_HEADER_SIZE,
    V8_INLINE_CODE_HEADER_SIZE,
    V8_STREAM_HEADER_SIZE,
    V8_BYTECODE_TYPE,
    V8_BYTES_TYPE,
    V8_TRUSTED_BYTES_TYPE,
    V8_CODE_TYPE,
    V8_DEBUG_INFO_TYPE,
    V8_INTERPRETER_DATA_TYPE,
    V8_ODDBALL_TYPE,
    V8_SCOPE_TYPE,
    V8_SCRIPT_TYPE,
    V8_SHARED_TYPE,
    V8_STREAM_TYPE,
    V8_REGEXP_FRAME,
    V8_WASM_FRAME,
    V8_WASM_WRAPPER_FRAME,
    V8_CONSTANT_COUNT,
};

/* Addresses are ELF addresses, and 0 for what was not found. */
struct v8_binary {
    __u64 constants[V8_CONSTANT_COUNT];
    __u64 variables; /* those that start as zeroes */
    __u64 variables_size;
    __u64 builtin_names;
    __u64 bytecode_sizes;
    __u64 bytecode_count;
};

struct v8_process {
    __u64 builtins; /* in the binary; V8 may run a copy of them instead */
    __u64 builtins_size;
    __u32 shared_offset; /* in a closure, of the record that it shares with its like */
    __u32 script_offset; /* in that record */
    __u32 bytecode_type;
    __u32 regexp_marker;
};

struct v8_position {
    __u64 unused;
};

/* What one walk has last read. Neighbouring frames tend to have much in common. */
struct v8_memo {
    __u64 address;
    __u64 code_hash;
    __u64 interpreter_call; /* an address at which frames have been found to have bytecodes... */
    __u64 compiled_call;    /* ...and one at which they have none */
    __u64 object;           /* in a frame's place for bytecodes */
    __u64 object_type;
    __u64 closure;
    __u64 shared;
    __u64 identity;
    __u64 script;
    __u64 script_id;
    __u64 leaf_code[2];
};

struct v8_scratch {
    __u64 builtins;
    __u64 builtins_size; /* 0 unless the process is attached */
    __u64 last_caller;   /* which the walk has stepped over */
    __u64 is_lasting;    /* the memo's function is Node.js's own */
    __u64 own_script;    /* the last that was found to be the program's, and not Node.js's */
    struct v8_memo memo;
};

/*
 * A generated_frame has these parts:
 *
 *   place     the address in the code, with the flags below
 *   identity  a hash of the function's script and its number there, which a collection does not
 *             change; and below that an interpreted frame's place in its bytecodes. A leaf that an
 *             interpreted frame has called has there what may be that frame's place by now
 *   position  a hash of the instructions at the address; and below that what the frame pointer
 *             shows: the function's shared record, or a marker for the type of frame, or 0
 */
#define V8_ADDRESS(word) ((word) & ((1ULL << 48) - 1))
#define V8_CODE_HASH(position) ((position) >> 48)
#define V8_FUNCTION_IDENTITY(identity) ((identity) >> 32)
#define V8_BYTECODE_OFFSET(identity) ((__u32)(identity))

/*
 * Much of V8's own code runs without a frame, and only its instructions tell. So the kernel sends
 * a leaf twice: as itself, and as the caller that the frame pointer then belongs to. Naming, which
 * can read the instructions, asks for the second if the leaf had no frame.
 */
#define V8_IS_LEAF (1ULL << 48)
#define V8_HAS_TWIN (1ULL << 49)
#define V8_HAS_RETURN_ADDRESS (1ULL << 50) /* or what looks like one, which its twin has */
#define V8_IS_TWIN GENERATED_IS_OPTIONAL

/* In place of a shared record: the closure had moved by the time that it was read. */
#define V8_LOST_FUNCTION 1
/* In place of a bytecode offset: the frame has bytecodes, but does not say which it is at. */
#define V8_SOME_BYTECODE 1
