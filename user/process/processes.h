/*
 * Which program each PID was running, with which mappings, at each moment.
 *
 * Events must be applied in the order of their times, but questions may be about any recent moment.
 * A process whose beginning was not seen is "unread" until /proc has filled in what came before.
 */
#pragma once

#include "base/table.h"
#include "files/root.h"
#include "process/identity/identity.h"
#include "process/target_reader.h"

/* The parent first; 0 from where they are not known. */
struct ancestors {
    pid_t pids[4];
};

/* One program under one PID: it ends at the next exec. */
struct process {
    uint64_t serial;
    pid_t pid;
    struct ancestors ancestors;
    int64_t since;
    int64_t until;
    struct process *earlier; /* with the same PID */
    int64_t seen_alive_at;
    int64_t read_again_after; /* these two keep /proc from being read too often */
    int64_t reading_pause;
    int64_t code_pages; /* how many the kernel should count, if none have gone since... */
    int64_t counted_at;
    int64_t mapped_at; /* the last event */
    bool may_have_lost_code;
    bool is_unread;
    bool awaits_program; /* the first file that exec maps is the program */
    bool is_fork;        /* it still runs its parent's program */
    struct mappings mappings;
    char *jitdump_path;
    struct identity identity;

    /* Read when its generated code is first seen, and kept for after it exits. */
    bool was_examined;
    int64_t ask_again_at; /* or 0 */
    bool has_owner;
    struct task_status status;
    int64_t start_time;
    struct root *root;
};

/* One that holds `from` then, and whose file was known to be there at `seen_at`. */
bool process_add_mapping(struct process *process, const struct mapping_report *report, int64_t from,
                         int64_t seen_at, bool is_from_list);

/* Sets its `status` and `start_time`, the first time. */
void process_read_owner(struct process *process);

struct processes {
    struct table latest; /* by PID */
    uint64_t last_serial;
    uint64_t dropped_mappings;
    int64_t known_since; /* no event has been lost since then */
};

void processes_deinit(struct processes *processes);

void processes_note_fork(struct processes *processes, pid_t parent, pid_t child, int64_t time);
void processes_note_exec(struct processes *processes, pid_t pid, int64_t time);
/* Returns the process if the mapping took another's place, and otherwise NULL. */
struct process *processes_note_mapping(struct processes *processes, pid_t pid, int64_t time,
                                       const struct mapping_report *report);
/* Nothing is known of the time between, and every process is unread after it. */
void processes_note_loss(struct processes *processes, int64_t from, int64_t until);

/* NULL for a time when events were lost. Valid until the next processes_prune. */
struct process *processes_find(struct processes *processes, pid_t pid, int64_t time);

/* Ends the processes that are gone, and drops what no sample after `horizon` can need. */
void processes_prune(struct processes *processes, int64_t horizon);
