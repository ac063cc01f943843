#include "symbols/worker/file_symbols.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>

#include "base/log.h"
#include "binary/relocation.h"
#include "profile/profile.h"
#include "runtimes/runtime.h"
#include "symbols/debug/debug_links.h"
#include "symbols/dwarf/dwarf_symbols.h"
#include "symbols/elf/glibc.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/statics.h"
#include "symbols/elf/variants.h"
#include "symbols/worker/demangle.h"
#include "unwind/cfi/cfi.h"
#include "unwind/code/reach.h"

#define TIME_FOR_SYMBOLS (15 * SECOND)

enum {
    LONGEST_ENTRY_STUB = 96
};

struct file_symbols {
    struct binary *binary;
    struct binary *debug;
    struct binary *mini_debug;
    enum naming_level level;

    const struct runtime *runtime; /* that has tables of its own in the binary, or NULL */
    void *runtime_symbols;
    struct dwarf_symbols *dwarf;
    bool skips_dwarf;
    struct elf_symbols elf;
    bool has_read_elf;
    struct plt plt;
    struct cfi *cfi;
    struct table offered; /* names for functions without symbols */
    bool has_gathered_offers;
    char *made_up_name;
};

static void open_debug_data(struct file_symbols *symbols, struct debug_finder *finder)
{
    struct binary *binary = symbols->binary;
    bool wants_dwarf = symbols->level == NAMING_FULL;
    if (binary->type == ET_REL) {
        if (wants_dwarf && binary_relocate(binary, &symbols->debug) == 0)
            dwarf_symbols_open(finder, binary, symbols->debug, &symbols->dwarf);
        return;
    }
    if (wants_dwarf && binary_has_dwarf(binary))
        dwarf_symbols_open(finder, binary, binary, &symbols->dwarf);
    bool has_enough = wants_dwarf ? symbols->dwarf != NULL : binary_has_symbol_table(binary);
    if (!has_enough && debug_file_for_binary(finder, binary, &symbols->debug) == 0 && wants_dwarf &&
        binary_has_dwarf(symbols->debug))
        dwarf_symbols_open(finder, binary, symbols->debug, &symbols->dwarf);
}

struct file_symbols *file_symbols_open(struct binary *binary, enum naming_level level,
                                       struct debug_finder *finder)
{
    struct file_symbols *symbols = must_calloc(1, sizeof(*symbols));
    symbols->binary = binary_retain(binary);
    symbols->level = level;
    if (level == NAMING_NONE)
        return symbols;
    runtime_for_each(id, ALL_RUNTIMES)
        if (!symbols->runtime && runtimes[id]->open_symbols &&
            (symbols->runtime_symbols = runtimes[id]->open_symbols(binary)))
            symbols->runtime = runtimes[id];
    if (finder)
        open_debug_data(symbols, finder);
    return symbols;
}

void file_symbols_destroy(struct file_symbols *symbols)
{
    if (!symbols)
        return;
    if (symbols->runtime)
        symbols->runtime->close_symbols(symbols->runtime_symbols);
    dwarf_symbols_destroy(symbols->dwarf);
    elf_symbols_deinit(&symbols->elf);
    plt_deinit(&symbols->plt);
    cfi_destroy(symbols->cfi);
    binary_release(symbols->mini_debug);
    binary_release(symbols->debug);
    binary_release(symbols->binary);
    table_for_each(entry, &symbols->offered)
        free(entry->pointer);
    table_deinit(&symbols->offered);
    free(symbols->made_up_name);
    free(symbols);
}

void file_symbols_skip_dwarf(struct file_symbols *symbols, bool skips)
{
    symbols->skips_dwarf = skips;
}

bool file_symbols_are_holding_back(const struct file_symbols *symbols)
{
    return symbols->dwarf && symbols->skips_dwarf;
}

static bool uses_dwarf(const struct file_symbols *symbols)
{
    return symbols->dwarf && !symbols->skips_dwarf;
}

bool file_symbols_have_lines(const struct file_symbols *symbols)
{
    return symbols->runtime || uses_dwarf(symbols);
}

bool file_symbols_are_intact(const struct file_symbols *symbols)
{
    return binary_is_intact(symbols->binary) &&
           (!symbols->debug || binary_is_intact(symbols->debug)) &&
           (!symbols->dwarf || dwarf_symbols_are_intact(symbols->dwarf));
}

int64_t file_symbols_time_limit(const struct file_symbols *symbols)
{
    return TIME_FOR_SYMBOLS + (symbols->dwarf ? dwarf_symbols_time_limit(symbols->dwarf) : 0);
}

