#include "runtimes/hotspot/methods.h"

#include "base/hash.h"
#include "base/text.h"
#include "runtimes/hotspot/stream.h"
#include "runtimes/hotspot/walker.h"

enum {
    LONGEST_SYMBOL = 1024, /* a longer one is cut */
    MOST_ON_ONE_LINE = 16,
    MOST_LINES = 65536,
    MOST_METHOD_BYTES = 8 << 20,
    HAS_LINE_TABLE = 1,
    LONG_LINE_ENTRY = 0xff,
};

/* The JVM writes a character beyond the first plane as two surrogates, of three bytes each. */
static void join_surrogates(char *text)
{
    uint8_t *to = (uint8_t *)text;
    for (const uint8_t *from = to; *from;) {
        if (from[0] != 0xed || (from[1] & 0xf0) != 0xa0 || !from[2] || from[3] != 0xed ||
            (from[4] & 0xf0) != 0xb0 || !from[5]) {
            *to++ = *from++;
            continue;
        }
        uint32_t code = 0x10000 + ((from[1] & 0xf) << 16 | (from[2] & 0x3f) << 10 |
                                   (from[4] & 0xf) << 6 | (from[5] & 0x3f));
        from += 6;
        *to++ = 0xf0 | code >> 18;
        for (int shift = 12; shift >= 0; shift -= 6)
            *to++ = 0x80 | (code >> shift & 0x3f);
    }
    *to = '\0';
}

char *jvm_read_symbol(const struct jvm *jvm, uint64_t symbol)
{
    size_t length = target_memory_number(jvm->memory, symbol + jvm->classes.symbol_length, 2);
    char text[LONGEST_SYMBOL + 1];
    length = MIN(length, LONGEST_SYMBOL);
    if (!length ||
        !target_memory_read(jvm->memory, symbol + jvm->classes.symbol_body, text, length) ||
        memchr(text, '\0', length))
        return NULL;
    text[length] = '\0';
    join_surrogates(text);
    return must_strdup(text);
}

char *jvm_read_constant(const struct jvm *jvm, uint64_t pool, uint32_t index)
{
    if (!index || index >= target_memory_number(jvm->memory, pool + jvm->classes.pool_length, 4))
        return NULL;
    uint64_t entry = pool + jvm->classes.pool_size + index * sizeof(uint64_t);
    return jvm_read_symbol(jvm, target_memory_pointer(jvm->memory, entry));
}

/* Each entry is how far the bytecode and the line have moved since the last. */
static bool read_lines(const struct jvm *jvm, struct java_method *method)
{
    struct jvm_stream stream = {jvm, method->bytecodes + method->bytecode_size, false};
    struct line_start start = {0};
    for (uint8_t byte; method->lines.count < MOST_LINES && (byte = jvm_stream_byte(&stream));) {
        start.bytecode += byte == LONG_LINE_ENTRY ? jvm_stream_signed(&stream) : byte >> 3U;
        start.line += byte == LONG_LINE_ENTRY ? jvm_stream_signed(&stream) : byte & 7U;
        vector_push(&method->lines, start);
    }
    return !stream.failed;
}

/* The entries need not be in order. */
static uint32_t find_line(const struct java_method *method, uint64_t index)
{
    const struct line_start *best = NULL;
    vector_for_each(start, &method->lines) {
        if (start->bytecode == index)
            return start->line;
        if (start->bytecode < index && (!best || start->bytecode >= best->bytecode))
            best = start;
    }
    return best ? best->line : 0;
}

struct symbol_frame java_method_frame(const struct java_method *method, uint64_t index)
{
    uint32_t line = method->lines.count == 1 ? method->first_line : 0;
    return (struct symbol_frame){
        .name = method->name,
        .system_name = "",
        .file = method->file,
        .line = index < method->bytecode_size ? find_line(method, index) : line,
        .start_line = method->first_line,
    };
}

/* An operand can pass for the bytecode, which may cost the line, but cannot make it wrong. */
uint64_t jvm_find_bytecode(const struct jvm *jvm, const struct java_method *method,
                           uint8_t bytecode, uint64_t saved)
{
    size_t size = method->bytecode_size;
    AUTO_FREE uint8_t *code = must_calloc(size + 1, 1);
    if (!target_memory_peek(jvm->memory, method->bytecodes, code, size))
        return size;
    if (saved < size && code[saved] == bytecode)
        return saved;
    uint64_t found = size;
    for (size_t i = 0, count = 0; i < size; i++) {
        if (code[i] != bytecode)
            continue;
        if (count++ &&
            (count > MOST_ON_ONE_LINE || find_line(method, i) != find_line(method, found)))
            return size;
        found = i;
    }
    return found;
}

