/*
 * The contract for runtimes whose frames are in a chain on the heap.
 * user/runtimes/interpreter/interpreter.h has the whole idea. Include seams.h, not this.
 */
#pragma once

#define MAX_LOOP_PARTS 4
#define MAX_KNOWN_INTERPRETERS 16
#define MAX_CHAIN_FRAMES 1024

struct address_range {
    __u64 start;
    __u64 end;
};

static inline __attribute__((always_inline)) int is_in_range(const struct address_range *range,
                                                             __u64 address)
{
    return range->start <= address && address < range->end;
}

/* The frame of the loop once it is set up. Offsets are from its CFA. */
struct loop_frame {
    __u16 size;        /* from the stack pointer up to the CFA... */
    __u16 is_above_fp; /* ...or from the frame pointer */
    __s16 fp_offset;   /* 0 if it is not saved */
    __s16 return_offset;
};

/* What was found in the binary of an interpreter. Addresses are the ELF file's. */
struct interpreter_binary {
    __u32 runtime;
    __u32 is_supported;
    char release[32]; /* for advice, if it is not supported */
    /* The function that runs the frames, and the pieces that the compiler split off it. */
    struct address_range loop[MAX_LOOP_PARTS];
    /* A function that calls the loop again, to go on with the same frames. */
    struct address_range reentry;
    struct loop_frame frameless_jit; /* zeroes, unless its JIT's code runs in that frame */
    /* By these BPF knows the file in a process that user space has not seen yet. */
    __u64 dynamic_address;
    __u64 signature_address;
    __u64 signature;
    /* All of its code, if it calls code of its JIT's that may have no frame pointer. */
    struct address_range jit_callers;
    /* Or else, if that code mostly has one, what calls it besides the loop; or the loop. */
    struct address_range jit_entry;
    union {
        EACH_INTERPRETER(BINARY_MEMBER)
    };
};

static inline int is_in_loop(const struct interpreter_binary *binary, __u64 address)
{
    for (int i = 0; i < MAX_LOOP_PARTS; i++)
        if (is_in_range(&binary->loop[i], address))
            return 1;
    return 0;
}

/* The latest that were seen in any process. */
struct known_interpreters {
    __u64 count; /* of all that there have been */
    struct interpreter_binary binaries[MAX_KNOWN_INTERPRETERS];
};

struct loaded_interpreter {
    __u64 bias;
    struct interpreter_binary binary;
};

/* A run is the frames that one native call of the loop is running. Its outermost has an anchor.
 * Frames past the last anchor of a whole chain are outside every loop. */
#define ANCHOR_NONE 0
#define ANCHOR_NEXT_LOOP 1 /* any other is an address in that call's native frame */

struct chain_frame {
    __u64 object;   /* where to read about its function; 0 if it only carries an anchor */
    __u64 identity; /* differs when another function has taken that place */
    __u64 position; /* in the function */
    __u64 anchor;
};

enum chain_outcome {
    CHAIN_GOES_ON,
    CHAIN_WHOLE,
    CHAIN_BROKEN, /* the frames so far are true */
    CHAIN_TOO_DEEP,
};

/* The stack pointer of each native frame that BPF walked follows, then the frames, leaf first. */
struct chain_summary {
    __u64 bias;
    __u64 code_address; /* any in the interpreter's code */
    __u64 thread;       /* where to read about it, or 0 */
    __u16 native_count;
    __u16 frame_count;
    __u8 runtime;
    __u8 outcome;
    __u8 state; /* of the thread: an index of the interpreter's `states` */
    __u8 padding;
};
