/* What V8 has freed must give no name and no line. The heap is made, and laid out as V8 10's. */
#include "unit.h"

#include "runtimes/v8/builtins.h"
#include "runtimes/v8/functions.h"
#include "runtimes/v8/heap.h"
#include "runtimes/v8/stepper.h"

#define HEAP_START 0x7000000000ULL
#define INTERPRETER 0x5000000ULL
#define INTEGER(value) ((uint64_t)(value) << 32)

enum {
    OBJECT_WORDS = 16,
    PAIR_TYPE = 1,
    TEXT_TYPE = 8,
    FIRST_OTHER_TYPE = 128,
    FREE_SPACE_TYPE = 250,
    NAMED_SCOPE = 1 << 12,
};

static struct made_heap {
    uint64_t words[32 * OBJECT_WORDS];
    size_t count;
    struct snapshot snapshot;
    struct target_memory memory;
    struct v8_engine *engine;
    uint64_t source, positions, bytecodes, shared, closure;
} heap;

static uint64_t *words_of(uint64_t object)
{
    return &heap.words[(object - HEAP_START) / sizeof(uint64_t)];
}

static uint64_t reserve(void)
{
    return HEAP_START + heap.count++ * OBJECT_WORDS * sizeof(uint64_t) + 1;
}

static void set_type(uint64_t object, uint64_t type)
{
    uint64_t map = words_of(object)[0] = reserve();
    words_of(map)[1] = type << 32;
}

static uint64_t make(enum v8_constant type)
{
    uint64_t object = reserve();
    set_type(object, heap.engine->facts.constants[type]);
    return object;
}

static uint64_t make_text(const char *text)
{
    uint64_t object = reserve();
    set_type(object, TEXT_TYPE);
    words_of(object)[1] = INTEGER(strlen(text));
    memcpy(&words_of(object)[2], text, strlen(text) + 1);
    return object;
}

static bool read_nothing(const struct target_reader *reader, pid_t task, uint64_t address,
                         uint8_t page[TARGET_PAGE_SIZE])
{
    (void)reader, (void)task, (void)address;
    memset(page, 0, TARGET_PAGE_SIZE);
    return false;
}

static void make_engine(void)
{
    static const struct target_reader reader = {.read_page = read_nothing};
    vector_push(&heap.snapshot.pieces,
                {HEAP_START, {(const uint8_t *)heap.words, sizeof(heap.words)}});
    heap.memory = (struct target_memory){&reader, .copied = &heap.snapshot};
    struct v8_engine *engine = heap.engine = must_calloc(1, sizeof(*engine));
    *engine = (struct v8_engine){&heap.memory, .release = v8_find_release(10, 2)};
    for (size_t i = 0; i < V8_CONSTANT_COUNT; i++)
        engine->facts.constants[i] = FIRST_OTHER_TYPE + i;
    engine->vm = (struct v8_process){INTERPRETER, 64, engine->release->closure_shared,
                                     engine->release->shared_script,
                                     .bytecode_type = FIRST_OTHER_TYPE + V8_BYTECODE_TYPE};
    vector_push(&engine->builtins, {.size = 64, .role = V8_RUNS_FUNCTIONS});
}

static int set_up(void **state __attribute__((unused)))
{
    heap = (struct made_heap){0};
    make_engine();
    uint64_t script = make(V8_SCRIPT_TYPE);
    words_of(script)[1] = heap.source = make_text("\nfunction order() {}");
    uint64_t scope = make(V8_SCOPE_TYPE);
    words_of(scope)[1] = INTEGER(NAMED_SCOPE);
    words_of(scope)[4] = make_text("order");
    words_of(heap.positions = make(V8_BYTES_TYPE))[1] = INTEGER(4);
    words_of(heap.bytecodes = make(V8_BYTECODE_TYPE))[4] = heap.positions;
    heap.shared = make(V8_SHARED_TYPE);
    words_of(heap.shared)[1] = heap.bytecodes;
    words_of(heap.shared)[2] = scope;
    words_of(heap.shared)[4] = script;
    words_of(heap.closure = reserve())[3] = heap.shared;
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    v8_close(heap.engine);
    target_memory_deinit(&heap.memory);
    vector_deinit(&heap.snapshot.pieces);
    return 0;
}

static bool is_named(void)
{
    AUTO_VECTOR symbol_frames calls = {0};
    bool is_found = v8_add_call(heap.engine, heap.shared, 10, &calls);
    vector_for_each(call, &calls) {
        assert_string_equal(call->name, "order");
        assert_int_equal(call->line, 2);
    }
    v8_forget_functions(heap.engine);
    return is_found;
}

TEST(free_space_is_no_table_though_it_has_a_length)
{
    AUTO_VECTOR byte_vector copy = {0};
    assert_int_equal(v8_bytes(heap.engine, heap.positions, V8_ARRAY_DATA, &copy).size, 4);
    set_type(heap.positions, FREE_SPACE_TYPE);
    assert_null(v8_bytes(heap.engine, heap.positions, V8_ARRAY_DATA, &copy).data);
}

TEST(a_function_that_has_lost_any_part_has_no_name)
{
    const uint64_t parts[] = {heap.source, heap.positions, heap.bytecodes};
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++) {
        assert_true(is_named());
        uint64_t map = words_of(parts[i])[0];
        set_type(parts[i], FREE_SPACE_TYPE);
        assert_false(is_named());
        words_of(parts[i])[0] = map;
    }
}

TEST(a_source_that_contains_itself_gives_no_name)
{
    set_type(heap.source, PAIR_TYPE);
    words_of(heap.source)[2] = words_of(heap.source)[3] = heap.source;
    assert_false(is_named());
}

TEST(a_table_that_has_not_been_made_yet_is_no_loss)
{
    words_of(heap.bytecodes)[4] = make(V8_ODDBALL_TYPE);
    assert_true(is_named());
}

static uint64_t function_of_frame_with(uint64_t bytecodes)
{
    uint64_t stack = reserve() - 1;
    const uint64_t frame[] = {INTEGER(60), bytecodes, 0, heap.closure, heap.closure};
    memcpy(words_of(stack), frame, sizeof(frame));
    struct walk_position position = {.address = INTERPRETER + 8, .known = ~0U};
    position.registers[REGISTER_SP] = stack;
    position.registers[REGISTER_FP] = stack + sizeof(frame);
    struct generated_step step = {0};
    v8_step_frame(heap.engine, &heap.snapshot, &position, &step);
    return V8_ADDRESS(step.frame.position);
}

TEST(an_interpreted_frame_whose_bytecodes_are_gone_is_not_a_later_functions)
{
    assert_int_equal(function_of_frame_with(heap.bytecodes), heap.shared);
    uint64_t dead = reserve();
    set_type(dead, FREE_SPACE_TYPE);
    assert_int_equal(function_of_frame_with(dead), V8_LOST_FUNCTION);
}

#define WITH_HEAP(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_HEAP(free_space_is_no_table_though_it_has_a_length),
        WITH_HEAP(a_function_that_has_lost_any_part_has_no_name),
        WITH_HEAP(a_source_that_contains_itself_gives_no_name),
        WITH_HEAP(a_table_that_has_not_been_made_yet_is_no_loss),
        WITH_HEAP(an_interpreted_frame_whose_bytecodes_are_gone_is_not_a_later_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
