/* Where each file is to be probed. A file is searched once, however many processes map it. */
#pragma once

#include "capture/probes/search.h"
#include "sources/source.h"
#include "symbols/naming_link.h"

/* A source's triggers each have one plan or none. */
struct probe_plans {
    struct probe_plan items[MAX_SOURCE_TRIGGERS];
    size_t count;
};

struct probed_file {
    char *path;
    int handle; /* open only if it has probes */
    uprobe_vector probes[MAX_SOURCE_TRIGGERS];
    byte_vector needs; /* as search.h describes them */
};

struct probed_files {
    const struct probe_plans *plans;
    struct naming_options naming;
    struct naming_link link;
    struct roots roots;
    struct table by_identity;
    uint64_t found[MAX_SOURCE_TRIGGERS]; /* by each plan, in all the files */
};

/* It must not move afterwards. */
void probed_files_init(struct probed_files *files, const struct probe_plans *plans,
                       const struct naming_options *naming);
void probed_files_deinit(struct probed_files *files);

/* These wait for workers. They give NULL for what cannot be opened, or is not ELF. */
struct probed_file *probed_files_find_mapped(struct probed_files *files, pid_t pid,
                                             const struct mapping_report *mapping);
/* For a path of the user's own, which bpfprof may wait on. */
struct probed_file *probed_files_find_path(struct probed_files *files, const char *path);
