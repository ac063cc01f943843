/*
 * The input changes a made-up JVM and one of its stacks, which is then walked and named. Each
 * change is a place in two bytes, a size in one, and so many bytes.
 */
#include "../workloads/java/made_up_jvm.h"
#include "made_up_thread.h"
#include "runtimes/generated/generator.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    THREAD_ID = 7,
    MOST_STEPS = 16,
};

static struct {
    _Alignas(TARGET_PAGE_SIZE) uint64_t pc;
    uint64_t stack[63];
    struct made_up_jvm jvm;
} target;

static bool read_page(const struct target_reader *reader, pid_t task, uint64_t address,
                      uint8_t page[TARGET_PAGE_SIZE])
{
    (void)reader;
    (void)task;
    uint64_t offset = address - (uintptr_t)&target;
    if (offset < sizeof(target))
        memcpy(page, (const uint8_t *)&target + offset, TARGET_PAGE_SIZE);
    return offset < sizeof(target);
}

static void make_target(const uint8_t *changes, size_t size)
{
    memset(&target, 0, sizeof(target));
    make_up_jvm(&target.jvm, THREAD_ID);
    target.pc = (uintptr_t)target.jvm.compiled.code + 5;
    const uintptr_t words[] = {(uintptr_t)&target.jvm.method, (uintptr_t)&target.jvm.codelet_name,
                               STACK_ADDRESS + 256, (uintptr_t)target.jvm.compiled.code + 14};
    for (size_t i = 0; i < ARRAY_COUNT(target.stack); i++)
        target.stack[i] = words[i % 4];
    for (size_t at = 0, count; at + 3 < size; at += 3 + count) {
        size_t place = (changes[at] | changes[at + 1] << 8) % sizeof(target);
        count = MIN(MIN((size_t)changes[at + 2], size - at - 3), sizeof(target) - place);
        memcpy((uint8_t *)&target + place, changes + at + 3, count);
    }
}

/* Returns how many methods it has. */
static size_t name_frame(void *jvm, struct generated_frame frame)
{
    struct frame_naming naming = {0};
    enum stack_end end = hotspot_generator.name(jvm, &frame, &naming);
    AUTO_VECTOR symbol_frames calls = naming.calls;
    if (end != STACK_GOES_ON)
        return 0;
    vector_for_each(call, &calls)
        if (!*call->name || strlen(call->name) + strlen(call->file) > 4100)
            abort();
    return calls.count;
}

static size_t walk(void *jvm)
{
    static struct made_up_thread thread;
    made_up_thread_init(&thread, target.pc, 1);
    memcpy(thread.stack, target.stack, sizeof(target.stack));
    position_set(&thread.position, REGISTER_SP, STACK_ADDRESS);
    size_t named = 0;
    enum stack_end end = STACK_GOES_ON;
    for (int i = 0; i < MOST_STEPS && end == STACK_GOES_ON &&
                    hotspot_generator.claims(jvm, thread.position.address, true);
         i++) {
        struct generated_step step = {0};
        end = hotspot_generator.step(jvm, &thread.snapshot, &thread.position, &step);
        named += step.frame.place ? name_frame(jvm, step.frame) : 0;
    }
    return named;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct target_reader reader = {.read_page = read_page};
    make_target(data, size);
    struct runtime_binaries facts = {0};
    for (size_t i = 0; i < HOTSPOT_EXPORT_COUNT; i++)
        facts.hotspot.exports[i] = (uintptr_t)&target.jvm.exports[i];
    AUTO_TARGET_MEMORY struct target_memory memory = {.reader = &reader, .task = THREAD_ID};
    struct error advice;
    void *jvm = NULL;
    bool is_read = false;
    if (hotspot_generator.open((struct loaded_binary){&facts, 0}, &memory, &jvm, &advice) == 0) {
        char name[LONGEST_THREAD_NAME + 1];
        is_read = walk(jvm) == MOST_STEPS;
        is_read &= hotspot_generator.name_thread(jvm, THREAD_ID, INT64_MAX, name);
        hotspot_generator.close(jvm);
    }
    /* If the unchanged one were refused, nothing would be tested. */
    if (!size && !is_read)
        abort();
    return 0;
}
