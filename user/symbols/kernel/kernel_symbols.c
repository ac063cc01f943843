#include "symbols/kernel/kernel_symbols.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/table.h"
#include "base/text.h"
#include "symbols/kernel/entry_code.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/kernel_facts.h"
#include "symbols/kernel/kernel_lookup.h"
#include "symbols/kernel/module_lines.h"
#include "symbols/stored_files.h"

#define LOWEST_KERNEL_ADDRESS 0xff00000000000000ULL
#define BPF_OWNER "bpf"
#define KERNEL_GAP "[kernel frames missing]"
/* An address that no list will ever have must not cause a reading for every recording. */
#define TIME_BETWEEN_READINGS (60 * SECOND)

enum {
    MOST_ANNOUNCEMENTS = 16384,
    /* Where the list leaves _text out, as arm64's can, it lies this far before _stext. */
    HEAD_SIZE = 0x10000,
    LONGEST_TEXT = 64 << 20,
};

static const struct kallsyms_extent anywhere = {LOWEST_KERNEL_ADDRESS, UINT64_MAX};

struct kernel_symbols {
    enum naming_level level;
    bool is_prepared;
    uint64_t text; /* these three are 0 when the kernel hides its addresses */
    uint64_t text_start;
    uint64_t text_end;
    struct entry_code entry;
    struct frame_location gap; /* in the last profile, if a stack needs it */

    /* With a lookup, the list is read only for modules and for code that the kernel cannot name. */
    struct kernel_lookup *lookup;
    struct kallsyms list;
    int64_t read_time; /* 0 before the first reading */
    uint64_t modules_hash;

    /* Code announced in earlier recordings. A lower value is more recent. */
    struct range_index announced;
    struct interner announced_names;

    bool has_looked_for_vmlinux;
    struct target_file *vmlinux;
    uint64_t vmlinux_bias;
    struct module_lines modules;
};

/* What one call of kernel_symbols_locate works with. */
struct pass {
    struct kernel_symbols *kernel;
    struct symbolizer *symbolizer;
    struct profile *profile;
    const struct recording *recording;
    struct range_index loaded; /* during the recording */
    bool wants_lines;
    unsigned flags;
    struct table mappings; /* by the address of the owner's name; the ID plus 1 */
    symbol_frames frames;
};

struct kernel_symbols *kernel_symbols_create(enum naming_level level)
{
    struct kernel_symbols *kernel = must_calloc(1, sizeof(*kernel));
    kernel->level = level;
    return kernel;
}

static void forget_announcements(struct kernel_symbols *kernel)
{
    range_index_deinit(&kernel->announced);
    interner_deinit(&kernel->announced_names);
}

void kernel_symbols_destroy(struct kernel_symbols *kernel)
{
    if (!kernel)
        return;
    kernel_lookup_destroy(kernel->lookup);
    kallsyms_deinit(&kernel->list);
    forget_announcements(kernel);
    entry_code_deinit(&kernel->entry);
    target_file_release(kernel->vmlinux);
    module_lines_deinit(&kernel->modules);
    free(kernel);
}

bool kernel_symbols_are_hidden(const struct kernel_symbols *kernel)
{
    return kernel->is_prepared && !kernel->text_start;
}

static bool is_core(const struct kernel_symbols *kernel, uint64_t address)
{
    return address >= kernel->text && address < kernel->text_end;
}

static uint64_t read_modules(struct range_index *extents)
{
    kernel_module_extents(extents);
    return hash_bytes(extents->ranges.items, range_index_memory(extents));
}

static void read_list(struct kernel_symbols *kernel)
{
    kallsyms_deinit(&kernel->list);
    module_lines_deinit(&kernel->modules);
    kernel->read_time = clock_read(CLOCK_MONOTONIC);
    AUTO_CLOSE int descriptor = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (kernel->level == NAMING_NONE) {
        kallsyms_read_start(&kernel->list, descriptor);
        kernel->list.text_end = kernel->list.text_start + LONGEST_TEXT;
        return;
    }
    CLEANUP(range_index_deinit) struct range_index extents = {0};
    kernel->modules_hash = read_modules(&extents);
    kernel_bpf_extents(&extents);
    kallsyms_read(&kernel->list, descriptor, &extents, !kernel->lookup);
}

