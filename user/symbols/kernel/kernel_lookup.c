#include "symbols/kernel/kernel_lookup.h"

#include <stdbool.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "symbols/kernel/bpf_call.h"

/* Spelled out, so that older kernel headers serve to build. */
enum {
    PROGRAM_TYPE_SYSCALL = 31,
    PROGRAM_IS_SLEEPABLE = 1 << 4,
    HELPER_SNPRINTF = 165,
    HELPER_KALLSYMS_LOOKUP_NAME = 179,
    LONGEST_NAME = 512,
};

/* Shared with the program, which fills in the name if the address is set, or else the address. */
struct exchange {
    uint64_t address;
    char name[LONGEST_NAME];
};

struct kernel_lookup {
    int program;
    struct exchange *exchange;
};

#define MOVE(target, value)                              \
    {                                                    \
        BPF_ALU64 | BPF_MOV | BPF_K, target, 0, 0, value \
    }
#define POINT_INTO(target, map, offset)                                \
    {BPF_LD | BPF_DW | BPF_IMM, target, BPF_PSEUDO_MAP_VALUE, 0, map}, \
    {                                                                  \
        0, 0, 0, 0, offset                                             \
    }
#define CALL(helper)                        \
    {                                       \
        BPF_JMP | BPF_CALL, 0, 0, 0, helper \
    }
#define RETURN_ZERO                    \
    MOVE(BPF_REG_0, 0),                \
    {                                  \
        BPF_JMP | BPF_EXIT, 0, 0, 0, 0 \
    }

static int create_map(uint32_t size, uint32_t flags)
{
    union bpf_attr request;
    cleared(&request)->map_type = BPF_MAP_TYPE_ARRAY;
    request.key_size = sizeof(uint32_t);
    request.value_size = size;
    request.max_entries = 1;
    request.map_flags = flags;
    return bpf_call(BPF_MAP_CREATE, &request);
}

/* The verifier takes a format only from a map that can no longer change. */
static int create_format_map(void)
{
    static const char format[8] = "%ps";
    const uint32_t key = 0;
    AUTO_CLOSE int map = create_map(sizeof(format), BPF_F_RDONLY_PROG);
    union bpf_attr request;
    cleared(&request)->map_fd = map;
    request.key = (uintptr_t)&key;
    request.value = (uintptr_t)format;
    int result = bpf_call(BPF_MAP_UPDATE_ELEM, &request);
    cleared(&request)->map_fd = map;
    result = result < 0 ? result : bpf_call(BPF_MAP_FREEZE, &request);
    return result < 0 ? result : TAKE(map, -1);
}

static int load_program(int exchange, int format)
{
    const struct bpf_insn code[] = {
        POINT_INTO(BPF_REG_1, exchange, offsetof(struct exchange, name)),
        MOVE(BPF_REG_2, LONGEST_NAME),
        POINT_INTO(BPF_REG_4, exchange, offsetof(struct exchange, address)),
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_3, BPF_REG_4, 0, 0},
        {BPF_JMP | BPF_JNE | BPF_K, BPF_REG_3, 0, 3, 0},
        /* bpf_kallsyms_lookup_name(name, size, 0, &address) */
        CALL(HELPER_KALLSYMS_LOOKUP_NAME),
        RETURN_ZERO,
        /* bpf_snprintf(name, size, format, &address, 8) */
        POINT_INTO(BPF_REG_3, format, 0),
        MOVE(BPF_REG_5, sizeof(uint64_t)),
        CALL(HELPER_SNPRINTF),
        RETURN_ZERO,
    };
    union bpf_attr request;
    cleared(&request)->prog_type = PROGRAM_TYPE_SYSCALL;
    request.prog_flags = PROGRAM_IS_SLEEPABLE;
    request.insns = (uintptr_t)code;
    request.insn_cnt = ARRAY_COUNT(code);
    request.license = (uintptr_t) "Dual MIT/GPL";
    snprintf(request.prog_name, sizeof(request.prog_name), "bpfprof_names");
    return bpf_call(BPF_PROG_LOAD, &request);
}

int kernel_lookup_open(struct kernel_lookup **lookup)
{
    AUTO_CLOSE int map = create_map(sizeof(struct exchange), BPF_F_MMAPABLE);
    AUTO_CLOSE int format = map < 0 ? map : create_format_map();
    AUTO_CLOSE int program = format < 0 ? format : load_program(map, format);
    if (program < 0)
        return program;
    void *exchange =
        mmap(NULL, sizeof(struct exchange), PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    if (exchange == MAP_FAILED)
        return -errno;
    *lookup = must_calloc(1, sizeof(**lookup));
    **lookup = (struct kernel_lookup){TAKE(program, -1), exchange};
    return 0;
}

void kernel_lookup_destroy(struct kernel_lookup *lookup)
{
    if (!lookup)
        return;
    munmap(lookup->exchange, sizeof(*lookup->exchange));
    close_descriptor(&lookup->program);
    free(lookup);
}

static bool run(const struct kernel_lookup *lookup, uint64_t address, const char *name)
{
    *lookup->exchange = (struct exchange){.address = address};
    snprintf(lookup->exchange->name, LONGEST_NAME, "%s", name);
    union bpf_attr request;
    cleared(&request)->test.prog_fd = lookup->program;
    return bpf_call(BPF_PROG_TEST_RUN, &request) == 0;
}

uint64_t kernel_lookup_address(struct kernel_lookup *lookup, const char *name)
{
    return run(lookup, 0, name) ? lookup->exchange->address : 0;
}

const char *kernel_lookup_name(struct kernel_lookup *lookup, uint64_t address)
{
    const char *name = lookup->exchange->name;
    /* For an address without a symbol, the kernel prints the number. */
    return run(lookup, address, "") && name[0] && name[0] != '0' ? name : NULL;
}
