/* The part of the contract that concerns Ruby. */
#pragma once

/* What differs between releases. Offsets and sizes are in bytes, and one that is lacking is 0. */
struct ruby_layout {
    __u8 frame_size;     /* of a control frame */
    __u8 thread_context; /* the execution context that it is running */
    __u8 thread_native;  /* from 3.2, the native thread, which then has the ID */
    __u8 thread_id;
    __u8 body_lines;
    __u8 class_path; /* before 3.3 these two are instance variables */
    __u8 class_attached;
    __u8 singleton_bit;
};

/* Addresses are the ELF file's. */
struct ruby_binary {
    __u64 symbols;     /* ruby_global_symbols */
    __u64 machine;     /* ruby_current_vm_ptr, in 3.2 */
    __u16 release;     /* as in 34 */
    __u16 local_count; /* how many thread-local words may be ruby_current_ec */
    __u32 first_local; /* the offset of the first */
    struct ruby_layout layout;
};

#define RUBY_MOST_LOCALS 32

struct ruby_control_frame {
    __u64 pc;
    __u64 sp;
    __u64 sequence;
    __u64 self;
    __u64 environment;
};

/* The three words that end at an environment's address. */
struct ruby_environment {
    __u64 method;
    __u64 outer;
    __u64 flags;
};

struct ruby_context {
    __u64 stack;
    __u64 stack_words;
    __u64 frame;
    __u64 unused[3];
    __u64 thread;
};

/* A method entry, or the start of any other object of the interpreter's own. */
struct ruby_method {
    __u64 flags;
    __u64 shadowed; /* in the holder of $~ and $_, the entry whose place it took */
    __u64 definition;
    __u64 called_id;
    __u64 owner;
};

struct ruby_definition {
    __u64 type;
    __u64 function;
    __u64 unused[2];
    __u64 id;
    __u64 serial;
};

/* The start of an instruction sequence's body. */
struct ruby_body {
    __u32 type;
    __u32 size;
    __u64 instructions;
    __u64 parameters[6];
    __u64 path;
    __u64 base_label;
    __u64 label;
    __u64 first_line;
    __u64 rest[7];
};

struct ruby_line_table {
    __u64 entries;
    __u64 unused;
    __u32 count;
    __u32 padding;
    __u64 index;
};

struct ruby_cursor {
    __u64 next_module;
    __u64 modules_end;
    __u64 locals_address;
    __u64 next_local;
    __u64 locals[RUBY_MOST_LOCALS];

    __u64 frame;
    __u64 frames_end;
    __u64 frame_flags;
    __u64 c_methods; /* how many of the latest frames are of C methods */
    struct ruby_context context;
    struct ruby_control_frame control;
    struct ruby_environment environment;
    __u64 method_address; /* or 0 */
    struct ruby_method method;
    struct ruby_definition definition;
    struct ruby_body body;
    __u64 sequence[3]; /* its flags come first, and its body last */
    __u64 object[5];
};
