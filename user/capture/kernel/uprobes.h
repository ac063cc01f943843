/*
 * Breakpoints in one process's code, each of which runs a program. They last as long as their
 * descriptors, so the kernel takes them out however bpfprof ends. None rewrites a return address.
 *
 * Since Linux 6.6 one link holds all of a file's. Before that each is a perf event, which the
 * kernel takes far longer to remove.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/vector.h"
#include "probe_site.h"

enum {
    UPROBE_LINK_TYPE = 48 /* BPF_TRACE_UPROBE_MULTI, which older headers lack */
};

struct uprobe {
    uint64_t file_offset;
    union probe_site site;
};

typedef VECTOR(struct uprobe) uprobe_vector;
typedef VECTOR(int) descriptor_vector;

/* A loaded program. Both descriptors are its own. */
struct uprobe_program {
    int descriptor;
    int sites_map;
    bool has_links;
};

/* Whether the kernel has links for probes, and they see all of a process's threads. */
bool uprobes_have_links(void);

void uprobe_program_close(struct uprobe_program *program);

/*
 * Places them in order, also if the process maps the file only later. Appends the descriptors that
 * hold them, even on failure. `file` must stay open for as long as they do.
 */
int uprobes_place(const struct uprobe_program *program, int file, const uprobe_vector *probes,
                  pid_t pid, descriptor_vector *held);

/* Closes and empties. The second does that on a thread of its own, since it can take seconds. */
void uprobes_remove(descriptor_vector *held);
void uprobes_remove_soon(descriptor_vector *held);

/* Nanoseconds for each hit, or 0 if that is not known. */
struct uprobe_costs {
    double emulated;
    double stepped;
};

/* By probing a function of bpfprof's own. The program must not be current yet. */
struct uprobe_costs uprobes_measure_costs(const struct uprobe_program *program);
