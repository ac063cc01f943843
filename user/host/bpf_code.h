/* Where the kernel has put the functions of a loaded BPF program. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct bpf_function {
    uint64_t start;
    uint32_t size;
    uint32_t type; /* in its program's BTF, which has its name; 0 if there is none */
    uint64_t tag;
};

typedef VECTOR(struct bpf_function) bpf_functions;

/* Adds none if the kernel hides its addresses. */
void bpf_code_list(int program, bpf_functions *functions);