void file_symbols_begin_batch(struct file_symbols *symbols, u64_vector *addresses)
{
    if (!uses_dwarf(symbols) || !addresses->count)
        return;
    /* The search for a unit that covers a PLT stub would go through all of the DWARF. */
    size_t covered = 0;
    for (size_t i = 0; i < addresses->count; i++) {
        uint64_t address = addresses->items[i];
        if (!(symbols->runtime && symbols->runtime->covers(symbols->runtime_symbols, address)) &&
            !plt_covers(symbols->binary, address))
            continue;
        addresses->items[i] = addresses->items[covered];
        addresses->items[covered++] = address;
    }
    dwarf_symbols_begin_batch(symbols->dwarf, addresses->items + covered,
                              addresses->count - covered);
}

/* The file that has the symbols that were stripped, or NULL. */
static const struct binary *find_stripped_symbols(struct file_symbols *symbols)
{
    if (binary_has_symbol_table(symbols->binary))
        return NULL;
    if (symbols->debug && binary_has_symbol_table(symbols->debug))
        return symbols->debug;
    int result = mini_debug_open(symbols->binary, &symbols->mini_debug);
    if (result < 0 && result != -ENOENT)
        log_warning("the MiniDebugInfo of %s is damaged or too large", symbols->binary->path);
    return symbols->mini_debug;
}

static struct elf_symbols *elf_symbols_of(struct file_symbols *symbols)
{
    if (!TAKE(symbols->has_read_elf, true))
        elf_symbols_init(&symbols->elf, symbols->binary, find_stripped_symbols(symbols));
    return &symbols->elf;
}

static bool find_unwind_entry(struct file_symbols *symbols, uint64_t address, uint64_t *start,
                              uint64_t *end)
{
    return (symbols->cfi || cfi_open(symbols->binary, &symbols->cfi) == 0) &&
           cfi_function_at(symbols->cfi, address, start, end);
}

bool file_symbols_function_at(struct file_symbols *symbols, uint64_t address, uint64_t *start,
                              uint64_t *end)
{
    const struct symbol_order *functions = &elf_symbols_of(symbols)->sized;
    size_t rank = SIZE_MAX;
    if (!symbol_order_next_covering(functions, address, &rank))
        return (symbols->runtime && symbols->runtime->function_at &&
                symbols->runtime->function_at(symbols->runtime_symbols, address, start, end)) ||
               find_unwind_entry(symbols, address, start, end);
    struct elf_symbol symbol = symbol_order_peek(functions, rank);
    *start = symbol.address;
    *end = symbol.address + symbol.size;
    return true;
}

/* By the unwind data. Failing that, the address itself: a guess could join two functions. */
static bool find_function_start(struct file_symbols *symbols, uint64_t address, uint64_t *start)
{
    uint64_t end;
    if (find_unwind_entry(symbols, address, start, &end))
        return true;
    *start = address;
    return false;
}

/* The vDSO's exported functions are often one jump to a function that has no symbol. */
static const char *name_from_vdso_jump(struct file_symbols *symbols, uint64_t start)
{
    if (strcmp(symbols->binary->path, MAPPING_VDSO) != 0)
        return NULL;
    for (size_t rank = 0; rank < symbols->elf.sized.symbols.count; rank++) {
        uint64_t exported = symbol_order_peek(&symbols->elf.sized, rank).address;
        if (jump_target(symbols->binary, exported) == start)
            return elf_symbols_covering(&symbols->elf, exported);
    }
    return NULL;
}

static const char *find_offered_name(struct file_symbols *symbols, uint64_t start)
{
    if (!TAKE(symbols->has_gathered_offers, true)) {
        elf_name_variants(&symbols->elf, symbols->binary, &symbols->offered);
        runtime_for_each(id, ALL_RUNTIMES)
            if (runtimes[id]->name_functions)
                runtimes[id]->name_functions(symbols->binary, &symbols->offered);
    }
    const char *name = table_get_pointer(&symbols->offered, start);
    return name && *name ? name : NULL;
}

static const char *deduce_name(struct file_symbols *symbols, uint64_t address)
{
    uint64_t start;
    uint64_t end;
    if (!find_unwind_entry(symbols, address, &start, &end))
        return NULL;
    return name_from_vdso_jump(symbols, start) ?: find_offered_name(symbols, start) ?: glibc_root_name(symbols->binary, start, end);
}

