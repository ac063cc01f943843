/*
 * The input is the memory of a process that imitates V8: a release, a frame, and then a small heap.
 * Each two bytes become a word, so that a chance number is often a reference, or a small integer.
 */
#include "runtimes/v8/builtins.h"
#include "runtimes/v8/functions.h"
#include "runtimes/v8/heap.h"
#include "runtimes/v8/naming.h"

#define HEAP 0x10000000ULL

enum {
    HEAP_WORDS = 512,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t next_word(struct cursor *cursor)
{
    uint16_t choice = cursor_u16(cursor);
    uint64_t number = choice >> 2;
    const uint64_t words[] = {number << 32, HEAP + number % HEAP_WORDS * 8 + 1, number,
                              number << 32 | number};
    return words[choice & 3];
}

static bool read_nothing(const struct target_reader *reader, pid_t task, uint64_t address,
                         uint8_t page[TARGET_PAGE_SIZE])
{
    (void)reader, (void)task, (void)address;
    page[0] = 0;
    return false;
}

static struct v8_engine *make_engine(struct target_memory *memory, uint8_t choice)
{
    static const uint8_t versions[][2] = {{10, 2}, {11, 3}, {12, 4}, {14, 6}};
    struct v8_engine *engine = must_calloc(1, sizeof(*engine));
    engine->memory = memory;
    engine->release = v8_find_release(versions[choice % 4][0], versions[choice % 4][1]);
    engine->vm.script_offset = engine->release->shared_script;
    for (size_t i = 0; i < V8_CONSTANT_COUNT; i++)
        engine->facts.constants[i] = i >= V8_BYTECODE_TYPE && i <= V8_STREAM_TYPE ? 128 + i : 16;
    engine->facts.constants[V8_BASELINE_KIND] = 10;
    engine->facts.constants[V8_STREAM_TYPE] *= choice % 4 != 0;
    memset(&engine->bytecode_sizes, 2, sizeof(engine->bytecode_sizes));
    engine->vm.builtins = HEAP;
    engine->vm.builtins_size = 64;
    vector_push(&engine->builtins,
                {0, 64, 0, choice / 4 % (V8_DEOPTIMIZES + 1), .name = "Builtin"});
    return engine;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor cursor = cursor_at((struct span){data, size}, 0);
    uint8_t choice = cursor_u8(&cursor);
    uint64_t flags = cursor_u8(&cursor);
    struct generated_frame frame = {.place = flags << 48 | (HEAP + cursor_u16(&cursor) % 4096)};
    frame.identity = cursor_u8(&cursor);
    frame.position = next_word(&cursor);
    uint64_t heap[HEAP_WORDS];
    for (size_t i = 0; i < HEAP_WORDS; i++)
        heap[i] = next_word(&cursor);

    struct snapshot_piece piece = {HEAP, {(const uint8_t *)heap, sizeof(heap)}};
    const struct snapshot copied = {.pieces = {&piece, 1, 1}};
    const struct target_reader reader = {.read_page = read_nothing};
    AUTO_TARGET_MEMORY struct target_memory memory = {&reader, 1, .copied = &copied};
    struct v8_engine *engine = make_engine(&memory, choice);
    frame.identity |= (uint64_t)v8_identity_of(engine, frame.position) << 32;
    free(v8_string(engine, frame.position));

    struct frame_naming naming = {0};
    v8_name_frame(engine, &frame, &naming);
    vector_for_each(call, &naming.calls)
        if (strlen(call->name) + strlen(call->file) > 2 * 3 * 1024UL)
            abort();
    vector_deinit(&naming.calls);
    v8_close(engine);
    return 0;
}