/* A hidden class's name ends in its address, which would keep two runs from being compared. */
static void drop_address(char *class_name)
{
    char *suffix = strrchr(class_name, '+');
    if (suffix && starts_with(suffix, "+0x") && !suffix[3 + strspn(suffix + 3, "0123456789abcdef")])
        *suffix = '\0';
}

static bool read_names(const struct jvm *jvm, uint64_t constant_part, struct java_method *method)
{
    const struct hotspot_method_layout *layout = &jvm->vm.method;
    struct target_memory *memory = jvm->memory;
    uint64_t pool = target_memory_pointer(memory, constant_part + layout->pool);
    uint64_t holder = target_memory_pointer(memory, pool + layout->holder);
    uint64_t file_owner = jvm->classes.is_source_file_in_pool ? pool : holder;
    AUTO_FREE char *class_name =
        jvm_read_symbol(jvm, target_memory_pointer(memory, holder + layout->class_name));
    AUTO_FREE char *name = jvm_read_constant(
        jvm, pool, target_memory_number(memory, constant_part + layout->name_index, 2));
    AUTO_FREE char *file = jvm_read_constant(
        jvm, pool, target_memory_number(memory, file_owner + jvm->classes.source_file, 2));
    if (!class_name || !name)
        return false;
    drop_address(class_name);
    const char *slash = strrchr(class_name, '/');
    int folder_length = file && slash ? (int)(slash + 1 - class_name) : 0;
    method->file = must_format("%.*s%s", folder_length, class_name, file ?: "");
    for (char *part = class_name; (part = strchr(part, '/'));)
        *part = '.';
    method->name = must_format("%s.%s", class_name, name);
    return true;
}

static void destroy_method(struct java_method *method)
{
    free(method->name);
    free(method->file);
    vector_deinit(&method->lines);
    free(method);
}

static struct java_method *read_method(const struct jvm *jvm, uint64_t address)
{
    struct target_memory *memory = jvm->memory;
    struct java_method *method = must_calloc(1, sizeof(*method));
    uint64_t constant_part = target_memory_pointer(memory, address + jvm->vm.method.constant_part);
    method->bytecodes = constant_part + jvm->classes.constant_part_size;
    method->bytecode_size =
        target_memory_number(memory, constant_part + jvm->vm.method.code_size, 2);
    bool has_lines =
        target_memory_number(memory, constant_part + jvm->classes.method_flags, 1) & HAS_LINE_TABLE;
    if (!read_names(jvm, constant_part, method) || (has_lines && !read_lines(jvm, method))) {
        destroy_method(method);
        return NULL;
    }
    method->first_line = find_line(method, 0);
    return method;
}

const struct java_method *jvm_find_method(struct jvm *jvm, uint64_t address, uint32_t identity)
{
    uint64_t key = hash_combine(hash_combine(0, address), identity);
    struct java_method *method = table_get_pointer(&jvm->methods, key);
    struct hotspot_walker walker = jvm_walker(jvm);
    if (method || !identity ||
        hotspot_identify(&walker, address, identity & HOTSPOT_IDENTITY_HAS_HASH) != identity)
        return method;
    if (jvm->method_bytes > 2 * MOST_METHOD_BYTES || !(method = read_method(jvm, address)))
        return NULL;
    table_insert(&jvm->methods, key)->pointer = method;
    jvm->method_bytes += 2 * sizeof(*method) + strlen(method->name) + strlen(method->file) +
                         method->lines.capacity * sizeof(struct line_start);
    return method;
}

const struct java_method *jvm_find_compiled_method(struct jvm *jvm, uint64_t address,
                                                   const struct hotspot_blob *blob)
{
    uint64_t key = hotspot_rule_key(blob, address);
    const struct java_method *method = table_get_pointer(&jvm->inlined, key);
    if (method)
        return method;
    struct hotspot_walker walker = jvm_walker(jvm);
    if ((method = jvm_find_method(jvm, address, hotspot_identify(&walker, address, true)))) {
        table_insert(&jvm->inlined, key)->pointer = (void *)method;
        jvm->method_bytes += 2 * sizeof(struct table_entry);
    }
    return method;
}

void jvm_note_identity(struct jvm *jvm, uint64_t address, uint32_t identity)
{
    struct table_entry *entry = table_insert(&jvm->identities, address);
    jvm->method_bytes += entry->value ? 0 : 2 * sizeof(*entry);
    entry->value = !entry->value || entry->value == identity ? identity : IDENTITY_OF_NO_METHOD;
}

void jvm_limit_methods(struct jvm *jvm)
{
    if (jvm->method_bytes > MOST_METHOD_BYTES)
        jvm_forget_methods(jvm);
}

void jvm_forget_methods(struct jvm *jvm)
{
    table_for_each(entry, &jvm->methods)
        destroy_method(entry->pointer);
    table_deinit(&jvm->methods);
    table_deinit(&jvm->inlined);
    table_deinit(&jvm->identities);
    jvm->method_bytes = 0;
}
