#include "symbols/elf/glibc.h"

#include <elf.h>

#include "symbols/elf/symbol_table.h"
#include "unwind/code/references.h"

#define X86_CLONE3_CALL "\xb8\xb3\x01\x00\x00\x0f\x05" /* mov $435, %eax; syscall */

enum {
    X86_CLONE3_REACH = 20,          /* from that call to the code that the new thread runs */
    X86_CLEAR_FRAME = 0xed31,       /* xor %ebp, %ebp */
    ARM64_CLEAR_FRAME = 0xd280001d, /* mov x29, #0 */
    ARM64_CALL_X10 = 0xd63f0140,
};

static bool includes(const u64_vector *calls, uint64_t target)
{
    vector_for_each(call, calls)
        if (*call == target)
            return true;
    return false;
}

static bool calls_export(const struct binary *binary, const u64_vector *calls, const char *name)
{
    uint64_t address;
    return elf_export_address(binary, name, &address) && includes(calls, address);
}

/* A new thread's first instructions have an unwind entry of their own. */
static const char *name_first_code(const struct binary *binary, uint64_t start)
{
    struct cursor code = cursor_at(binary_bytes_at(binary, start), 0);
    if (binary->machine == EM_AARCH64) {
        bool clears_frame = cursor_u32(&code) == ARM64_CLEAR_FRAME;
        cursor_u32(&code);
        return clears_frame && cursor_u32(&code) == ARM64_CALL_X10 ? "thread_start" : NULL;
    }
    struct span before =
        span_slice(binary_bytes_at(binary, start - X86_CLONE3_REACH), 0, X86_CLONE3_REACH);
    return cursor_u16(&code) == X86_CLEAR_FRAME && before.data &&
                   memmem(before.data, before.size, X86_CLONE3_CALL, sizeof(X86_CLONE3_CALL) - 1)
               ? "clone3"
               : NULL;
}

const char *glibc_root_name(const struct binary *binary, uint64_t start, uint64_t end)
{
    struct elf_symbol start_main;
    /* Without the index, each function of every file would cost a scan of its symbols. */
    if ((binary->machine != EM_X86_64 && binary->machine != EM_AARCH64) ||
        !binary_find_section(binary, ".gnu.hash") ||
        !elf_find_export(binary, "__libc_start_main", &start_main))
        return NULL;
    /* Both keep a place for pthread_exit to jump to. */
    AUTO_REFERENCES struct code_references own = code_references_of(binary, start, end);
    if (!calls_export(binary, &own.calls, "_setjmp"))
        return name_first_code(binary, start);
    if (calls_export(binary, &own.calls, "__ctype_init"))
        return "start_thread";
    AUTO_REFERENCES struct code_references callers =
        code_references_of(binary, start_main.address, start_main.address + start_main.size);
    return includes(&callers.calls, start) && calls_export(binary, &own.calls, "exit")
               ? "__libc_start_call_main"
               : NULL;
}
