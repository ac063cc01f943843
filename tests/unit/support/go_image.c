#include "go_image.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "binary/binary.h"

enum {
    SECTIONS = 0x100,
    SECTION_NAMES = 0x300,
    DYNAMIC = 0x380,
    NAMES = GO_IMAGE_TABLE + 0x100,
    UNITS = NAMES + 0x100,
    FILES = UNITS + 0x20,
    VALUES = FILES + 0x20,
    INDEX = VALUES + 0x100, /* since Go 1.16; earlier it follows the header */
    RECORDS = INDEX + 0x80,
    TREE = 0x1100,
    TYPES = 0x1180,
    RELOCATIONS = 0x1a00,
    BUILD_INFO = 0x2400,
    MODULE = 0x2480,
    CODE_SIZE = 48,
    WRAPPER_ID = 21,
};

struct builder {
    struct go_image_options options;
    uint8_t *bytes;
    unsigned names, values, records, types, relocations; /* where the next of each goes */
};

static void put(struct builder *builder, unsigned at, uint64_t value, size_t size)
{
    memcpy(builder->bytes + at, &value, size);
}

static unsigned append(struct builder *builder, unsigned *at, const void *data, size_t size)
{
    memcpy(builder->bytes + *at, data, size);
    *at += size;
    return *at - size;
}

static void put_pointer(struct builder *builder, unsigned at, uint64_t value)
{
    Elf64_Rela relocation = {at, R_X86_64_RELATIVE, value};
    if (builder->options.has_only_relocations)
        append(builder, &builder->relocations, &relocation, sizeof(relocation));
    else
        put(builder, at, value, 8);
}

/* Before Go 1.16 every offset counts from the table's start, and since then from its part's. */
static unsigned offset_in(const struct builder *builder, unsigned part, unsigned address)
{
    return address - (builder->options.release < 16 ? GO_IMAGE_TABLE : part);
}

static unsigned add_name(struct builder *builder, const char *name)
{
    return offset_in(builder, NAMES, append(builder, &builder->names, name, strlen(name) + 1));
}

/* Takes pairs of a value and the offset where it ends, the last at CODE_SIZE. */
static unsigned add_values(struct builder *builder, const int *pairs)
{
    unsigned start = builder->values;
    for (int value = -1, end = 0; end < CODE_SIZE; value = pairs[0], end = pairs[1], pairs += 2) {
        int change = pairs[0] - value;
        uint8_t step[] = {change < 0 ? -2 * change - 1 : 2 * change, pairs[1] - end};
        append(builder, &builder->values, step, sizeof(step));
    }
    builder->values++;
    return offset_in(builder, VALUES, start);
}

static void add_tree(struct builder *builder)
{
    unsigned release = builder->options.release;
    static const char *const names[] = {"main.middle", "main.inner"};
    for (int i = 0; i < 2; i++) {
        unsigned node = TREE + i * (release >= 12 && release < 20 ? 20 : 16);
        unsigned call = i ? 16 : 8;
        if (release >= 20) {
            put(builder, node + 4, add_name(builder, names[i]), 4);
            put(builder, node + 8, call, 4);
            put(builder, node + 12, i ? 30 : 20, 4);
            continue;
        }
        put(builder, node, i - 1, release >= 12 ? 2 : 4);
        put(builder, node + 4, 1, 4);
        put(builder, node + 8, i ? 21 : 11, 4);
        put(builder, node + 12, add_name(builder, names[i]), 4);
        if (release >= 12)
            put(builder, node + 16, call, 4);
    }
}

/* Returns where the entry ends. */
static unsigned put_entry(struct builder *builder, unsigned at, unsigned function)
{
    uint64_t address = go_image_address(function, 0);
    if (builder->options.release >= 18)
        put(builder, at, address - GO_IMAGE_TEXT, 4);
    else
        put_pointer(builder, at, address);
    return at + (builder->options.release >= 18 ? 4 : 8);
}

static void add_inlining(struct builder *builder, unsigned tail)
{
    unsigned release = builder->options.release;
    unsigned data = tail + 3 * 4;
    unsigned tree = release < 13 ? 2 : release < 16 ? 4 : 3;
    put(builder, tail + (release < 13 ? 4 : 8),
        add_values(builder, (int[]){-1, 16, 0, 24, 1, 32, -1, CODE_SIZE}), 4);
    if (release >= 18)
        put(builder, data + 4 * tree, 0x10, 4);
    else
        put_pointer(builder, data + (-data % 8) + 8 * tree, TREE);
    add_tree(builder);
}