static const char *name_callee(void *context, uint64_t address)
{
    struct file_symbols *symbols = context;
    return plt_name(&symbols->plt, symbols->binary, &symbols->elf, address)
               ?: elf_symbols_covering(&symbols->elf, address);
}

static const char *find_symbol(struct file_symbols *symbols, uint64_t address,
                               const symbol_frames *described)
{
    const char *name = elf_symbols_covering_as(
        elf_symbols_of(symbols), address,
        described->count ? described->items[described->count - 1].system_name : "");
    if (name)
        return name;
    uint64_t start;
    bool is_in_function = find_function_start(symbols, address, &start);
    /* The code at the entry point is assembly that often has neither sizes nor unwind data. */
    bool is_at_entry = !is_in_function && address - symbols->binary->entry < LONGEST_ENTRY_STUB;
    if (!is_in_function)
        start = is_at_entry ? symbols->binary->entry : 0;
    uint64_t label;
    name = elf_symbols_sizeless(&symbols->elf, start, address, &label);
    if (name && !is_in_function && !is_at_entry &&
        !code_reaches(symbols->binary, (struct callee_names){name_callee, symbols}, label, address))
        return NULL;
    return name ?: deduce_name(symbols, address);
}

static void make_up_name(struct file_symbols *symbols, uint64_t address, struct symbol_frame *frame)
{
    uint64_t start;
    find_function_start(symbols, address, &start);
    free(symbols->made_up_name);
    symbols->made_up_name = offset_name(symbols->binary->path, start);
    frame->name = symbols->made_up_name;
}

bool file_symbols_lookup(struct file_symbols *symbols, uint64_t address, symbol_frames *frames)
{
    frames->count = 0;
    if (symbols->runtime && symbols->runtime->look_up(symbols->runtime_symbols, address, frames))
        return true;
    const char *symbol = NULL;
    if (symbols->level != NAMING_NONE) {
        symbol = plt_name(&symbols->plt, symbols->binary, elf_symbols_of(symbols), address);
        if (!symbol && uses_dwarf(symbols))
            dwarf_symbols_lookup(symbols->dwarf, address, frames);
        symbol = symbol ? symbol : find_symbol(symbols, address, frames);
    }
    if (!frames->count)
        vector_push(frames, {.name = "",
                             .system_name = "",
                             .file = symbol ? elf_symbols_source(&symbols->elf, address) : ""});

    /* The symbol wins over DWARF, so that a function has one name with or without a debug file. */
    struct symbol_frame *outermost = &frames->items[frames->count - 1];
    if (symbol) {
        outermost->name = "";
        outermost->system_name = symbol;
    }
    if (outermost->name[0] || outermost->system_name[0])
        return true;
    make_up_name(symbols, address, outermost);
    return false;
}

char *file_symbols_variable(struct file_symbols *symbols, uint64_t address)
{
    bool is_data = false;
    vector_for_each(segment, &symbols->binary->segments)
        is_data |= segment->type == PT_LOAD && address - segment->address < segment->memory_size;
    if (!is_data)
        return NULL;
    struct elf_symbol symbol;
    if (symbols->level == NAMING_NONE ||
        !(elf_variable_at(symbols->binary, address, &symbol) ||
          (symbols->debug && elf_variable_at(symbols->debug, address, &symbol))))
        return offset_name(symbols->binary->path, address);
    demangled_name name;
    demangle(symbol.name, name);
    /* GCC numbers a function's static variables. */
    char *suffix = strrchr(name, '.');
    if (suffix && suffix > name && !suffix[1 + strspn(suffix + 1, "0123456789")])
        *suffix = '\0';
    return address == symbol.address ? must_strdup(name)
                                     : must_format("%s+0x%" PRIx64, name, address - symbol.address);
}

void file_symbols_trim(struct file_symbols *symbols, bool is_thorough)
{
    image_trim(&symbols->binary->image);
    if (symbols->debug)
        image_trim(&symbols->debug->image);
    if (symbols->dwarf && is_thorough)
        dwarf_symbols_trim(symbols->dwarf);
}

size_t file_symbols_memory(const struct file_symbols *symbols)
{
    bool is_relocated = symbols->debug && symbols->debug->type == ET_REL;
    return elf_symbols_memory(&symbols->elf) +
           (is_relocated ? symbols->debug->image.bytes.size : 0) +
           (symbols->mini_debug ? symbols->mini_debug->image.bytes.size : 0) +
           (symbols->dwarf ? dwarf_symbols_memory(symbols->dwarf) : 0);
}
