/*
 * How a trigger has its program run when a target calls a function.
 *
 * The trigger gives a plan. Each file that a target process maps is shown once to the plan's
 * `find`, in a worker without privileges, which picks the sites. They are then probed in that
 * process and in no other, for every load of the programs, until it exits.
 *
 *  - A process that appears later, and a library that is opened later, are probed a moment after.
 *    A launched command and the libraries that it needs are probed before it starts.
 *  - A probe costs its target a trap, so a source that has one needs named targets or a filter.
 *  - The program is a SEC("uprobe"), and takes its site and its slot as bpf/core/probes.h says. Its
 *    trigger has PROBE_SLOTS slots.
 */
#pragma once

#include "base/log.h"
#include "binary/binary.h"
#include "capture/options.h"
#include "probe_site.h"

/* One file, in the worker. */
struct probe_search;

struct function_symbol {
    const char *name; /* as the linker knows it, less any version */
    uint64_t address;
    uint64_t size;    /* or 0 */
    bool is_resolver; /* an IFUNC, which only picks the code that will run */
};

struct probe_plan {
    const char *program;
    /* These two vectors are freed with the plan. */
    text_vector words; /* for `find` */
    text_vector paths; /* of files to probe in each target at once, in case it maps them later */
    /* Returns bits that tell `check` what it found. Without it, only a file's needs are read. */
    uint64_t (*find)(struct probe_search *search, const text_vector *words);
    /*
     * May be NULL. Before sampling starts, judges the bits of all the files so far. `is_final` is
     * false if the targets are a filter that no process matches yet.
     */
    int (*check)(const struct capture_options *options, uint64_t found, bool is_final,
                 struct error *error);
};

struct binary *probe_search_binary(const struct probe_search *search);

/* Goes through the symbol tables of the file and of its debug file. A function may come twice. */
typedef void function_visitor(const struct function_symbol *function, void *context);
void probe_search_functions(struct probe_search *search, function_visitor *visit, void *context);

/*
 * A site that each call passes once, while its first arguments are as it got them. If that site has
 * a role already, the two are ORed.
 */
void probe_search_add_entry(struct probe_search *search, const struct function_symbol *function,
                            unsigned argument_count, uint16_t role);

/*
 * Sites at which the function's result is known, also where it ends in another function. Add all
 * entries first, and these not from a visitor. They may come before the function's last stores,
 * unless `must_be_last`.
 */
void probe_search_add_exits(struct probe_search *search, const struct function_symbol *function,
                            bool must_be_last, uint16_t role);