static void add_record(struct builder *builder, unsigned function, const char *name)
{
    unsigned release = builder->options.release;
    bool is_outer = function == GO_IMAGE_OUTER;
    bool inlines = is_outer && release >= 9;
    const int *sizes = is_outer ? (int[]){0, 4, 24, CODE_SIZE} : (int[]){0, CODE_SIZE};
    const int *lines = is_outer ? (int[]){11, 16, 21, 24, 31, 32, 12, CODE_SIZE}
                                : (int[]){1, 4, 2, 8, 3, 12, 4, CODE_SIZE};
    unsigned at = put_entry(builder, builder->records, function);
    uint32_t fields[] = {add_name(builder, name),
                         0,
                         0,
                         add_values(builder, sizes),
                         add_values(builder, (int[]){1, CODE_SIZE}),
                         add_values(builder, lines),
                         inlines ? 3 : 0};
    append(builder, &at, fields, sizeof(fields));
    if (release >= 16)
        at += 4;
    if (release >= 20)
        append(builder, &at, &(uint32_t){10}, 4);
    uint32_t data_count = inlines ? 5 : 0;
    uint32_t id = function == GO_IMAGE_DEFERRETURN ? WRAPPER_ID : 0;
    append(builder, &at, &(uint32_t){release >= 12 ? data_count << 24 | id : data_count}, 4);
    if (inlines)
        add_inlining(builder, at);
    builder->records += is_outer ? 128 : 48;
}

static void add_table(struct builder *builder)
{
    static const char *const names[] = {
        "runtime.stackcheck", "runtime.malg", "runtime.deferreturn",     "runtime.systemstack",
        "runtime.goexit",     "main.outer",   "runtime/pprof.WithLabels"};
    unsigned release = builder->options.release;
    unsigned magic = release < 16 ? 0xfb : release < 18 ? 0xfa : release < 20 ? 0xf0 : 0xf1;
    put(builder, GO_IMAGE_TABLE, 0x08010000ffffff00 | (release > 90 ? 0xf2 : magic), 8);
    put(builder, GO_IMAGE_TABLE + 8, GO_IMAGE_FUNCTION_COUNT, 8);
    uint64_t parts[] = {NAMES, UNITS, FILES, VALUES, INDEX};
    for (unsigned i = 0; release >= 16 && i < ARRAY_COUNT(parts); i++)
        put(builder, GO_IMAGE_TABLE + (release < 18 ? 24 : 32) + 8 * i, parts[i] - GO_IMAGE_TABLE,
            8);

    unsigned word = release >= 18 ? 4 : 8;
    unsigned at = release < 16 ? GO_IMAGE_TABLE + 16 : INDEX;
    for (unsigned function = 0; function < GO_IMAGE_FUNCTION_COUNT; function++, at += word) {
        at = put_entry(builder, at, function);
        put(builder, at, offset_in(builder, INDEX, builder->records), word);
        add_record(builder, function, names[function]);
    }
    put(builder, put_entry(builder, at, GO_IMAGE_FUNCTION_COUNT), UNITS - GO_IMAGE_TABLE, 4);
    put(builder, UNITS, 2, 4);
    put(builder, UNITS + 4, offset_in(builder, FILES, FILES + 4), 4);
    memcpy(builder->bytes + FILES + 4, "/src/main.go", sizeof("/src/main.go"));
}

static void add_module(struct builder *builder)
{
    unsigned release = builder->options.release;
    put_pointer(builder, MODULE, GO_IMAGE_TABLE);
    if (release < 16)
        put_pointer(builder, MODULE + 24, GO_IMAGE_TABLE + 16);
    else
        put_pointer(builder, MODULE + 8, NAMES);
    put_pointer(builder, MODULE + 160, GO_IMAGE_TEXT);
    put_pointer(builder, MODULE + 168, go_image_address(GO_IMAGE_FUNCTION_COUNT, 0));
    put_pointer(builder, MODULE + 176, GO_IMAGE_TEXT);
    put_pointer(builder, MODULE + (release < 20 ? 304 : release <= 26 ? 320 : 344), TREE - 0x10);
    if (release < 13)
        return;
    memcpy(builder->bytes + BUILD_INFO, "\xff Go buildinf:\x08", 16);
    char *version = (char *)builder->bytes + BUILD_INFO + 33;
    int length = snprintf(version, 16, "go1.%u.2", release);
    if (release >= 18) {
        builder->bytes[BUILD_INFO + 15] = 2;
        builder->bytes[BUILD_INFO + 32] = length;
        return;
    }
    put_pointer(builder, BUILD_INFO + 16, BUILD_INFO + 64);
    put_pointer(builder, BUILD_INFO + 64, BUILD_INFO + 33);
    put(builder, BUILD_INFO + 72, length, 8);
}

