#include "symbols/kernel/kernel_lookup.h"

#include <bpf/bpf.h>

#include "base/memory.h"
#include "base/text.h"
#include "kernel_names.skel.h"

struct kernel_lookup {
    struct kernel_names_bpf *skeleton;
};

int kernel_lookup_open(struct kernel_lookup **lookup)
{
    struct kernel_names_bpf *skeleton = kernel_names_bpf__open_and_load();
    if (!skeleton)
        return -errno;
    *lookup = must_calloc(1, sizeof(**lookup));
    (*lookup)->skeleton = skeleton;
    return 0;
}

void kernel_lookup_destroy(struct kernel_lookup *lookup)
{
    if (lookup)
        kernel_names_bpf__destroy(lookup->skeleton);
    free(lookup);
}

static bool run(const struct kernel_lookup *lookup, uint64_t address, const char *name)
{
    struct kernel_names_bpf__bss *exchange = lookup->skeleton->bss;
    *exchange = (struct kernel_names_bpf__bss){.address = address};
    snprintf(exchange->name, sizeof(exchange->name), "%s", name);
    return bpf_prog_test_run_opts(bpf_program__fd(lookup->skeleton->progs.bpfprof_names), NULL) ==
           0;
}

uint64_t kernel_lookup_address(struct kernel_lookup *lookup, const char *name)
{
    return run(lookup, 0, name) ? lookup->skeleton->bss->address : 0;
}

const char *kernel_lookup_name(struct kernel_lookup *lookup, uint64_t address)
{
    const char *name = lookup->skeleton->bss->name;
    /* For an address without a symbol, the kernel prints the number. */
    if (!run(lookup, address, "") || !name[0] || name[0] == '0')
        return NULL;
    /* It picks the alias by which boot code calls functions such as memcpy. */
    return after_prefix(name, "__pi_") ?: name;
}
