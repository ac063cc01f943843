/* The part of the contract that concerns CPython. */
#pragma once

/* Offsets and sizes in bytes. One that a release lacks is 0. */
struct python_layout {
    __u16 runtime_interpreters;
    __u16 runtime_gil; /* to 3.11, the lock itself */
    __u16 interpreter_next;
    __u16 interpreter_threads;
    __u16 interpreter_gil; /* from 3.12, a pointer to it */
    __u16 thread_gil_bit;  /* from 3.13, the one that says that it holds the GIL; counted in bits */
    __u8 thread_status;    /* from 3.12 */
    __u8 thread_next;
    __u8 thread_interpreter;
    __u8 thread_frame; /* in 3.11 and 3.12, the record that a call of the loop keeps on its stack */
    __u8 thread_id;
    __u8 frame_previous;
    __u8 frame_code;
    __u8 frame_instruction;
    __u8 frame_owner; /* in 3.11, is_entry */
    __u8 frame_size;  /* as far as it is read */
    __u8 code_file;
    __u8 code_name;
    __u8 code_lines;
    __u8 code_first_line;
    __u8 code_version;
    __u8 code_size;     /* from 3.11, the bytecode follows */
    __u8 object_header; /* larger in a free-threaded build */
    __u8 ascii_header;
    __u8 unicode_header;
};

struct python_binary {
    __u64 runtime; /* the ELF address of _PyRuntime */
    __u32 runtime_size;
    __u16 minor;
    __u16 is_free_threaded;
    struct python_layout layout;
};

enum python_gil {
    PYTHON_NO_GIL,
    PYTHON_GIL_HELD,
    PYTHON_GIL_WAITING,
    PYTHON_GIL_RELEASED,
};

/* Any offset in the layout, and a word there, fit in this. */
#define PYTHON_BLOCK_SIZE (256 + 8)
#define PYTHON_WINDOW_SIZE 2048
/* Longer names and paths are cut. */
#define PYTHON_MAX_TEXT 1024

struct python_cursor {
    __u64 next_interpreter;
    __u64 next_thread;
    /* A thread's states are suspended, but for that of the interpreter which it entered last. */
    __u32 may_have_suspended;
    __u32 wants_suspended;
    __u64 frame;
    __u64 loop_record;     /* in 3.11 the _PyCFrame of the run, and in 3.12 that of the first */
    __u64 may_be_unfilled; /* that record, since its loop has only just been called */
    /* Neighbouring frames often have the same file, or the same code. */
    __u64 file;
    __u64 file_print;
    __u64 code_address;
    __u64 identity;
    __u64 window_start;
    __u64 window_frame; /* the last that fits in it */
    __u8 block[PYTHON_WINDOW_SIZE + PYTHON_BLOCK_SIZE];
    __u8 code[PYTHON_BLOCK_SIZE];
    __u64 text[PYTHON_MAX_TEXT / 8];
};