static void find_vmlinux(struct kernel_symbols *kernel, struct symbolizer *symbolizer)
{
    struct naming_link *link = symbolizer_link(symbolizer);
    build_id_text build_id;
    kernel_build_id("", build_id);
    AUTO_TARGET_FILE struct target_file *vmlinux =
        stored_file_find_kernel(link, build_id, "vmlinux");
    struct profile_mapping text = {.start = kernel->text_start};
    struct mapping_fit fit;
    if (!vmlinux || stored_file_examine(link, vmlinux, "_stext", &text, 1, &fit) < 0 ||
        !fit.has_bias)
        return;
    kernel->vmlinux_bias = fit.bias;
    kernel->vmlinux = TAKE(vmlinux, NULL);
}

static void prepare(struct kernel_symbols *kernel)
{
    if (kernel_lookup_open(&kernel->lookup) == 0 &&
        (kernel->text_start = kernel_lookup_address(kernel->lookup, "_stext"))) {
        kernel->text = kernel_lookup_address(kernel->lookup, "_text");
        kernel->text_end = kernel_lookup_address(kernel->lookup, "_etext");
        kernel->entry.start = kernel_lookup_address(kernel->lookup, "__entry_text_start");
        kernel->entry.end = kernel_lookup_address(kernel->lookup, "__entry_text_end");
    }
    if (!kernel->text_end) {
        kernel_lookup_destroy(TAKE(kernel->lookup, NULL));
        read_list(kernel);
        kernel->text = kernel->list.text;
        kernel->text_start = kernel->list.text_start;
        kernel->text_end = kernel->list.text_end;
        kernel->entry =
            (struct entry_code){kernel->list.entry_text.start, .end = kernel->list.entry_text.end};
    }
    if (kernel->text_start && !kernel->text)
        kernel->text = kernel->text_start - HEAD_SIZE;
}

static void keep_announcements(struct kernel_symbols *kernel, const struct recording *recording)
{
    vector_for_each(symbol, &recording->kernel_symbols) {
        uint32_t name = interner_add_text(&kernel->announced_names,
                                          interner_data(&recording->strings, symbol->name));
        range_index_add(&kernel->announced, symbol->start, symbol->start + symbol->size,
                        (uint64_t) ~(uint32_t)kernel->announced.ranges.count << 32 | name);
    }
    if (kernel->announced.ranges.count > MOST_ANNOUNCEMENTS) {
        forget_announcements(kernel);
        kernel->read_time = 0;
    }
}

static const char *find_announced(struct kernel_symbols *kernel, uint64_t address)
{
    uint64_t latest = UINT64_MAX;
    range_index_for_each(range, &kernel->announced, address)
        latest = range->value < latest ? range->value : latest;
    return latest == UINT64_MAX ? NULL : interner_data(&kernel->announced_names, (uint32_t)latest);
}

/* The kernel puts a module's name after that of its function, and nothing after a program's. */
static const char *look_up_program(const struct kernel_symbols *kernel, uint64_t address)
{
    const char *name = kernel->lookup && kernel->level != NAMING_NONE
                           ? kernel_lookup_name(kernel->lookup, address)
                           : NULL;
    return name && starts_with(name, "bpf_") && !strchr(name, '[') ? name : NULL;
}

static const char *find_program(struct pass *pass, const struct recorded_frame *frame)
{
    if (frame->owner)
        return interner_data(&pass->recording->strings, frame->owner);
    const char *announced = find_announced(pass->kernel, frame->id);
    /* Asked now, the kernel would name the program that took this one's place. */
    if (!announced && range_index_find(&pass->loaded, frame->id))
        return "[bpf: several programs]";
    return announced ?: look_up_program(pass->kernel, frame->id);
}

/* A seccomp filter, which every container has, is code that no list will ever name. */
static bool may_be_listed(const struct kernel_symbols *kernel, uint64_t address)
{
    return !kernel->lookup || kernel_lookup_name(kernel->lookup, address);
}