struct field {
    const char *name;
    unsigned type;
    unsigned offset;
};

static unsigned add_type(struct builder *builder, unsigned kind, unsigned size, unsigned element)
{
    unsigned type = builder->types;
    builder->types += 72;
    put(builder, type, size, 8);
    put(builder, type + 23, kind, 1);
    if (element)
        put_pointer(builder, type + 48, element);
    return type;
}

static unsigned add_struct(struct builder *builder, unsigned size, const struct field *fields,
                           unsigned count)
{
    unsigned release = builder->options.release;
    unsigned type = add_type(builder, 25, size, 0);
    put_pointer(builder, type + 56, builder->types);
    put(builder, type + 64, count, 8);
    unsigned field = builder->types;
    builder->types += 24 * count;
    for (unsigned i = 0; i < count; i++, field += 24) {
        unsigned at = builder->types + (release < 17 ? 2 : 1);
        put_pointer(builder, field, builder->types);
        put_pointer(builder, field + 8, fields[i].type);
        put(builder, field + 16, fields[i].offset << (release >= 9 && release < 19), 8);
        append(builder, &at, &(uint8_t){strlen(fields[i].name)}, 1);
        append(builder, &at, fields[i].name, strlen(fields[i].name));
        builder->types += 16;
    }
    return type;
}

#define STRUCT(size, ...)                                    \
    add_struct(builder, size, (struct field[]){__VA_ARGS__}, \
               ARRAY_COUNT(((struct field[]){__VA_ARGS__})))

/* lea type(%rip), %rax; or mov, from a pointer to it */
static void add_allocation(struct builder *builder, unsigned function, unsigned type)
{
    unsigned at = go_image_address(function, 4);
    if (builder->options.is_plugin) {
        put_pointer(builder, builder->types, type);
        type = builder->types;
        builder->types += 8;
    }
    put(builder, at, builder->options.is_plugin ? 0x058b48 : 0x058d48, 3);
    put(builder, at + 3, type - (at + 7), 4);
}

static void add_runtime(struct builder *builder)
{
    unsigned word = add_type(builder, 12, 8, 0);
    unsigned string = add_type(builder, 24, 16, 0);
    unsigned stack = STRUCT(16, {"lo", word, 0}, {"hi", word, 8});
    unsigned saved = STRUCT(48, {"sp", word, 0}, {"pc", word, 8}, {"lr", word, 40});
    unsigned m = STRUCT(GO_IMAGE_CURG + 8, {"g0", word, 0}, {"curg", word, GO_IMAGE_CURG});
    unsigned m_pointer = add_type(builder, 22, 8, m);
    unsigned g = STRUCT(GO_IMAGE_LABELS + 8, {"stack", stack, 0},
                        {"m", m_pointer, builder->options.has_moved_m ? 40 : 48},
                        {"sched", saved, 56}, {"labels", word, GO_IMAGE_LABELS});
    unsigned value = builder->options.has_strange_labels ? stack : string;
    unsigned label = STRUCT(32, {"key", string, 0}, {"value", value, 16});
    unsigned slice = add_type(builder, 23, 24, label);
    add_allocation(builder, GO_IMAGE_MALG, g);
    add_allocation(builder, GO_IMAGE_WITH_LABELS, STRUCT(24, {"list", slice, 0}));

    /* mov %fs:-40, %rax */
    memcpy(builder->bytes + go_image_address(GO_IMAGE_STACKCHECK, 0),
           (uint8_t[]){0x64, 0x48, 0x8b, 0x04, 0x25, 0xd8, 0xff, 0xff, 0xff}, 9);
    /* mov 56(%rdx), %rsp; call *%rdi; nop; nop; mov 56(%rax), %rsp; ret */
    memcpy(
        builder->bytes + go_image_address(GO_IMAGE_SYSTEMSTACK, 0),
        (uint8_t[]){0x48, 0x8b, 0x62, 0x38, 0xff, 0xd7, 0x90, 0x90, 0x48, 0x8b, 0x60, 0x38, 0xc3},
        13);
}

