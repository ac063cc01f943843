/* The part of the contract that concerns PHP. */
#pragma once

/* The offsets, in bytes, that differ between releases. */
struct php_layout {
    __u8 op_count;
    __u8 ops;
    __u8 file;
    __u8 first_line;
    __u8 handler; /* of a builtin */
};

struct php_binary {
    __u64 current_call; /* the ELF address of EG(current_execute_data) */
    struct php_layout layout;
};

/* The start of a zend_execute_data. */
struct php_call {
    __u64 op;
    __u64 pending_call;
    __u64 result; /* or the generator that it belongs to */
    __u64 function;
    __u64 object;
    __u32 flags;
    __u32 argument_count;
    __u64 caller;
};

/* The start of a zend_function. Any offset in the layout, and a word there, fit in it. */
union php_function {
    struct {
        __u8 type;
        __u32 flags;
        __u64 name;
        __u64 class;
    };
    __u8 bytes[256 + 8];
};

struct php_string {
    __u64 references;
    __u64 hash; /* 0 until PHP has needed it */
    __u64 length;
};

/* A hash of the last text of its kind: neighbouring frames often share a file or a class. */
struct php_print {
    __u64 address;
    __u64 hash;
};

struct php_cursor {
    __u64 next_call;
    __u64 awaits_resumer; /* the leaf is a generator, whose caller comes next */
    __u64 generator;      /* the next in a chain of `yield from` */
    /* The frames of that chain, which come in the wrong order, and the anchor of its run. */
    __u64 first_delegator;
    __u64 last_delegator;
    __u64 anchor;
    struct php_print file;
    struct php_print class;
    __u64 has_unread_text;
    struct php_call call;
    union php_function function;
    struct php_string string;
    __u64 text[8];
};
