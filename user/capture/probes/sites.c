#include "capture/probes/sites.h"

#include "capture/probes/instruction.h"

enum {
    MOST_INSTRUCTIONS = 32768,
    MOST_STUBS = 32,
    LONGEST_STRETCH = 64, /* of instructions between a site and the entry or the return */
};

struct node {
    struct instruction instruction;
    /* Each is an index plus 1, or 0. */
    uint32_t previous;   /* the instruction that runs into this one */
    uint32_t first_jump; /* of those that jump to this one */
    uint32_t next_jump;  /* to the same place as this one */
    bool goes_to_memset; /* which returns its first argument, and is too busy to probe */
    bool is_root;        /* it is reached in ways that are not known, too */
};

/* A function, and whatever it jumps to. */
struct flow {
    struct sites *sites;
    const struct function_symbol *function;
    bool follows_names;
    unsigned stubs_followed;
    VECTOR(struct node) nodes;
    struct table by_address; /* the index plus 1 */
    bool is_incomplete;
};

static void flow_deinit(struct flow *flow)
{
    vector_deinit(&flow->nodes);
    table_deinit(&flow->by_address);
}

static struct node *node_of(const struct flow *flow, uint32_t number)
{
    return number ? &flow->nodes.items[number - 1] : NULL;
}

static struct node *node_at(const struct flow *flow, uint64_t address)
{
    const struct table_entry *entry = table_find(&flow->by_address, address);
    return entry ? node_of(flow, entry->value) : NULL;
}

/* The pointer lasts until the next one is added. */
static struct node *add_node(struct flow *flow, uint64_t address)
{
    struct node *known = node_at(flow, address);
    struct instruction instruction;
    if (known)
        return known;
    if (flow->nodes.count >= MOST_INSTRUCTIONS ||
        !instruction_decode(binary_bytes_at(flow->sites->binary, address), address, &instruction)) {
        flow->is_incomplete = true;
        return NULL;
    }
    vector_push(&flow->nodes, {.instruction = instruction});
    table_insert(&flow->by_address, address)->value = flow->nodes.count;
    return node_of(flow, flow->nodes.count);
}

static bool find_bounds(const struct flow *flow, uint64_t address, uint64_t *start, uint64_t *end)
{
    *start = flow->function->address;
    *end = *start + flow->function->size;
    return (address >= *start && address < *end) ||
           (flow->sites->cfi && cfi_function_at(flow->sites->cfi, address, start, end));
}

/* A call that never returns can be its function's last instruction. */
static bool runs_on(const struct flow *flow, const struct instruction *instruction)
{
    uint64_t start;
    uint64_t end;
    if (instruction->flow == FLOW_CALL && find_bounds(flow, instruction->address, &start, &end))
        return instruction->address + instruction->length < end;
    return instruction->flow <= FLOW_BRANCH;
}

/* Where a table leads is not known, so it may be anywhere in the function. */
static void add_whole_function(struct flow *flow, uint64_t inside)
{
    uint64_t address;
    uint64_t end;
    flow->is_incomplete = true;
    if (!find_bounds(flow, inside, &address, &end))
        return;
    for (const struct node *node; address < end && (node = add_node(flow, address));)
        address += node->instruction.length;
}

static uint64_t find_by_name(const struct elf_symbols *symbols, const char *name, size_t length)
{
    for (size_t rank = 0; rank < symbols->sized.symbols.count; rank++) {
        struct elf_symbol own = symbol_order_get(&symbols->sized, rank);
        if (strncmp(own.name, name, length) == 0 && strchr("@", own.name[length]))
            return own.address;
    }
    return 0;
}

/* A library jumps even to its own functions through the PLT, if it exports them. */
static void follow_name(struct flow *flow, struct node *jump)
{
    struct sites *sites = flow->sites;
    uint64_t *target = &jump->instruction.target;
    if (*target - flow->function->address < flow->function->size)
        return;
    const char *stub = plt_name(&sites->plt, sites->binary, sites->symbols, *target);
    const char *name = stub ?: elf_symbols_covering(sites->symbols, *target) ?: "";
    size_t length = strcspn(name, "@");
    jump->goes_to_memset = length == strlen("memset") && strncmp(name, "memset", length) == 0;
    if (jump->goes_to_memset)
        jump->instruction.flow = FLOW_NOWHERE;
    else if (stub && ++flow->stubs_followed <= MOST_STUBS)
        *target = find_by_name(sites->symbols, name, length) ?: *target;
}

static void explore(struct flow *flow)
{
    struct node *node = add_node(flow, flow->function->address);
    if (node)
        node->is_root = true;
    for (uint32_t number = 1; number <= flow->nodes.count; number++) {
        if (flow->follows_names && node_of(flow, number)->instruction.flow == FLOW_JUMP)
            follow_name(flow, node_of(flow, number));
        struct instruction at = node_of(flow, number)->instruction;
        if (runs_on(flow, &at) && (node = add_node(flow, at.address + at.length)))
            node->previous = number;
        if ((at.flow == FLOW_BRANCH || at.flow == FLOW_JUMP) && (node = add_node(flow, at.target)))
            node_of(flow, number)->next_jump = TAKE(node->first_jump, number);
        if (at.flow == FLOW_TABLE)
            add_whole_function(flow, at.address);
    }
}

static bool fits(int64_t number)
{
    return number > INT16_MIN && number < INT16_MAX;
}

/* What probes cost is stated at the least. */
static bool is_surely_stepped(const struct instruction *at)
{
    return !at->is_emulated && !at->is_nop;
}

