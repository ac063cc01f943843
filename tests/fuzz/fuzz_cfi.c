/* The input is an ELF file. Its rules are converted for the kernel, and a stack is walked by them.
 */
#include <sys/param.h>

#include "base/log.h"
#include "made_up_thread.h"
#include "unwind/walker.h"

enum {
    MOST_CODE = 1 << 16,
    WALKS = 8,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_no_gap(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    uint64_t *reached = context;
    if (start != *reached || end <= start || rule->cfa_register >= REGISTER_COUNT)
        abort();
    *reached = end;
}

static enum stack_end find_code(uint64_t address, struct code_region *region, void *file)
{
    *region = (struct code_region){.file = file};
    return address - STACK_ADDRESS < 1 << 20 ? STACK_NOT_CODE : STACK_GOES_ON;
}

static void unwind(struct walker *walker, struct unwind_file *file, uint64_t start, uint64_t size)
{
    uint64_t reached = start;
    unwind_file_visit(file, start, start + size, check_no_gap, &reached);
    if (reached != start + size)
        abort();

    struct made_up_thread thread;
    made_up_thread_init(&thread, start, size);
    struct miss_record miss = {.position = thread.position};
    struct walk_request request = {&miss, &thread.snapshot, MAX_USER_FRAMES - 16, find_code, file};
    AUTO_VECTOR walked_frames frames = {0};
    for (uint64_t i = 0; i < WALKS; i++) {
        miss.position.address = start + size * i / WALKS;
        if (walker_finish(walker, &request, &frames) == STACK_GOES_ON || frames.count > 16)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct walker *walker; /* large, and safe to share between files */
    walker = walker ? walker : walker_create();
    log_set_level(LOG_LEVEL_ERROR);
    AUTO_BINARY struct binary *binary = NULL;
    if (binary_from_memory((struct span){data, size}, "input", &binary) < 0)
        return 0;
    const struct binary_section *text = binary_find_section(binary, ".text");
    uint64_t start = text ? text->address : 0;
    uint64_t length = MIN(text ? text->size : size, MOST_CODE);
    struct unwind_file *file = unwind_file_create(binary);
    if (start + length > start)
        unwind(walker, file, start, length);
    unwind_file_destroy(file);
    return 0;
}
