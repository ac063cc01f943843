/* The least that a BPF profiler can do: two stack IDs from the kernel's frame-pointer walk. */
#include "kernel.h"

#include <bpf/bpf_helpers.h>

enum {
    BPF_MAP_TYPE_STACK_TRACE = 7,
    BPF_F_USER_STACK = 1 << 8,
};

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_STACK_TRACE);
    __uint(max_entries, 16384);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, 127 * sizeof(__u64));
} stacks SEC(".maps");

/* The number of samples, and their nanoseconds. */
__u64 totals[2];

SEC("perf_event")
int on_clock(void *context)
{
    __u64 start = bpf_ktime_get_ns();
    bpf_get_stackid(context, &stacks, 0);
    bpf_get_stackid(context, &stacks, BPF_F_USER_STACK);
    totals[0]++;
    totals[1] += bpf_ktime_get_ns() - start;
    return 0;
}
