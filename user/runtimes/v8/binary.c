#include "runtimes/v8/binary.h"

#include <elf.h>
#include <sys/param.h>

#include "runtimes/interpreter/interpreter.h"
#include "symbols/elf/symbol_table.h"

enum {
    MOST_NAME_COPIES = 4,
    MOST_BYTECODES = 256,
};

static const char *const exports[V8_CONSTANT_COUNT] = {
    [V8_MAJOR_VERSION] = "_ZN2v88internal7Version6major_E",
    [V8_MINOR_VERSION] = "_ZN2v88internal7Version6minor_E",
    [V8_POINTER_SIZE] = "v8dbg_TaggedSize",
    [V8_BASELINE_KIND] = "v8dbg_CodeKindBaseline",
    [V8_BYTECODE_HEADER_SIZE] = "v8dbg_class_BytecodeArray__data__uintptr_t",
    [V8_INLINE_CODE_HEADER_SIZE] = "v8dbg_class_Code__instruction_start__uintptr_t",
    [V8_STREAM_HEADER_SIZE] = "v8dbg_class_InstructionStream__instruction_start__uintptr_t",
    [V8_BYTECODE_TYPE] = "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE",
    [V8_BYTES_TYPE] = "v8dbg_type_ByteArray__BYTE_ARRAY_TYPE",
    [V8_TRUSTED_BYTES_TYPE] = "v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE",
    [V8_CODE_TYPE] = "v8dbg_type_Code__CODE_TYPE",
    [V8_DEBUG_INFO_TYPE] = "v8dbg_type_DebugInfo__DEBUG_INFO_TYPE",
    [V8_INTERPRETER_DATA_TYPE] = "v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE",
    [V8_ODDBALL_TYPE] = "v8dbg_type_Oddball__ODDBALL_TYPE",
    [V8_SCOPE_TYPE] = "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE",
    [V8_SCRIPT_TYPE] = "v8dbg_type_Script__SCRIPT_TYPE",
    [V8_SHARED_TYPE] = "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE",
    [V8_STREAM_TYPE] = "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE",
    [V8_REGEXP_FRAME] = "v8dbg_frametype_IrregexpFrame",
    [V8_WASM_FRAME] = "v8dbg_frametype_WasmFrame",
    [V8_WASM_WRAPPER_FRAME] = "v8dbg_frametype_WasmToJsFrame",
};

static void read_constants(const struct binary *binary, struct v8_binary *found)
{
    const struct binary_section *section = binary_find_section(binary, ".dynsym");
    if (!section)
        return;
    struct elf_symbol_table table = elf_symbol_table_at(binary, section - binary->sections.items);
    for (size_t i = 0; i < table.entries.size / sizeof(Elf64_Sym); i++) {
        struct elf_symbol symbol = elf_symbol_table_get(&table, i);
        for (size_t k = 0; symbol.size == sizeof(uint32_t) && k < V8_CONSTANT_COUNT; k++) {
            struct cursor value = cursor_at(binary_bytes_at(binary, symbol.address), 0);
            if (strcmp(symbol.name, exports[k]) == 0)
                found->constants[k] = cursor_u32(&value);
        }
    }
}

/* The address of the first copy of some bytes in a section, from an address on; or 0. */
static uint64_t search(const struct binary_section *section, uint64_t from, const void *bytes,
                       size_t size)
{
    struct span rest = span_from(section->bytes, from - section->address);
    const uint8_t *found = rest.data ? memmem(rest.data, rest.size, bytes, size) : NULL;
    return found ? from + (found - rest.data) : 0;
}

/* Where a constant points at an address: in place, or by a relocation. */
static uint64_t find_pointer(const struct binary *binary, uint64_t target)
{
    const struct binary_section *relocations = binary_find_section(binary, ".rela.dyn");
    struct cursor cursor = cursor_at(relocations ? relocations->bytes : (struct span){0}, 0);
    for (Elf64_Rela entry; cursor_copy(&cursor, &entry, sizeof(entry));)
        if ((uint64_t)entry.r_addend == target && !ELF64_R_SYM(entry.r_info))
            return entry.r_offset;
    const struct binary_section *constants =
        binary_find_section(binary, binary->type == ET_EXEC ? ".rodata" : ".data.rel.ro");
    return constants ? search(constants, constants->address, &target, sizeof(target)) : 0;
}

/* Neither this table nor the next is exported, so each is known by how it starts. */
static uint64_t find_builtin_names(const struct binary *binary,
                                   const struct binary_section *constants)
{
    static const char first[] = "DeoptimizationEntry_Eager";
    uint64_t table = 0;
    uint64_t name = constants->address;
    for (int i = 0; i < MOST_NAME_COPIES && name && !table; i++)
        if ((name = search(constants, name + !!i, first, sizeof(first))))
            table = find_pointer(binary, name);
    return table;
}

/* It has a row for each width of operands. */
static void find_bytecode_sizes(const struct binary_section *constants, struct v8_binary *found)
{
    static const uint8_t narrow[] = {1, 1, 1, 1, 1, 2, 3, 4, 5, 5, 6};
    static const uint8_t wide[] = {1, 1, 1, 1, 1, 3, 5, 7, 9, 7, 9};
    uint64_t first = search(constants, constants->address, narrow, sizeof(narrow));
    uint64_t second = first ? search(constants, first, wide, sizeof(wide)) : 0;
    if (second && second - first <= MOST_BYTECODES) {
        found->bytecode_sizes = first;
        found->bytecode_count = second - first;
    }
}

void *v8_detect(struct binary *binary, struct runtime_binaries *facts)
{
    struct address_range range;
    if (!interpreter_find_export(binary, exports[V8_POINTER_SIZE], &range))
        return NULL;
    struct v8_binary found = {0};
    read_constants(binary, &found);
    const struct binary_section *variables = binary_find_section(binary, ".bss");
    const struct binary_section *constants = binary_find_section(binary, ".rodata");
    if (variables && constants) {
        found.variables = variables->address;
        found.variables_size = variables->size;
        found.builtin_names = find_builtin_names(binary, constants);
        find_bytecode_sizes(constants, &found);
    }
    facts->v8 = found;
    return binary;
}
