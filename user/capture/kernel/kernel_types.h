/*
 * The part of the kernel's BTF that the BPF programs refer to.
 *
 * libbpf copies the kernel's 150,000 types, and goes through all of them for each struct that it
 * relocates. That was a third of a short run's cost, and its peak of memory. One pass finds the few
 * hundred that matter, and libbpf is given only those.
 */
#pragma once

#include <bpf/btf.h>

#include "base/cursor.h"
#include "base/vector.h"

/*
 * Makes a BTF file of the types in `all` that have the name of one in `own`, and of whatever those
 * contain. Pointers lead to void. False if `all` is damaged, or has a kind of type that is unknown.
 */
bool kernel_types_select(struct span all, const struct btf *own, byte_vector *selected);

/* Writes that selection of a file to a descriptor, or else makes it lead to the file itself. */
int kernel_types_write(const char *path, const struct btf *own, int descriptor);
