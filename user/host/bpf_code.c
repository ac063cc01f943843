#include "host/bpf_code.h"

#include <bpf/bpf.h>
#include <endian.h>

enum {
    MOST_FUNCTIONS = 257
};

void bpf_code_list(int program, bpf_functions *functions)
{
    uint64_t starts[MOST_FUNCTIONS] = {0};
    uint32_t sizes[MOST_FUNCTIONS] = {0};
    uint64_t tags[MOST_FUNCTIONS] = {0};
    struct bpf_func_info types[MOST_FUNCTIONS] = {0};
    struct bpf_prog_info info;
    memset(&info, 0, sizeof(info));
    info.nr_jited_ksyms = info.nr_jited_func_lens = MOST_FUNCTIONS;
    info.nr_prog_tags = info.nr_func_info = MOST_FUNCTIONS;
    info.jited_ksyms = (uintptr_t)starts;
    info.jited_func_lens = (uintptr_t)sizes;
    info.prog_tags = (uintptr_t)tags;
    info.func_info = (uintptr_t)types;
    info.func_info_rec_size = sizeof(*types);
    if (program < 0 || bpf_obj_get_info_by_fd(program, &info, &(uint32_t){sizeof(info)}) < 0)
        return;
    for (size_t i = 0; i < MOST_FUNCTIONS && starts[i]; i++)
        vector_push(functions, {starts[i], sizes[i], types[i].type_id, be64toh(tags[i])});
}