static bool is_stale(struct pass *pass, const u32_vector *frames)
{
    struct kernel_symbols *kernel = pass->kernel;
    if (kernel_symbols_are_hidden(kernel) || kernel->level == NAMING_NONE)
        return false;
    bool has_outside = false;
    bool has_unknown = false;
    vector_for_each(id, frames) {
        const struct recorded_frame *frame = recording_frame(pass->recording, *id);
        struct kallsyms_function function;
        if (is_core(kernel, frame->id) || find_program(pass, frame))
            continue;
        has_outside = true;
        has_unknown |=
            !kallsyms_find(&kernel->list, frame->id, &function) && may_be_listed(kernel, frame->id);
    }
    CLEANUP(range_index_deinit) struct range_index extents = {0};
    int64_t age = clock_read(CLOCK_MONOTONIC) - kernel->read_time;
    return has_outside && (!kernel->read_time || (has_unknown && age > TIME_BETWEEN_READINGS) ||
                           read_modules(&extents) != kernel->modules_hash);
}

static bool has_module_lines(struct pass *pass, const char *owner)
{
    return pass->wants_lines && owner[0] &&
           module_lines_file(&pass->kernel->modules, pass->symbolizer, owner);
}

static uint32_t add_mapping(struct pass *pass, const char *owner, struct kallsyms_extent extent)
{
    struct table_entry *known = table_insert(&pass->mappings, (uintptr_t)owner);
    if (known->value)
        return known->value - 1;
    struct profile_mapping mapping = {extent.start, extent.end, .flags = MAPPING_HAS_FUNCTIONS};
    AUTO_FREE char *module = must_format(MAPPING_MODULE_PREFIX "%s]", owner);
    const char *file = module;
    build_id_text build_id = "";
    if (strcmp(owner, BPF_OWNER) == 0) {
        file = MAPPING_BPF;
        mapping.start = LOWEST_KERNEL_ADDRESS; /* programs come and go anywhere */
        mapping.limit = UINT64_MAX;
    } else {
        kernel_build_id(owner, build_id);
    }
    if (has_module_lines(pass, owner))
        mapping.flags |=
            MAPPING_HAS_FILENAMES | MAPPING_HAS_LINE_NUMBERS | MAPPING_HAS_INLINE_FRAMES;
    if (!owner[0]) {
        file = MAPPING_KERNEL;
        mapping.flags = pass->flags;
    }
    mapping.file = profile_add_string(pass->profile, file);
    mapping.build_id = profile_add_string(pass->profile, build_id);
    known->value = profile_add_mapping(pass->profile, &mapping) + 1;
    return known->value - 1;
}

static struct frame_location locate_symbol(struct pass *pass, uint32_t mapping, uint64_t address,
                                           const char *symbol)
{
    pass->frames.count = 0;
    vector_push(&pass->frames, {symbolizer_demangle(pass->symbolizer, symbol), symbol, .file = ""});
    return location_of_frames(pass->profile, mapping, address, &pass->frames, true);
}

static const char *name_in_core(void *context, uint64_t address)
{
    struct kernel_symbols *kernel = context;
    struct kallsyms_function function = {0};
    if (!kernel->lookup)
        kallsyms_find(&kernel->list, address, &function);
    else if (kernel->level != NAMING_NONE)
        return kernel_lookup_name(kernel->lookup, address);
    return function.name;
}

static struct frame_location locate_core_address(struct pass *pass, uint64_t address)
{
    struct kernel_symbols *kernel = pass->kernel;
    uint32_t mapping =
        add_mapping(pass, "", (struct kallsyms_extent){kernel->text, kernel->text_end});
    if (pass->wants_lines && kernel->vmlinux &&
        symbolizer_frames(pass->symbolizer, kernel->vmlinux, address - kernel->vmlinux_bias,
                          &pass->frames))
        return location_of_frames(pass->profile, mapping, address, &pass->frames, true);
    const char *symbol = name_in_core(kernel, address);
    /* A retpoline returns to a function's start, so the byte before is that function's padding. */
    if (symbol)
        return locate_symbol(pass, mapping, address, after_prefix(symbol, "__pfx_") ?: symbol);
    AUTO_FREE char *name = must_format("[kernel]+0x%" PRIx64, address - kernel->text);
    return location_of_name(pass->profile, mapping, address, name, false);
}

