/*
 * Asks the kernel about single symbols, through bpf/kernel_names.bpf.c. That takes
 * microseconds each, where the kernel needs some 50 ms to print the whole of /proc/kallsyms.
 * It needs Linux 5.16, and honours kptr_restrict.
 */
#pragma once

#include <stdint.h>

struct kernel_lookup;

/* Fails where the kernel lacks the helpers or the caller the privileges. */
int kernel_lookup_open(struct kernel_lookup **lookup);
void kernel_lookup_destroy(struct kernel_lookup *lookup);

/* 0 if there is no such symbol, or if addresses are hidden. */
uint64_t kernel_lookup_address(struct kernel_lookup *lookup, const char *name);
/* NULL, or valid until the next call. */
const char *kernel_lookup_name(struct kernel_lookup *lookup, uint64_t address);
