/* The part of the contract that concerns Perl. Its structures are the same in every release. */
#pragma once

/* The numbers of some instructions. */
struct perl_binary {
    __u16 nextstate; /* the debugger's dbstate follows it */
    __u16 entersub;
    __u16 leavesub;
    __u16 returns;
};

/* The start of a PERL_SI: one stack of contexts. Callbacks mostly get one of their own. */
struct perl_stack {
    __u64 values;
    __u64 contexts;
    __u64 previous;
    __u64 next;
    __s32 top;
    __s32 capacity;
    __s32 top_call; /* the last that is a sub, a format or an eval */
    __s32 type;
};

/* A PERL_CONTEXT. All but the first two fields are those of a sub. */
struct perl_context {
    __u64 type;
    __u64 saved_marks;
    __u64 caller_statement;
    __u64 saved[3];
    __u64 return_op; /* 0 if the loop ends with it */
    __s32 previous_call;
    __u64 saved_pad;
    __u64 sub;
    __s32 previous_depth;
    __u64 rest[2];
};

/* An instruction, and the fields that follow if it starts a statement (a COP). */
struct perl_op {
    __u64 next;
    __u64 sibling;
    __u64 handler;
    __u64 target;
    __u32 type;
    __u32 line;
    __u64 package;
    __u64 file;
    __u32 hints;
    __u32 sequence;
};

/* The head of an SV. */
struct perl_value {
    __u64 body;
    __u32 references;
    __u32 flags;
};

/* The body of a CV. */
struct perl_sub {
    __u64 common[4];
    __u64 package;
    __u64 start;
    __u64 root;
    __u64 glob; /* or its name */
    __u64 file;
    __u64 pads;
    __u64 outside;
    __u32 outside_sequence;
    __u32 flags;
    __s32 depth;
};

/* Longer names and paths are cut. */
#define PERL_MAX_TEXT 512

struct perl_cursor {
    __u64 probes;    /* in the search for the interpreter */
    __u64 op;        /* that was running */
    __u64 statement; /* that the next frame is in */
    __s64 call;      /* the index of the next one in `stack` */
    __s64 last_call;
    __u64 is_compiling; /* the outermost frame so far is code that has not begun to run */
    struct perl_stack stack;
    struct perl_context context;
    struct perl_value value;
    struct perl_sub sub;
    struct perl_op read_op;
    __u64 text[PERL_MAX_TEXT / 8];
};
