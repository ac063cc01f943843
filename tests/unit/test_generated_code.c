/* What is read off the instructions of generated code. */
#include "runtimes/hotspot/code_paths.h"
#include "unit.h"
#include "unwind/code/inference.h"

#define START 0x10000

static uint8_t page[TARGET_PAGE_SIZE];

static void load(const char *code, size_t size)
{
    memset(page, CALL_PUSHES ? 0xcc : 0, sizeof(page));
    memcpy(page, code, size);
}

#define LOAD(code) load(code, sizeof(code) - 1)

static struct span bytes_at(void *context, uint64_t address)
{
    (void)context;
    return span_from((struct span){page, sizeof(page)}, address - START);
}

static bool read_page(const struct target_reader *reader, pid_t task, uint64_t address,
                      uint8_t bytes[TARGET_PAGE_SIZE])
{
    (void)reader, (void)task;
    memcpy(bytes, page, sizeof(page));
    return address == START;
}

static struct inferred_frame frame_at(uint64_t offset)
{
    return infer_generated_frame((struct code_view){bytes_at, NULL}, START + offset, false);
}

static const struct target_reader reader = {.read_page = read_page};
static const struct hotspot_blob blob = {.code = START, .call_stubs = START + 256};

#ifdef MACHINE_X86_64
/* test rax, rax; push rbp; mov rbp, rsp; nop; jmp rax */
#define LATE_PROLOGUE "\x48\x85\xc0\x55\x48\x89\xe5\x90\xff\xe0"
#define IN_BODY 7
/* lea rsp, [rsp + rbx * 8]; push rcx; ret */
#define LATE_RETURN "\x48\x8d\x24\xdc\x51\xc3"
/* sub rsp, 32; call rax; add rsp, 32; jmp back; add rsp, 32; pop rbp; ret */
#define SLOW_PATH "\x48\x83\xec\x20\xff\xd0\x48\x83\xc4\x20\xeb\xf4\x48\x83\xc4\x20\x5d\xc3"
/* jnz over the next two; call rax; ret, of another stub; add rsp, 32; ret */
#define FAILS_OR_RETURNS "\x75\x03\xff\xd0\xc3\x48\x83\xc4\x20\xc3"
#define AT_CALL 4
#define AT_JUMP 10
#define AT_EPILOGUE 12
#else
/* nop; stp x29, x30, [sp, #-16]!; mov x29, sp; nop; br x0 */
#define LATE_PROLOGUE \
    "\x1f\x20\x03\xd5\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x1f\x20\x03\xd5\x00\x00\x1f\xd6"
#define IN_BODY 12
/* add sp, sp, x0, lsl #3; ret */
#define LATE_RETURN "\xff\x6f\x20\x8b\xc0\x03\x5f\xd6"
/* sub sp, sp, #32; blr x0; add sp, sp, #32; b back; add sp, sp, #32; ret */
#define SLOW_PATH                                                                                  \
    "\xff\x83\x00\xd1\x00\x00\x3f\xd6\xff\x83\x00\x91\xfd\xff\xff\x17\xff\x83\x00\x91\xc0\x03\x5f" \
    "\xd6"
/* b.ne over the next two; blr x0; ret, of another stub; add sp, sp, #32; ret */
#define FAILS_OR_RETURNS \
    "\x61\x00\x00\x54\x00\x00\x3f\xd6\xc0\x03\x5f\xd6\xff\x83\x00\x91\xc0\x03\x5f\xd6"
#define AT_CALL 4
#define AT_JUMP 12
#define AT_EPILOGUE 16
#endif

TEST(code_has_no_frame_before_its_prologue_or_after_its_epilogue)
{
    LOAD(LATE_PROLOGUE);
    assert_true(frame_at(0).is_frameless);
    assert_int_equal(frame_at(0).rule.cfa_offset, CALL_PUSHES);
    assert_false(frame_at(IN_BODY).is_frameless);
    LOAD(LATE_RETURN);
    assert_true(frame_at(0).is_frameless);
}

TEST(a_way_to_a_return_that_passes_no_call_is_preferred)
{
    LOAD(FAILS_OR_RETURNS);
    assert_int_equal(frame_at(0).rule.cfa_offset, 32 + CALL_PUSHES);
}

TEST(a_slow_path_has_more_than_its_frame_only_between_its_pushes_and_pops)
{
    LOAD(SLOW_PATH);
    AUTO_TARGET_MEMORY struct target_memory memory = {&reader, .task = 1};
    const struct jvm jvm = {.memory = &memory};
    assert_false(jvm_has_pushed_more(&jvm, &blob, START));
    assert_true(jvm_has_pushed_more(&jvm, &blob, START + AT_CALL));
    assert_false(jvm_has_pushed_more(&jvm, &blob, START + AT_JUMP));
    assert_false(jvm_has_pushed_more(&jvm, &blob, START + AT_EPILOGUE));
    assert_int_equal(jvm_find_turn(&jvm, &blob, START + AT_JUMP, blob.call_stubs), START);
    assert_int_equal(jvm_find_turn(&jvm, &blob, START + AT_EPILOGUE, blob.call_stubs),
                     TURN_TO_CALLER);
}

#ifdef MACHINE_X86_64
static void assert_frame_is_found_through(int slot, int addend)
{
    AUTO_TARGET_MEMORY struct target_memory memory = {&reader, .task = 1};
    struct jvm jvm = {.memory = &memory};
    const struct hotspot_blob stub = {.code = START, .end = START + 256};
    struct rule rule = jvm_find_exit_rules(&jvm, &stub, START, false).by_return;
    assert_int_equal(rule.flags, RULE_CFA_IS_LOADED | RULE_FP_AT_CFA);
    assert_int_equal(rule.cfa_register, REGISTER_SP);
    assert_int_equal(rule.cfa_offset, slot);
    assert_int_equal(rule.cfa_addend, addend);
    assert_int_equal(rule.fp_offset, -16);
}

/* Which of them a JVM runs depends on the processor. */
TEST(the_routines_for_sha_keep_their_frames_on_an_aligned_stack)
{
    /* mov rbp, [rsp + 64]; mov rsp, [rsp + 56]; leave; ret */
    LOAD("\x48\x8b\x6c\x24\x40\x48\x8b\x64\x24\x38\xc9\xc3");
    assert_frame_is_found_through(64, 16);
    /* mov rsp, [rsp + 56]; pop rbp; pop rbx; leave; ret */
    LOAD("\x48\x8b\x64\x24\x38\x5d\x5b\xc9\xc3");
    assert_frame_is_found_through(56, 32);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_has_no_frame_before_its_prologue_or_after_its_epilogue),
        cmocka_unit_test(a_way_to_a_return_that_passes_no_call_is_preferred),
        cmocka_unit_test(a_slow_path_has_more_than_its_frame_only_between_its_pushes_and_pops),
#ifdef MACHINE_X86_64
        cmocka_unit_test(the_routines_for_sha_keep_their_frames_on_an_aligned_stack),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
