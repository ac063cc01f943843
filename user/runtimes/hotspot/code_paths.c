#include "runtimes/hotspot/code_paths.h"

#include "runtimes/hotspot/blobs.h"
#include "runtimes/hotspot/walker.h"
#include "unwind/code/arch.h"
#include "unwind/code/inference.h"

enum {
    MOST_INSTRUCTIONS = 2048,
    MOST_PATHS = 32,
    MOST_BEFORE_TURN = 128,
    LONGEST_INSTRUCTION = 15,
};

struct search {
    const struct jvm *jvm;
    const struct hotspot_blob *blob;
    bool pops; /* the return address, before it jumps away */
    struct table visited;
    size_t path_count;
    struct emulation paths[MOST_PATHS];
    struct exit_rules found;
};

/* These jump to a handler in their caller, and so have left its frame as a return would. */
static bool passes_exception_on(struct jvm *jvm, const struct hotspot_blob *blob)
{
    static const char *const stubs[] = {"ExceptionBlob", "unwind_exception", "rethrow"};
    const char *name = blob->is_method ? "" : jvm_stub_name(jvm, blob);
    for (size_t i = 0; i < ARRAY_COUNT(stubs); i++)
        if (strstr(name, stubs[i]))
            return true;
    return false;
}

static void add_jump(struct exit_rules *found, struct rule rule)
{
    for (size_t i = 0; i < found->jump_count; i++)
        if (memcmp(&rule, &found->by_jump[i], sizeof(rule)) == 0)
            return;
    if (found->jump_count < MOST_EXIT_RULES)
        found->by_jump[found->jump_count++] = rule;
}

static void note_jump(struct search *search, struct emulation end)
{
    bool is_popped = search->pops && symbolic_equal(end.sp, (struct symbolic){.base = BASE_SP});
    if (CALL_PUSHES && is_popped)
        return add_jump(&search->found, (struct rule){.kind = HOTSPOT_RULE_POPPED});
    for (int popped = search->pops ? CALL_PUSHES : 0; popped <= CALL_PUSHES; popped += 8) {
        struct rule rule;
        struct emulation before = end;
        before.sp = symbolic_add(end.sp, -popped);
        if (infer_rule_at_return(&before, &rule))
            add_jump(&search->found, rule);
    }
    /* On arm64, the return address goes from the frame into some other register than the link. */
    if (!CALL_PUSHES && search->pops &&
        symbolic_equal(end.sp, (struct symbolic){BASE_SP, .offset = 16}))
        add_jump(&search->found, hotspot_frame_rule(HOTSPOT_FRAME_PUSHED, 0));
    if (is_popped)
        add_jump(&search->found, (struct rule){.kind = HOTSPOT_RULE_POPPED});
}

static void follow_path(struct search *search, struct emulation emulation)
{
    const struct hotspot_blob *blob = search->blob;
    while (search->visited.count < MOST_INSTRUCTIONS &&
           !table_insert(&search->visited, emulation.address)->value++) {
        uint8_t code[LONGEST_INSTRUCTION];
        uint64_t target;
        if (emulation.address < blob->code || emulation.address >= blob->end)
            return note_jump(search, emulation);
        size_t size = MIN(sizeof(code), blob->end - emulation.address);
        if (!target_memory_read(search->jvm->memory, emulation.address, code, size))
            return;
        struct emulation before = emulation;
        int effect = arch_emulate(&emulation, (struct span){code, size}, &target);
        /* SHA-256's routine leaves by a frame pointer that it has popped, with all else undone. */
        if (before.sp.base == BASE_SAVED_SP && before.fp.base == BASE_SAVED_SP &&
            emulation.sp.base == BASE_UNKNOWN) {
            emulation = before;
            emulation.fp = before.sp;
            effect = arch_emulate(&emulation, (struct span){code, size}, &target);
        }
        /* It aligns a stack that is aligned already. */
        if (CALL_PUSHES && search->pops && emulation.sp.base == BASE_UNKNOWN)
            emulation.sp = before.sp;
        switch (effect) {
        case EFFECT_RETURN:
            if (!infer_rule_at_return(&emulation, &search->found.by_return))
                search->found.by_return.kind = RULE_MISSING;
            return;
        case EFFECT_COMPUTED_JUMP:
        case EFFECT_DEAD_END:
            return note_jump(search, emulation);
        case EFFECT_JUMP:
            emulation.address = target;
            break;
        case EFFECT_BRANCH:
            if (search->path_count < MOST_PATHS) {
                search->paths[search->path_count] = emulation;
                search->paths[search->path_count++].address = target;
            }
            break;
        case EFFECT_PADDING:
        case EFFECT_CALL:
        case EFFECT_NONE:
            break;
        }
    }
}

struct exit_rules jvm_find_exit_rules(struct jvm *jvm, const struct hotspot_blob *blob, uint64_t pc,
                                      bool is_after_call)
{
    struct search search = {jvm, blob, passes_exception_on(jvm, blob), .path_count = 1};
    search.paths[0] = (struct emulation){
        .address = pc,
        .sp = {.base = BASE_SP},
        .fp = {.base = BASE_FP},
        .link = {.base = is_after_call ? BASE_UNKNOWN : BASE_LINK},
        /* The routines for SHA-2 keep their frame pointer on a stack that they have aligned. */
        .clean_slots = blob->is_method ? 0 : UINT64_MAX,
    };
    while (search.path_count && search.found.by_return.kind == RULE_MISSING)
        follow_path(&search, search.paths[--search.path_count]);
    table_deinit(&search.visited);
    return search.found;
}

/* Runs up to the first jump, branch backwards or return, and gives where that leads. */
static uint64_t run_to_turn(const struct jvm *jvm, const struct hotspot_blob *blob,
                            struct emulation *emulation, uint64_t end)
{
    uint64_t pc = emulation->address;
    for (int i = 0; i < MOST_BEFORE_TURN && emulation->address < end; i++) {
        uint8_t code[LONGEST_INSTRUCTION];
        uint64_t target = 0;
        if (!target_memory_read(jvm->memory, emulation->address, code, sizeof(code)))
            break;
        int effect = arch_emulate(emulation, (struct span){code, sizeof(code)}, &target);
        if (effect == EFFECT_JUMP || (effect == EFFECT_BRANCH && target <= pc))
            return target >= blob->code && target < blob->call_stubs ? target : 0;
        if (effect == EFFECT_RETURN)
            return TURN_TO_CALLER;
        if (effect == EFFECT_DEAD_END)
            break;
    }
    return 0;
}

uint64_t jvm_find_turn(const struct jvm *jvm, const struct hotspot_blob *blob, uint64_t pc,
                       uint64_t end)
{
    return run_to_turn(jvm, blob, &(struct emulation){.address = pc}, end);
}

bool jvm_has_pushed_more(const struct jvm *jvm, const struct hotspot_blob *blob, uint64_t pc)
{
    struct emulation emulation = {.address = pc, .sp = {.base = BASE_SP}};
    uint64_t target = run_to_turn(jvm, blob, &emulation, blob->call_stubs);
    return target && target != TURN_TO_CALLER && emulation.sp.offset > 0;
}

bool jvm_follows_call(const struct jvm *jvm, uint64_t address)
{
    return ends_with_call(target_memory_pointer(jvm->memory, address - 8));
}