static Elf64_Phdr segment(unsigned type, unsigned flags, unsigned start, unsigned end)
{
    return (Elf64_Phdr){type, flags, start, start, start, end - start, end - start, 8};
}

static Elf64_Shdr section(unsigned name, unsigned type, unsigned start, unsigned size)
{
    return (Elf64_Shdr){name, type, SHF_ALLOC, start, start, size, 0, 0, 1, 0};
}

static void add_headers(struct builder *builder)
{
    static const char names[] = "\0.gopclntab\0.noptrdata\0.go.buildinfo";
    Elf64_Phdr segments[] = {
        segment(PT_LOAD, PF_R | PF_X, 0, BUILD_INFO),
        segment(PT_LOAD, PF_R | PF_W, BUILD_INFO, GO_IMAGE_SIZE),
        segment(PT_DYNAMIC, PF_R, DYNAMIC, DYNAMIC + 48),
    };
    Elf64_Shdr sections[] = {
        {0},
        section(0, SHT_STRTAB, SECTION_NAMES, sizeof(names)),
        section(1, SHT_PROGBITS, GO_IMAGE_TABLE, TREE - GO_IMAGE_TABLE),
        section(12, SHT_PROGBITS, MODULE, GO_IMAGE_SIZE - MODULE),
        section(23, SHT_PROGBITS, BUILD_INFO, MODULE - BUILD_INFO),
    };
    Elf64_Ehdr header = {
        .e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(header),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = ARRAY_COUNT(segments),
        .e_shentsize = sizeof(Elf64_Shdr),
    };
    if (!builder->options.has_no_sections) {
        header.e_shoff = SECTIONS;
        header.e_shnum = ARRAY_COUNT(sections);
        header.e_shstrndx = 1;
    }
    uint64_t dynamic[] = {DT_RELA, RELOCATIONS, DT_RELASZ, builder->relocations - RELOCATIONS};
    memcpy(builder->bytes, &header, sizeof(header));
    memcpy(builder->bytes + sizeof(header), segments, sizeof(segments));
    memcpy(builder->bytes + SECTIONS, sections, sizeof(sections));
    memcpy(builder->bytes + SECTION_NAMES, names, sizeof(names));
    memcpy(builder->bytes + DYNAMIC, dynamic, sizeof(dynamic));
}

void go_image_build(struct go_image_options options, struct go_image *image)
{
    memset(image, 0, sizeof(*image));
    struct builder builder = {options, image->bytes, NAMES,      VALUES + 1,
                              RECORDS, TYPES,        RELOCATIONS};
    add_table(&builder);
    add_module(&builder);
    add_runtime(&builder);
    add_headers(&builder);
}

struct binary *go_image_open_padded(unsigned size, bool is_slow)
{
    enum {
        OUTER_RECORD = RECORDS + 48 * GO_IMAGE_OUTER,
        FRAME_SIZES = 16,
        LINES = 24
    };
    unsigned index = GO_IMAGE_SIZE + size + 0x100;
    unsigned end = index + TREE - INDEX;
    AUTO_FREE uint8_t *bytes = must_calloc(end, 1);
    struct builder builder = {.options.release = 20, .bytes = bytes, .values = GO_IMAGE_SIZE};
    go_image_build(builder.options, (struct go_image *)bytes);
    if (is_slow) {
        while (builder.values < GO_IMAGE_SIZE + GO_IMAGE_SLOW_BYTES)
            append(&builder, &builder.values, (uint8_t[]){2, 0, 1, 0}, 4);
        add_values(&builder, (int[]){0, 4, 24, CODE_SIZE});
        put(&builder, OUTER_RECORD + FRAME_SIZES, GO_IMAGE_SIZE - VALUES, 4);
        put(&builder, OUTER_RECORD + LINES, GO_IMAGE_SIZE - VALUES, 4);
    }
    memcpy(bytes + index, bytes + INDEX, TREE - INDEX);
    put(&builder, GO_IMAGE_TABLE + 64, index - GO_IMAGE_TABLE, 8);
    Elf64_Phdr whole = segment(PT_LOAD, PF_R | PF_X, 0, end);
    memcpy(bytes + sizeof(Elf64_Ehdr), &whole, sizeof(whole));
    struct binary *binary = NULL;
    binary_from_memory((struct span){bytes, end}, "padded", &binary);
    return binary;
}
