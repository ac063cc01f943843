/*
 * One load of the BPF programs: those of the core, of the source's triggers, and of some runtimes.
 * Nothing is pinned, so it all goes when the process does.
 *
 * When a target turns out to have another runtime, everything is loaded again with that one in it,
 * on the same maps. Only the current load acts, so going over to a new one loses and doubles
 * nothing. Tail calls and extensions would spare the second load, but arm64 has neither beside
 * function calls before Linux 6.0.
 */
#pragma once

#include "base/log.h"
#include "capture/kernel/maps.h"
#include "capture/kernel/task_events.h"
#include "capture/kernel/uprobes.h"

struct programs;

/*
 * `wanted_runtimes` has a bit for each to load. The first load creates the maps, whose sizes must
 * be set. A later one shares those of `previous`, and may run on another thread.
 */
int programs_load(const struct capture_options *options, uint32_t wanted_runtimes,
                  const struct programs *previous, struct kernel_maps *maps,
                  struct programs **programs, struct error *error);
/* Detaches it too. Accepts NULL. */
void programs_destroy(struct programs *programs);

/* Queues its functions' names, as the kernel does for a load that comes after the trackers. */
void programs_announce(const struct programs *programs, struct task_events *events);
/*
 * Attaches all but what hangs on a CPU's perf events. It stays idle until it is made current.
 * Nothing can be announced or attached by name after this.
 */
int programs_attach_all(struct programs *programs, struct error *error);
/* NULL leaves none current, which ends sampling. */
void programs_make_current(const struct programs *programs, struct kernel_maps *maps);

const struct capture_options *programs_options(const struct programs *programs);
uint32_t programs_runtimes(const struct programs *programs);
uint64_t programs_map_bytes(const struct programs *programs);

/* For triggers, which know their programs and maps by name. The first two come before loading. */
void programs_set_entries(struct programs *programs, const char *map, uint32_t entries);
void programs_leave_out(struct programs *programs, const char *program);
int programs_attach(struct programs *programs, const char *program);
/* Takes a perf event's descriptor, or the failure to open one. */
int programs_attach_to_event(struct programs *programs, const char *program, int event);
/* It outlives the load. */
struct uprobe_program programs_hold_for_probes(const struct programs *programs,
                                               const char *program);
int programs_descriptor(const struct programs *programs, const char *program);
/* A descriptor from which to read what an attached iterator writes. */
int programs_open_iterator(const struct programs *programs, const char *program);
int programs_look_up(const struct programs *programs, const char *map, const void *key,
                     void *value);
int programs_update(const struct programs *programs, const char *map, const void *key,
                    const void *value);
void programs_empty_map(const struct programs *programs, const char *map);
