/* Which processes may be probed. BPF still filters each hit, by thread and by CPU too. */
#pragma once

#include "capture/kernel/maps.h"
#include "process/cgroups.h"
#include "process/identity/match.h"

struct probe_targets {
    const struct capture_targets *chosen;
    const struct kernel_maps *maps;
    pid_vector owners; /* of the chosen threads */
    struct cgroups cgroups;
    u64_vector cgroup_ids;
    struct process_match match;
};

/* Whether the user named what to probe, and did not just take the whole machine. */
bool probe_targets_are_named(const struct capture_targets *chosen);

void probe_targets_init(struct probe_targets *targets, const struct capture_targets *chosen,
                        const struct kernel_maps *maps);
void probe_targets_deinit(struct probe_targets *targets);

bool probe_targets_include(struct probe_targets *targets, pid_t pid);
