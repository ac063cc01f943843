/*
 * The state of `top`: where the user is, and the rows that this gives. Keys change it (keys.c),
 * top_update turns it into rows (rows.c), and screen.h draws it.
 *
 * Functions and tasks are remembered by name and number, since each update has new IDs.
 */
#pragma once

#include "profile/frame_kind.h"
#include "views/source/source.h"
#include "views/top/intervals.h"

enum {
    TOP_INPUT_SIZE = 256
};

enum top_list {
    TOP_FUNCTIONS,
    TOP_SERVICES,
    TOP_PROCESSES, /* of one service */
    TOP_THREADS,
    TOP_ONE_FUNCTION, /* its callers, callees and lines */
};

enum top_order {
    TOP_BY_OWN,
    TOP_BY_TOTAL,
    TOP_BY_NAME,
    TOP_ORDER_COUNT,
};

/* One step of the user's way down. Going back restores all of it. */
struct top_place {
    enum top_list list;
    const char *function;   /* of TOP_ONE_FUNCTION */
    bool is_kernel;         /* whether that function is the kernel's */
    const char *binary;     /* of that function if only this tells it from another, or NULL */
    bool is_service;        /* whether the scope is several processes */
    const char *scope;      /* a label filter such as "pid=12", or NULL */
    const char *scope_name; /* the same for people */
    char filter[TOP_INPUT_SIZE];
    size_t cursor;
    size_t scroll;
    uint64_t followed; /* the key of the row that the cursor stays on, or 0 to stay put */
};

struct top_row {
    enum {
        ROW_HEADING,
        ROW_FUNCTION,
        ROW_TASK,
        ROW_LINE,
    } type;
    uint64_t key;
    const char *name;
    const char *detail; /* a function's binary, a thread's process, a line's text */
    enum frame_kind kind;
    bool is_kernel;
    bool needs_binary;
    int64_t task; /* PID or TID; 0 for a service of several processes */
    uint32_t process_count;
    bool has_own;
    int64_t own;
    int64_t total;
    int64_t trend[TOP_RECENT_INTERVALS]; /* of `own`; the newest is last */
};

struct top_summary {
    int64_t duration;
    int64_t samples;
    int64_t total; /* within the scope; what the rows' shares are of */
    int64_t incomplete;
    double loads[TOP_REMEMBERED_LOADS];
};

enum top_prompt {
    PROMPT_NONE,
    PROMPT_FILTER,
    PROMPT_SAVE,
};

struct top {
    const char *target; /* "PID 12", "all processes" */
    const struct source_options *sources;
    bool is_cpu; /* and not off-CPU or wall-clock time */
    struct top_history history;
    uint64_t lost;
    bool has_ended;

    VECTOR(struct top_place) places; /* the current one is last */
    struct interner place_texts;
    enum top_order order;
    bool is_paused;
    bool shows_everything; /* and not just the recent intervals */
    bool hides_kernel;
    bool shows_help;
    enum top_prompt prompt;
    char path[TOP_INPUT_SIZE]; /* to save to */
    char message[512];

    struct profile snapshot; /* of the history, as it was when last shown */
    int64_t snapshot_interval;
    bool needs_snapshot;
    bool needs_rows;
    struct top_summary summary;
    VECTOR(struct top_row) rows;
    struct interner row_texts;
    size_t page_size; /* how many rows the screen has room for */
};

enum top_request {
    TOP_CARRY_ON,
    TOP_SAVE, /* history.gathered, to `path` */
    TOP_QUIT,
};

void top_init(struct top *top, const char *target, bool is_cpu,
              const struct source_options *sources);
void top_deinit(struct top *top);

void top_add_interval(struct top *top, const struct profile *interval);
/* Takes a key code of curses. */
enum top_request top_press(struct top *top, int key);
/* Brings the rows up to date. It may read source files. */
void top_update(struct top *top);

static inline struct top_place *top_place(const struct top *top)
{
    return &top->places.items[top->places.count - 1];
}
