/* Reads the labels that a program put on a goroutine with runtime/pprof, as BPF does. */
#pragma once

#include "bpf/runtimes/go/contract.h"
#include "unwind/snapshot.h"

/* Appends NUL-terminated keys and values. `set` is what the goroutine's field points to. */
void go_labels_read(struct snapshot *memory, enum go_label_format format, uint64_t set,
                    byte_vector *labels);
