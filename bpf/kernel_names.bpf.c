/* Asks the kernel about one symbol. User space runs it by hand; nothing is attached. */
#include "types.h"

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* If the address is set, the name is filled in, and otherwise the address. */
__u64 address;
char name[512];

SEC("syscall")
int bpfprof_names(void *context)
{
    static const char format[] = "%ps";
    if (address)
        bpf_snprintf(name, sizeof(name), format, &address, sizeof(address));
    else
        bpf_kallsyms_lookup_name(name, sizeof(name), 0, &address);
    return 0;
}
