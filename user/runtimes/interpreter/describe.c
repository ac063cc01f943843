/* What every interpreter needs to know of its binary. This runs in a worker. */
#include <elf.h>

#include "base/text.h"
#include "runtimes/interpreter/interpreter.h"
#include "symbols/elf/symbol_table.h"

enum {
    LARGEST_LOOP = 1 << 20,
    LARGEST_TAIL_CALLER = 4096,
};

static struct elf_symbol_table exports_of(const struct binary *binary)
{
    vector_for_each(section, &binary->sections)
        if (section->type == SHT_DYNSYM)
            return elf_symbol_table_at(binary, section - binary->sections.items);
    return (struct elf_symbol_table){0};
}

bool interpreter_find_export(const struct binary *binary, const char *name,
                             struct address_range *range)
{
    struct elf_symbol symbol;
    if (!elf_find_export(binary, name, &symbol))
        return false;
    *range = (struct address_range){symbol.address, symbol.address + symbol.size};
    return true;
}

bool interpreter_is_needed(const struct binary *binary, const char *library)
{
    const struct binary_segment *dynamic = binary_find_segment(binary, PT_DYNAMIC);
    if (!dynamic)
        return false;
    struct span names = exports_of(binary).names;
    struct cursor entries = cursor_at(binary_bytes_at(binary, dynamic->address), 0);
    for (Elf64_Dyn entry; cursor_copy(&entries, &entry, sizeof(entry)) && entry.d_tag;) {
        struct cursor name = cursor_at(names, entry.d_un.d_val);
        if (entry.d_tag == DT_NEEDED && starts_with(cursor_string(&name), library))
            return true;
    }
    return false;
}

/* Where the bytes at an address would jump to, if they were a jump. Otherwise the address. */
static uint64_t jump_target(struct span code, size_t offset, uint64_t address)
{
    struct cursor cursor = cursor_at(code, offset);
#ifdef MACHINE_X86_64
    uint8_t first = cursor_u8(&cursor);
    if (first != 0xe9 && (first != 0x0f || cursor_u8(&cursor) >> 4 != 8))
        return address;
    int32_t distance = (int32_t)cursor_u32(&cursor);
    return address + cursor.position - offset + distance;
#else
    uint32_t instruction = cursor_u32(&cursor);
    return offset % 4 || instruction >> 26 != 5 ? address
                                                : address + ((int32_t)(instruction << 6) >> 4);
#endif
}

/* Unlike a function, a piece of one has its frame from its start, or one instruction later. */
static bool is_piece(struct cfi *cfi, uint64_t start, uint64_t target)
{
    struct cfi_row row;
    return cfi_row_at(cfi, start + 1, &row) && target - start < LARGEST_LOOP &&
           (row.cfa_register != REGISTER_SP || row.cfa_offset > 2 * CALL_PUSHES);
}

static bool jumps_into(const struct binary *binary, struct address_range from,
                       struct address_range to)
{
    struct span code = span_slice(binary_bytes_at(binary, from.start), 0, from.end - from.start);
    for (size_t offset = 0; offset < code.size && offset < LARGEST_LOOP; offset++)
        if (jump_target(code, offset, from.start + offset) - to.start < to.end - to.start)
            return true;
    return false;
}

/* A stripped binary has no symbol for the cold piece, but the two jump into each other. */
static void find_pieces(struct binary *binary, struct address_range loop[MAX_LOOP_PARTS])
{
    struct cfi *cfi;
    cfi_open(binary, &cfi);
    struct table tried = {0};
    struct span code = span_slice(binary_bytes_at(binary, loop->start), 0, loop->end - loop->start);
    size_t count = 1;
    for (size_t offset = 0; offset < code.size && offset < LARGEST_LOOP && count < MAX_LOOP_PARTS;
         offset++) {
        uint64_t target = jump_target(code, offset, loop->start + offset);
        uint64_t start;
        uint64_t end;
        if (target - loop->start >= code.size && tried.count < 256 &&
            cfi_function_at(cfi, target, &start, &end) &&
            !TAKE(table_insert(&tried, start)->value, 1) && is_piece(cfi, start, target) &&
            jumps_into(binary, (struct address_range){start, end}, *loop))
            loop[count++] = (struct address_range){start, end};
    }
    table_deinit(&tried);
    cfi_destroy(cfi);
}

struct address_range interpreter_find_tail_call(struct binary *binary, uint64_t address)
{
    struct cfi *cfi;
    uint64_t first = 0;
    uint64_t last = 0;
    struct address_range largest = {0};
    cfi_open(binary, &cfi);
    cfi_function_at(cfi, address, &first, &last);
    struct span code = span_slice(binary_bytes_at(binary, first), 0, last - first);
    for (size_t offset = 0; offset < code.size && offset < LARGEST_TAIL_CALLER; offset++) {
        uint64_t target = jump_target(code, offset, first + offset);
        uint64_t start;
        uint64_t end;
        if (target - first >= code.size && cfi_function_at(cfi, target, &start, &end) &&
            start == target && end - start > largest.end - largest.start)
            largest = (struct address_range){start, end};
    }
    cfi_destroy(cfi);
    return largest;
}

void interpreter_describe(struct binary *binary, enum runtime_id runtime, struct address_range loop,
                          struct interpreter_binary *facts)
{
    facts->runtime = runtime;
    facts->is_supported = true;
    facts->loop[0] = loop;
    find_pieces(binary, facts->loop);
    const struct binary_segment *dynamic = binary_find_segment(binary, PT_DYNAMIC);
    facts->dynamic_address = dynamic ? dynamic->address : 0;
}

struct longest_rule {
    uint64_t length;
    struct rule rule;
};

static void keep_longest(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    struct longest_rule *longest = context;
    if (end - start > longest->length)
        *longest = (struct longest_rule){end - start, *rule};
}

static void visit_row(const struct cfi_row *row, void *context)
{
    rules_from_row(row, keep_longest, context);
}

void interpreter_describe_frameless_jit(struct binary *binary, struct interpreter_binary *facts)
{
    struct cfi *cfi;
    struct longest_rule body = {0};
    cfi_open(binary, &cfi);
    cfi_visit_rows(cfi, facts->loop->start, facts->loop->end, visit_row, &body);
    cfi_destroy(cfi);
    const struct rule *rule = &body.rule;
    if (rule->kind != RULE_OFFSETS || rule->flags & ~RULE_FP_AT_CFA || rule->cfa_offset > INT16_MAX)
        return;
    facts->frameless_jit =
        (struct loop_frame){rule->cfa_offset, rule->cfa_register == REGISTER_FP,
                            rule->flags ? rule->fp_offset : 0, rule->return_offset};
#ifdef MACHINE_ARM64
    /* Here the JIT's code moves the stack pointer, and the frame pointer is where it was saved. */
    facts->frameless_jit.size = -rule->fp_offset;
    facts->frameless_jit.is_above_fp = true;
#endif
}