static struct frame_location locate_frame(struct pass *pass, uint32_t id)
{
    struct kernel_symbols *kernel = pass->kernel;
    const struct recorded_frame *frame = recording_frame(pass->recording, id);
    uint64_t address = entry_code_address_of(&kernel->entry, pass->recording, id);
    /* The addresses are what the administrator chose to hide, so they stay out of the profile. */
    if (kernel_symbols_are_hidden(kernel))
        return location_of_name(pass->profile, add_mapping(pass, "", anywhere), anywhere.start,
                                "[kernel]", false);
    if (is_core(kernel, address))
        return locate_core_address(pass, address);
    const char *program = find_program(pass, frame);
    if (program)
        return locate_symbol(pass, add_mapping(pass, BPF_OWNER, anywhere), address, program);
    struct kallsyms_function function;
    if (kallsyms_find(&kernel->list, address, &function)) {
        uint32_t mapping = add_mapping(pass, function.owner, function.owner_extent);
        return has_module_lines(pass, function.owner) &&
                       module_lines_find(&kernel->modules, pass->symbolizer, &function, address,
                                         &pass->frames)
                   ? location_of_frames(pass->profile, mapping, address, &pass->frames, true)
                   : locate_symbol(pass, mapping, address, function.name);
    }
    AUTO_FREE char *name = must_format("[kernel] 0x%" PRIx64, address);
    return location_of_name(pass->profile, add_mapping(pass, "unknown", anywhere), address, name,
                            false);
}

const struct frame_location *kernel_symbols_gap_of(const struct kernel_symbols *kernel,
                                                   uint32_t stack)
{
    return table_find(&kernel->entry.cut_stacks, stack) ? &kernel->gap : NULL;
}

static void resolve_in_vmlinux(struct pass *pass, const u32_vector *frames)
{
    AUTO_VECTOR u64_vector in_file = {0};
    vector_for_each(id, frames) {
        uint64_t address = entry_code_address_of(&pass->kernel->entry, pass->recording, *id);
        if (is_core(pass->kernel, address))
            vector_push(&in_file, address - pass->kernel->vmlinux_bias);
    }
    pass->flags = symbolizer_resolve(pass->symbolizer, pass->kernel->vmlinux, &in_file);
}

void kernel_symbols_locate(struct kernel_symbols *kernel, struct symbolizer *symbolizer,
                           const struct recording *recording, struct profile *profile,
                           struct frame_location *frame_locations)
{
    struct pass pass = {kernel,
                        symbolizer,
                        profile,
                        recording,
                        .wants_lines = kernel->level == NAMING_FULL && !recording->is_draft,
                        .flags = kernel->level == NAMING_NONE ? 0 : MAPPING_HAS_FUNCTIONS};
    vector_for_each(symbol, &recording->kernel_symbols)
        range_index_add(&pass.loaded, symbol->start, symbol->start + symbol->size, 0);
    AUTO_VECTOR u32_vector frames = {0};
    for (uint32_t id = 0; id < interner_count(&recording->frames); id++)
        if (recording_frame(recording, id)->kind == RECORDED_KERNEL)
            vector_push(&frames, id);
    if (frames.count && !TAKE(kernel->is_prepared, true))
        prepare(kernel);
    bool needs_vmlinux = frames.count && pass.wants_lines && kernel->text_start;
    if (needs_vmlinux && !TAKE(kernel->has_looked_for_vmlinux, true))
        find_vmlinux(kernel, symbolizer);
    if (is_stale(&pass, &frames))
        read_list(kernel);
    if (kernel->level != NAMING_NONE)
        entry_code_survey(&kernel->entry, recording, name_in_core, kernel);
    if (needs_vmlinux && kernel->vmlinux)
        resolve_in_vmlinux(&pass, &frames);
    vector_for_each(id, &frames)
        frame_locations[*id] = locate_frame(&pass, *id);
    if (kernel->entry.cut_stacks.count)
        kernel->gap = location_of_name(profile, add_mapping(&pass, "unknown", anywhere),
                                       anywhere.start, KERNEL_GAP, true);
    if (!recording->is_draft)
        keep_announcements(kernel, recording);
    range_index_deinit(&pass.loaded);
    table_deinit(&pass.mappings);
    vector_deinit(&pass.frames);
}
