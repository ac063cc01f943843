#include "runtimes/ruby/release.h"

#include <elf.h>
#include <sys/param.h>

#include "symbols/elf/symbol_table.h"
#include "unwind/code/references.h"

/* The symbol table starts out with the number of built-in IDs, and two null pointers. */
enum {
    FEWEST_BUILT_IN_IDS = 170,
    MOST_BUILT_IN_IDS = 1024,
};

#define FROM_3_2 .thread_context = 48, .thread_native = 40, .body_lines = 112
#define FROM_3_3 FROM_3_2, .frame_size = 56, .thread_id = 16, .class_path = 152

/* No patch release has changed any of these. */
static const struct {
    uint16_t release;
    struct ruby_layout layout;
} layouts[] = {
    {31,
     {.frame_size = 64,
      .thread_context = 40,
      .thread_id = 80,
      .body_lines = 120,
      .singleton_bit = 12}},
    {32, {FROM_3_2, .frame_size = 64, .thread_id = 8, .singleton_bit = 12}},
    {33, {FROM_3_3, .class_attached = 128, .singleton_bit = 12}},
    {34, {FROM_3_3, .class_attached = 128, .singleton_bit = 13}},
    {40, {FROM_3_3, .class_attached = 136, .singleton_bit = 13}},
};

static bool find_symbol(const struct binary *binary, const char *name, uint64_t *address)
{
    return elf_export_address(binary, name, address) || elf_symbol_address(binary, name, address);
}

static struct cursor read_export(const struct binary *binary, const char *name)
{
    uint64_t address;
    return cursor_at(elf_export_address(binary, name, &address) ? binary_bytes_at(binary, address)
                                                                : (struct span){0},
                     0);
}

/* Empty unless one starts there. */
static struct address_range function_from(struct cfi *cfi, uint64_t address)
{
    uint64_t start;
    uint64_t end;
    return cfi_function_at(cfi, address, &start, &end) && start == address
               ? (struct address_range){start, end}
               : (struct address_range){0};
}

static struct address_range find_tail_call(const struct binary *binary, struct cfi *cfi,
                                           struct address_range caller)
{
    AUTO_REFERENCES struct code_references references =
        code_references_of(binary, caller.start, caller.end);
    return function_from(cfi, references.tail_call);
}

/* From 3.3 the loop is not exported, but a function that ends by jumping to it is. */
static struct address_range find_loop(const struct binary *binary, struct cfi *cfi)
{
    uint64_t address;
    if (find_symbol(binary, "rb_vm_exec", &address))
        return function_from(cfi, address);
    struct address_range caller = {0};
    interpreter_find_export(binary, "rb_iseq_eval", &caller);
    return find_tail_call(binary, cfi, caller);
}

static uint64_t find_symbol_table_in(const struct binary *binary, struct address_range function)
{
    AUTO_REFERENCES struct code_references references =
        code_references_of(binary, function.start, function.end);
    uint64_t found = 0;
    vector_for_each(address, &references.data) {
        struct cursor cursor = cursor_at(binary_bytes_at(binary, *address), 0);
        uint64_t words[3];
        if (!found && cursor_copy(&cursor, words, sizeof(words)) &&
            words[0] >= FEWEST_BUILT_IN_IDS && words[0] <= MOST_BUILT_IN_IDS &&
            !(words[1] | words[2]))
            found = *address;
    }
    return found;
}

static uint64_t find_symbol_table(const struct binary *binary, struct cfi *cfi)
{
    uint64_t address;
    if (elf_symbol_address(binary, "ruby_global_symbols", &address))
        return address;
    struct address_range reader = {0};
    interpreter_find_export(binary, "rb_id2str", &reader);
    return find_symbol_table_in(binary, reader)
               ?: find_symbol_table_in(binary, find_tail_call(binary, cfi, reader));
}

static bool find_thread_locals(const struct binary *binary, struct ruby_binary *ruby)
{
    const struct binary_segment *locals = binary_find_segment(binary, PT_TLS);
    uint64_t offset = 0;
    if (!locals)
        return false;
    bool is_known = find_symbol(binary, "ruby_current_ec", &offset);
    ruby->first_local = offset;
    ruby->local_count = is_known ? 1 : MIN(locals->memory_size / 8, RUBY_MOST_LOCALS);
    return true;
}

static bool find_internals(struct binary *binary, struct interpreter_binary *facts)
{
    struct ruby_binary *ruby = &facts->ruby;
    struct cfi *cfi;
    cfi_open(binary, &cfi);
    struct address_range loop = find_loop(binary, cfi);
    ruby->symbols = find_symbol_table(binary, cfi);
    cfi_destroy(cfi);
    if (!loop.start || !ruby->symbols || !find_thread_locals(binary, ruby))
        return false;
    uint64_t machine;
    if (elf_export_address(binary, "ruby_current_vm_ptr", &machine))
        ruby->machine = machine;
    vector_for_each(segment, &binary->segments)
        if (segment->type == PT_LOAD && loop.start - segment->address < segment->memory_size)
            facts->jit_callers =
                (struct address_range){segment->address, segment->address + segment->memory_size};
    interpreter_describe(binary, RUNTIME_ruby, loop, facts);
    return true;
}

bool ruby_describe(struct binary *binary, struct interpreter_binary *facts)
{
    if (!binary->is_64_bit ||
        !interpreter_find_export(binary, "ruby_exec_node", &(struct address_range){0}))
        return false;
    struct cursor version = read_export(binary, "ruby_api_version");
    uint32_t major = cursor_u32(&version);
    uint32_t minor = cursor_u32(&version);
    struct cursor patch_level = read_export(binary, "ruby_patchlevel");
    facts->runtime = RUNTIME_ruby;
    for (size_t i = 0; i < ARRAY_COUNT(layouts); i++) {
        if (layouts[i].release / 10U == major && layouts[i].release % 10U == minor) {
            facts->ruby.release = layouts[i].release;
            facts->ruby.layout = layouts[i].layout;
        }
    }
    const char *lack = !facts->ruby.release                    ? ""
                       : (int32_t)cursor_u32(&patch_level) < 0 ? " (a preview)"
                       : !find_internals(binary, facts)        ? " (an unusual build)"
                                                               : NULL;
    if (lack)
        snprintf(facts->release, sizeof(facts->release), "%u.%u%s", major % 100, minor % 100, lack);
    return true;
}
