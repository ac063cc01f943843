/* The input is an ELF file. Its rules are converted for the kernel, and a stack is walked by them.
 */
#include <sys/param.h>

#include "base/log.h"
#include "unwind/replies.h"
#include "walks.h"

enum {
    MOST_CODE = 1 << 16
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static VECTOR(struct address_facts *) given_facts;

static void check_no_gap(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    uint64_t *reached = context;
    if (start != *reached || end <= start || rule->cfa_register >= REGISTER_COUNT)
        abort();
    *reached = end;
}

static void keep_rule(uint64_t start, uint64_t end, const struct rule *rule, void *kept)
{
    (void)start, (void)end;
    *(struct rule *)kept = *rule;
}

static enum stack_end find_rule(void *context, void *file, uint64_t address, struct rule *rule)
{
    (void)context;
    *rule = (struct rule){.kind = RULE_GENERAL};
    unwind_file_visit(file, address, address + 1, keep_rule, rule);
    return STACK_GOES_ON;
}

/* Through a reply, as the worker gives them. An honest worker's must never be rejected. */
static enum stack_end find_facts(void *context, void *file, uint64_t address, bool is_exact,
                                 const struct address_facts **facts)
{
    (void)context;
    struct address_facts examined;
    unwind_file_examine(file, address, is_exact, &examined);
    CLEANUP(message_deinit) struct message reply = {0};
    facts_write(&examined, &reply);
    struct cursor body = cursor_at((struct span){reply.body.items, reply.body.count}, 0);
    struct address_facts *read = facts_read(&body);
    if (!read)
        abort();
    vector_push(&given_facts, read);
    *facts = read;
    return STACK_GOES_ON;
}

static void unwind(struct unwind_file *file, uint64_t start, uint64_t size)
{
    static const struct code_reader reader = {find_the_region, find_rule, .find_facts = find_facts};
    uint64_t reached = start;
    unwind_file_visit(file, start, start + size, check_no_gap, &reached);
    if (reached != start + size)
        abort();
    struct code_region region = {file, 0, file->binary->entry, .runtimes = &file->runtime_facts};
    walk_from_several_places(&reader, region, start, size);
    while (given_facts.count)
        free(given_facts.items[--given_facts.count]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    log_set_level(LOG_LEVEL_ERROR);
    AUTO_BINARY struct binary *binary = NULL;
    if (binary_from_memory((struct span){data, size}, "input", &binary) < 0)
        return 0;
    const struct binary_section *text = binary_find_section(binary, ".text");
    uint64_t start = text ? text->address : 0;
    uint64_t length = MIN(text ? text->size : size, MOST_CODE);
    struct unwind_file *file = unwind_file_create(binary);
    if (start + length > start)
        unwind(file, start, length);
    unwind_file_destroy(file);
    return 0;
}
