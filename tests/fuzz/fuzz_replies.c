/*
 * The input is what a worker that has been taken over sends. It is read as each kind of reply, and
 * what is accepted is walked by.
 */
#include "symbols/worker/protocol.h"
#include "unwind/replies.h"
#include "walks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct accepted {
    struct binary_layout layout;
    struct chunk_rows chunk;
    struct address_facts *facts;
};

static enum stack_end find_rule(void *context, void *file, uint64_t address, struct rule *rule)
{
    (void)context;
    const struct chunk_rows *chunk = &((struct accepted *)file)->chunk;
    *rule = chunk->rows.count
                ? chunk->rules.items[ROW_RULE(chunk->rows.items[address % chunk->rows.count])]
                : (struct rule){.kind = RULE_GENERAL};
    return STACK_GOES_ON;
}

static enum stack_end find_facts(void *context, void *file, uint64_t address, bool is_exact,
                                 const struct address_facts **facts)
{
    (void)context, (void)address, (void)is_exact;
    *facts = ((struct accepted *)file)->facts;
    return *facts ? STACK_GOES_ON : STACK_NOT_CODE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct code_reader reader = {find_the_region, find_rule, .find_facts = find_facts};
    const struct cursor whole = cursor_at((struct span){data, size}, 0);
    struct accepted accepted = {0};
    const char *build_id;
    struct cursor reply = whole;
    layout_read(&reply, &accepted.layout, &build_id);
    reply = whole;
    if (!chunk_read(&reply, &accepted.chunk))
        accepted.chunk.rows.count = 0;
    reply = whole;
    accepted.facts = facts_read(&reply);
    struct code_region region = {&accepted, 0, accepted.layout.entry,
                                 .runtimes = &accepted.layout.runtimes};
    walk_from_several_places(&reader, region, 0x1000, 0x1000);

    reply = whole;
    struct symbol_frame frame = symbol_frame_take(&reply);
    if (strlen(frame.name) + strlen(frame.system_name) + strlen(frame.file) > size)
        abort();
    vector_deinit(&accepted.layout.segments);
    vector_deinit(&accepted.chunk.rules);
    vector_deinit(&accepted.chunk.rows);
    free(accepted.facts);
    return 0;
}
