#include "unwind/replies.h"

#include <elf.h>

#include "base/hash.h"
#include "symbols/debug/debug_links.h"

enum {
    LONGEST_EXPRESSION = 4096,
    USUAL_ROW_COUNT = 4096,
};

struct layout_header {
    uint64_t entry;
    uint64_t signature_address;
    uint64_t signature;
    struct runtime_binaries runtimes;
};

/* The expressions follow: the CFA's, and then those of the columns. */
struct facts_header {
    uint32_t source;
    uint32_t flags;
    struct rule rule;
    struct rule second_opinion;
    uint64_t call_target;
    uint64_t cfa_register;
    int64_t cfa_offset;
    uint32_t cfa_expression_size;
    uint16_t return_column;
    uint16_t is_signal_frame;
    struct {
        uint32_t kind;
        uint32_t expression_size;
        int64_t operand;
    } columns[CFI_COLUMNS];
};

/* The build ID, or failing that the section table's offset, which goes with the file's size. */
static void choose_signature(const struct binary *binary, struct layout_header *header)
{
    struct span bytes = binary->build_id_bytes;
    if (bytes.size < sizeof(header->signature))
        bytes = span_slice(binary->image.bytes, offsetof(Elf64_Ehdr, e_shoff),
                           sizeof(header->signature));
    if (!bytes.data)
        return;
    uint64_t offset = bytes.data - binary->image.bytes.data;
    vector_for_each(segment, &binary->segments) {
        if (segment->type != PT_LOAD || offset - segment->offset >= segment->file_size)
            continue;
        header->signature_address = offset - segment->offset + segment->address;
        memcpy(&header->signature, bytes.data, sizeof(header->signature));
        return;
    }
}

void layout_write(const struct unwind_file *file, struct message *reply)
{
    struct layout_header header = {file->binary->entry, .runtimes = file->runtime_facts};
    choose_signature(file->binary, &header);
    message_put(reply, &header);
    message_put_text(reply, file->binary->build_id);
    struct debug_link link;
    message_put_text(reply, debug_link_read(file->binary, &link) ? link.name : "");
    vector_for_each(segment, &file->binary->segments)
        if (segment->type == PT_LOAD)
            message_put(reply, segment);
}

bool layout_read(struct cursor *reply, struct binary_layout *layout, const char **build_id)
{
    struct layout_header header;
    cursor_copy(reply, &header, sizeof(header));
    *build_id = cursor_string(reply);
    const char *debug_link = cursor_string(reply);
    size_t count = cursor_remaining(reply) / sizeof(struct binary_segment);
    if (reply->failed || count > BINARY_MAX_SEGMENTS || header.runtimes.present & ~ALL_RUNTIMES)
        return false;
    *layout = (struct binary_layout){header.entry, header.signature_address, header.signature,
                                     header.runtimes, .segments = layout->segments};
    snprintf(layout->debug_link, sizeof(layout->debug_link), "%s", debug_link);
    vector_resize(&layout->segments, count);
    return cursor_copy(reply, layout->segments.items, count * sizeof(struct binary_segment));
}

static bool is_valid_rule(const struct rule *rule)
{
    if (rule->cfa_register >= REGISTER_COUNT)
        return false;
    if (rule->kind < RULE_RUNTIME)
        return rule->kind <= RULE_OFFSETS;
    return RULE_OWNER(rule->kind) < RUNTIME_COUNT && runtimes[RULE_OWNER(rule->kind)]->step;
}

struct chunk_writer {
    struct chunk_rows chunk;
    uint16_t recent[2048]; /* by a rule's hash, the last index given */
};

/* A rule that is listed twice does no harm, since the pool numbers them anew. */
static uint32_t index_of(struct chunk_writer *writer, const struct rule *rule)
{
    uint64_t hash = hash_bytes(rule, sizeof(*rule));
    uint16_t *recent = &writer->recent[hash % ARRAY_COUNT(writer->recent)];
    if (*recent >= writer->chunk.rules.count ||
        memcmp(&writer->chunk.rules.items[*recent], rule, sizeof(*rule)) != 0) {
        *recent = writer->chunk.rules.count;
        vector_push(&writer->chunk.rules, *rule);
    }
    return *recent;
}

static void add_row(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    (void)end;
    struct chunk_writer *writer = context;
    uint32_t index = index_of(writer, rule);
    u32_vector *rows = &writer->chunk.rows;
    if (!rows->count || ROW_RULE(rows->items[rows->count - 1]) != index)
        vector_push(rows, ROW(start % CHUNK_SIZE, index));
}

void chunk_write(struct unwind_file *file, uint64_t address, struct message *reply)
{
    struct chunk_writer writer = {0};
    struct chunk_rows *chunk = &writer.chunk;
    vector_reserve(&chunk->rows, USUAL_ROW_COUNT);
    uint64_t start = address - address % CHUNK_SIZE;
    file->checked.sampled = address;
    unwind_file_visit(file, start, start + CHUNK_SIZE, add_row, &writer);
    if (!chunk->rows.count)
        add_row(0, 0, &(struct rule){.kind = RULE_GENERAL}, &writer);
    uint32_t counts[] = {chunk->rules.count, chunk->rows.count};
    message_put(reply, &counts);
    message_put_bytes(reply, chunk->rules.items, chunk->rules.count * sizeof(*chunk->rules.items));
    message_put_bytes(reply, chunk->rows.items, chunk->rows.count * sizeof(*chunk->rows.items));
    vector_deinit(&chunk->rules);
    vector_deinit(&chunk->rows);
}

