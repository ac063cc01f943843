/*
 * What bpfprof and the worker that names say to each other.
 *
 * The worker answers a request with any number of other messages, and then NAMING_DONE. It can open
 * nothing, so it asks for each debug file that it would like to try.
 */
#pragma once

#include "sandbox/worker_kind.h"
#include "symbols/frame.h"

extern const struct worker_kind naming_worker_kind;

enum naming_message {
    /* Requests. The first four start with the naming_settings, and the debug directories. */
    NAME_ADDRESSES, /* a target_file, and ELF addresses; done: a naming_outcome */
    FIND_FILE,      /* whether it is the kernel, a build ID and a path; done: a path or "" */
    DESCRIBE_CODE,  /* a target_file, a code_detail, file offsets; done: see code/machine_code.h */
    NAME_VARIABLE,  /* a target_file and an ELF address; done: a name, or nothing */
    EXAMINE_FILE,   /* a target_file, an anchor, mappings; done: its build ID, mapping_fits */
    DEMANGLE,       /* symbols; done: their names */
    NAME_GENERATED_CODE, /* a jit_request, its files, jit_queries; done: see jit_request */

    /* From the worker. */
    NAMING_DONE,
    NAMING_PROGRESS,  /* a naming_progress_report */
    NAMED_ADDRESSES,  /* for each: the address, whether it is named, a count, and the frames */
    ASK_FOR_FILE,     /* whether it is in the target's root, and a path */
    ASK_FOR_DOWNLOAD, /* a download_kind, a build ID, and a name for messages */
    ASK_FOR_LISTING,  /* of the debug directories */

    /* To those last three: an errno, paths, and for a file its envelope. */
    FILE_ANSWER,
};

struct naming_settings {
    uint32_t level;
    uint32_t may_use_other_files;
    uint32_t may_download;
    uint32_t is_draft;
    uint32_t directory_count;
};

struct naming_outcome {
    int32_t result; /* 0 or an errno */
    uint16_t has_lines;
    uint16_t has_more; /* than a draft is told */
};

struct naming_progress_report {
    uint64_t done;
    int64_t cpu_time_needed;
};

/* Where a profile's mapping has a file. */
struct mapping_fit {
    uint64_t bias;
    uint32_t has_bias;
    uint32_t is_whole_segment; /* it has exactly the size of one of the file's code segments */
};

/*
 * The reply says whether there are lines, and then has a number for each query. Queries of the same
 * code have the same. A number's first use is followed by whether it is named, and if so its frame.
 */
struct jit_request {
    int64_t start_time;
    int32_t pid;
    uint16_t has_perf_map;
    uint16_t has_jitdump;
};

struct jit_query {
    uint64_t address;
    int64_t time;
};

void symbol_frame_put(const struct symbol_frame *frame, struct message *message);
/* Its strings point into the message. */
struct symbol_frame symbol_frame_take(struct cursor *message);
