#include "runtimes/php/release.h"

#include <elf.h>

enum {
    VM_KIND_HYBRID = 4
};

#define FROM_8_4 .op_count = 96, .ops = 104, .file = 168, .first_line = 176, .handler = 88

/* Extensions are built against these structures, so they change only with the number of the API. */
static const struct release {
    const char *api;
    const char *name;
    uint16_t current_call; /* in executor_globals; 0 if it is not supported */
    struct php_layout layout;
} releases[] = {
    {.api = "API420200930", "8.0"},
    {.api = "API420210902", "8.1"},
    {"API420220829",
     "8.2",
     488,
     {.op_count = 80, .ops = 88, .file = 152, .first_line = 160, .handler = 72}},
    {"API420230831",
     "8.3",
     488,
     {.op_count = 76, .ops = 80, .file = 144, .first_line = 152, .handler = 72}},
    {"API420240924", "8.4", 488, {FROM_8_4}},
    {"API420250925", "8.5", 512, {FROM_8_4}},
};

static bool has_text(const struct binary *binary, const char *text)
{
    vector_for_each(segment, &binary->segments) {
        struct span bytes = binary_bytes_at(binary, segment->address);
        if (segment->type == PT_LOAD && !(segment->flags & PF_W) && bytes.size &&
            memmem(bytes.data, bytes.size, text, strlen(text)))
            return true;
    }
    return false;
}

/* In this kind, which GCC builds, the JIT's code is jumped to from the loop, and has no frame. */
static bool is_hybrid(const struct binary *binary)
{
#ifdef MACHINE_X86_64
    static const uint8_t gives_hybrid[] = {0xb8, VM_KIND_HYBRID, 0, 0, 0};
#else
    static const uint32_t gives_hybrid[] = {0x52800000 | VM_KIND_HYBRID << 5};
#endif
    struct address_range kind = {0};
    interpreter_find_export(binary, "zend_vm_kind", &kind);
    struct span code = span_slice(binary_bytes_at(binary, kind.start), 0, kind.end - kind.start);
    return code.size && memmem(code.data, code.size, gives_hybrid, sizeof(gives_hybrid));
}

bool php_describe(struct binary *binary, struct interpreter_binary *facts)
{
    struct address_range loop;
    struct address_range globals;
    if (!binary->is_64_bit || !interpreter_find_export(binary, "zend_execute_ex", &globals) ||
        !interpreter_find_export(binary, "execute_ex", &loop))
        return false;
    facts->runtime = RUNTIME_php;
    const struct release *release = NULL;
    for (size_t i = ARRAY_COUNT(releases); !release && i--;)
        release = has_text(binary, releases[i].api) ? &releases[i] : NULL;
    bool has_globals = interpreter_find_export(binary, "executor_globals", &globals);
    if (!release || !release->current_call || !has_globals) {
        snprintf(facts->release, sizeof(facts->release), "%s%s",
                 release ? release->name : "of another release", has_globals ? "" : " (ZTS)");
        return true;
    }
    facts->php = (struct php_binary){globals.start + release->current_call, release->layout};
    interpreter_describe(binary, RUNTIME_php, loop, facts);
    if (is_hybrid(binary))
        interpreter_describe_frameless_jit(binary, facts);
    return true;
}