bool chunk_read(struct cursor *reply, struct chunk_rows *chunk)
{
    uint32_t rule_count = cursor_u32(reply);
    uint32_t row_count = cursor_u32(reply);
    if (!row_count || row_count > CHUNK_SIZE || rule_count > row_count)
        return false;
    vector_resize(&chunk->rules, rule_count);
    vector_resize(&chunk->rows, row_count);
    cursor_copy(reply, chunk->rules.items, rule_count * sizeof(*chunk->rules.items));
    bool is_valid = cursor_copy(reply, chunk->rows.items, row_count * sizeof(*chunk->rows.items));
    vector_for_each(rule, &chunk->rules)
        is_valid &= is_valid_rule(rule) && rule->kind != RULE_MISSING;
    const uint32_t *rows = chunk->rows.items;
    for (uint32_t i = 0; i < row_count; i++)
        is_valid &= ROW_RULE(rows[i]) < rule_count &&
                    (i ? ROW_OFFSET(rows[i]) > ROW_OFFSET(rows[i - 1]) : ROW_OFFSET(rows[i]) == 0);
    return is_valid;
}

static bool has_expression(enum cfi_rule_kind kind)
{
    return kind == CFI_AT_EXPRESSION || kind == CFI_IS_EXPRESSION;
}

/* No compiler writes a long one, and bpfprof keeps a copy of each. */
static struct span usable_expression(struct span expression)
{
    return expression.size <= LONGEST_EXPRESSION ? expression : (struct span){0};
}

void facts_write(const struct address_facts *facts, struct message *reply)
{
    static const struct cfi_row no_row;
    const struct cfi_row *row = facts->source == STEP_FROM_CFI ? &facts->row : &no_row;
    struct span expressions[1 + CFI_COLUMNS] = {usable_expression(row->cfa_expression)};
    struct facts_header header = {
        .source = facts->source,
        .flags = facts->flags,
        .rule = facts->rule,
        .second_opinion = facts->second_opinion,
        .call_target = facts->call_target,
        .cfa_register = row->cfa_expression.data ? REGISTER_COUNT : row->cfa_register,
        .cfa_offset = row->cfa_offset,
        .cfa_expression_size = expressions[0].size,
        .return_column = row->return_column,
        .is_signal_frame = row->is_signal_frame,
    };
    for (size_t i = 0; i < CFI_COLUMNS; i++) {
        const struct cfi_rule *column = &row->columns[i];
        if (has_expression(column->kind))
            expressions[1 + i] = usable_expression(cfi_rule_expression(column));
        else
            header.columns[i].operand = column->offset;
        header.columns[i].kind = column->kind;
        header.columns[i].expression_size = expressions[1 + i].size;
    }
    message_put(reply, &header);
    for (size_t i = 0; i < ARRAY_COUNT(expressions); i++)
        message_put_bytes(reply, expressions[i].data, expressions[i].size);
}

struct address_facts *facts_read(struct cursor *reply)
{
    struct facts_header header;
    if (!cursor_copy(reply, &header, sizeof(header)) || header.source > STEP_FROM_NOTHING ||
        header.return_column >= CFI_COLUMNS || !is_valid_rule(&header.rule) ||
        !is_valid_rule(&header.second_opinion) ||
        cursor_remaining(reply) > (1 + CFI_COLUMNS) * LONGEST_EXPRESSION)
        return NULL;
    size_t size = cursor_remaining(reply);
    AUTO_FREE struct address_facts *facts = must_calloc(1, sizeof(*facts) + size);
    cursor_copy(reply, facts + 1, size);
    struct cursor expressions = cursor_at((struct span){(const uint8_t *)(facts + 1), size}, 0);
    *facts = (struct address_facts){header.source,
                                    header.flags,
                                    header.rule,
                                    header.second_opinion,
                                    .row = {.cfa_register = header.cfa_register,
                                            .cfa_offset = header.cfa_offset,
                                            .return_column = header.return_column,
                                            .is_signal_frame = header.is_signal_frame != 0},
                                    .call_target = header.call_target};
    if (header.cfa_expression_size)
        facts->row.cfa_expression = cursor_bytes(&expressions, header.cfa_expression_size);
    for (size_t i = 0; i < CFI_COLUMNS; i++) {
        if (header.columns[i].kind > CFI_IS_EXPRESSION)
            return NULL;
        struct cfi_rule *column = &facts->row.columns[i];
        *column = (struct cfi_rule){header.columns[i].kind, .offset = header.columns[i].operand};
        if (has_expression(column->kind)) {
            column->expression_size = header.columns[i].expression_size;
            column->expression = cursor_bytes(&expressions, column->expression_size).data;
        }
    }
    return expressions.failed ? NULL : TAKE(facts, NULL);
}