/* The first emulated instruction, if nothing that matters happens before it. */
static const struct node *find_cheap_entry(const struct flow *flow, uint64_t kept, int64_t *offset)
{
    const struct node *node = node_of(flow, 1);
    for (int i = 0; i < LONGEST_STRETCH && !node->instruction.is_emulated; i++) {
        const struct instruction *at = &node->instruction;
        *offset -= at->stack_change;
        node = node_at(flow, at->address + at->length);
        if (at->flow != FLOW_NEXT || (at->written & kept) || at->loses_stack || !fits(*offset) ||
            !node || node->first_jump)
            return NULL;
        /* A table could lead back here, but hardly into a function's opening pushes. */
        if (flow->is_incomplete && node->instruction.stack_change >= 0)
            return NULL;
    }
    return node->instruction.is_emulated ? node : NULL;
}

void sites_add_entry(struct sites *sites, const struct function_symbol *function,
                     unsigned argument_count, uint16_t role)
{
    CLEANUP(flow_deinit) struct flow flow = {.sites = sites, .function = function};
    explore(&flow);
    int64_t offset = 0;
    const struct node *cheap =
        flow.nodes.count ? find_cheap_entry(&flow, registers_kept_at_entry(argument_count), &offset)
                         : NULL;
    const struct node *probed = cheap ?: node_at(&flow, function->address);
    union probe_site site = {.role = role,
                             .stack_offset = cheap ? offset : 0,
                             .condition = SITE_ALWAYS,
                             .is_stepped = !probed || is_surely_stepped(&probed->instruction)};
    table_insert(&sites->entries, cheap ? cheap->instruction.address : function->address)->value |=
        site.cookie;
}

/* Turns what holds after an instruction into what holds before it, if that can be told. */
static bool step_back(const struct instruction *over, union probe_site *site)
{
    bool is_written =
        site->result_word != SITE_RESULT_IS_ZERO && over->written >> site->result_word & 1;
    int64_t offset = site->stack_offset + over->stack_change;
    int64_t addend = site->result_addend + (is_written ? over->addend : 0);
    if (over->loses_stack || (is_written && !over->is_copy) || !fits(offset) || !fits(addend))
        return false;
    site->stack_offset = offset;
    site->result_addend = addend;
    site->result_word = is_written ? over->source : site->result_word;
    return true;
}

static union probe_site on_edge(union probe_site site, const struct instruction *from,
                                bool is_taken)
{
    site.condition = from->flow == FLOW_BRANCH ? from->condition ^ !is_taken : SITE_ALWAYS;
    return site;
}

/* One instruction can tell its program only one thing. */
static bool is_free(const struct sites *sites, const struct instruction *at, union probe_site site)
{
    const struct table_entry *exit = table_find(&sites->exits, at->address);
    return !table_find(&sites->entries, at->address) && (!exit || exit->value == site.cookie);
}

static void add_exit(struct sites *sites, const struct instruction *at, union probe_site site)
{
    site.is_stepped = is_surely_stepped(at);
    if (is_free(sites, at, site))
        table_insert(&sites->exits, at->address)->value = site.cookie;
}

/* Whether every way into the instruction can be probed further back. */
static bool can_go_back(const struct flow *flow, const struct node *node, union probe_site site)
{
    if (node->is_root || (!node->previous && !node->first_jump))
        return false;
    for (const struct node *jump = node_of(flow, node->first_jump); jump;
         jump = node_of(flow, jump->next_jump)) {
        const struct instruction *from = &jump->instruction;
        if (!from->is_emulated || jump == node_of(flow, node->previous) ||
            !is_free(flow->sites, from, on_edge(site, from, true)))
            return false;
    }
    if (!node->previous)
        return true;
    const struct instruction *from = &node_of(flow, node->previous)->instruction;
    return (from->is_emulated || from->flow != FLOW_BRANCH) && step_back(from, &site) &&
           is_free(flow->sites, from, on_edge(site, from, false));
}

/* Probes every way to a return, or else the place where they meet. */
static void add_exits_before(const struct flow *flow, const struct node *node,
                             union probe_site site)
{
    for (int i = 0; i < LONGEST_STRETCH && !node->instruction.is_emulated; i++) {
        /* Failing is rare, and the branch that leads to it is on every call's way. */
        if (site.result_word == SITE_RESULT_IS_ZERO || !can_go_back(flow, node, site))
            break;
        for (const struct node *jump = node_of(flow, node->first_jump); jump;
             jump = node_of(flow, jump->next_jump))
            add_exit(flow->sites, &jump->instruction, on_edge(site, &jump->instruction, true));
        if (!(node = node_of(flow, node->previous)))
            return;
        step_back(&node->instruction, &site);
        site = on_edge(site, &node->instruction, false);
    }
    add_exit(flow->sites, &node->instruction, site);
}

void sites_add_exits(struct sites *sites, const struct function_symbol *function, bool must_be_last,
                     uint16_t role)
{
    CLEANUP(flow_deinit)
    struct flow flow = {.sites = sites, .function = function, .follows_names = true};
    explore(&flow);
    union probe_site site = {
        .role = role, .result_word = result_register, .condition = SITE_ALWAYS};
    vector_for_each(node, &flow.nodes) {
        if (node->goes_to_memset)
            add_exit(sites, &node->instruction,
                     (union probe_site){.role = role,
                                        .result_word = first_argument_register,
                                        .condition = SITE_ALWAYS});
        if (node->instruction.flow != FLOW_RETURN)
            continue;
        if (must_be_last || flow.is_incomplete)
            add_exit(sites, &node->instruction, site);
        else
            add_exits_before(&flow, node, site);
    }
}

void sites_deinit(struct sites *sites)
{
    plt_deinit(&sites->plt);
    table_deinit(&sites->entries);
    table_deinit(&sites->exits);
}
