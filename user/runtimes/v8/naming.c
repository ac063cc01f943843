#include "runtimes/v8/naming.h"

#include "runtimes/v8/builtins.h"
#include "runtimes/v8/code.h"
#include "runtimes/v8/functions.h"
#include "runtimes/v8/heap.h"
#include "runtimes/v8/leaves.h"

enum {
    LARGEST_CODE = 2 << 20,
    LONGEST_PROLOGUE = 256,
    MOST_KNOWN_LEAVES = 32768,
};

struct question {
    struct v8_engine *engine;
    const struct generated_frame *frame;
    struct frame_naming *naming;
    uint64_t address;
    /* What the frame pointer showed. */
    uint64_t marker;
    uint64_t shared; /* 0 unless it is still there */
    bool is_function;
};

static bool has(const struct question *question, uint64_t flag)
{
    return question->frame->place & flag;
}

static enum stack_end found_if(bool is_found)
{
    return is_found ? STACK_GOES_ON : STACK_CODE_GONE;
}

static enum stack_end name_plainly(struct question *question, const char *tier, const char *name,
                                   bool is_plumbing)
{
    question->naming->tier = tier;
    vector_push(&question->naming->calls,
                {.name = name, .system_name = "", .file = "", .is_hidden = is_plumbing});
    return STACK_GOES_ON;
}

static enum stack_end name_builtin(struct question *question, const struct v8_builtin *builtin)
{
    question->naming->informs_next = builtin->role == V8_HANDLES_BYTECODES;
    return name_plainly(question, "builtin", builtin->name, builtin->role != V8_DOES_WORK);
}

static bool is_marked(const struct question *question, enum v8_constant frame_type)
{
    return question->marker &&
           question->marker == V8_MARKER(question->engine->facts.constants[frame_type]);
}

static bool is_in_webassembly(const struct question *question)
{
    return is_marked(question, V8_WASM_FRAME) || is_marked(question, V8_WASM_WRAPPER_FRAME);
}

static enum stack_end name_webassembly(struct question *question)
{
    bool is_wrapper = is_marked(question, V8_WASM_WRAPPER_FRAME);
    return name_plainly(question, "WebAssembly", is_wrapper ? "[wrapper]" : "[wasm]", is_wrapper);
}

/* Where no compiled code says more than the frame does. */
static enum stack_end name_by_frame(struct question *question)
{
    struct v8_engine *engine = question->engine;
    uint32_t offset = V8_BYTECODE_OFFSET(question->frame->identity);
    question->naming->tier = offset == V8_SOME_BYTECODE ? "Sparkplug" : "Ignition";
    if (!question->shared)
        return STACK_CODE_GONE;
    symbol_frames *calls = &question->naming->calls;
    const struct generated_frame *callee = question->naming->callee;
    const struct v8_builtin *handler =
        callee ? v8_find_builtin(engine, V8_ADDRESS(callee->place), false, &(uint64_t){0}) : NULL;
    return found_if(handler
                        ? v8_add_handled_call(engine, question->shared, handler->handled,
                                              V8_BYTECODE_OFFSET(callee->identity), offset, calls)
                        : v8_add_interpreted_call(engine, question->shared, offset, calls));
}

/* A leaf has no frame, and what it will return to is not at hand. */
static enum stack_end name_unplaced_twin(struct question *question)
{
    if (V8_BYTECODE_OFFSET(question->frame->identity))
        return name_by_frame(question);
    if (is_in_webassembly(question))
        return name_webassembly(question);
    /* Any other frame with a marker is that of a helper of calls. */
    if (!question->is_function)
        return STACK_GOES_ON;
    const struct v8_builtin *builtin = v8_numbered_builtin(
        question->engine, v8_builtin_number_of(question->engine, question->shared));
    return builtin ? name_builtin(question, builtin) : STACK_CODE_GONE;
}

static enum v8_leaf_state examine_builtin(struct question *question,
                                          const struct v8_builtin *builtin, uint64_t start)
{
    struct table *known = &question->engine->builtin_leaves;
    if (known->count > MOST_KNOWN_LEAVES)
        table_deinit(known);
    struct table_entry *entry = table_insert(known, builtin->offset + question->address - start);
    if (entry->value == V8_LEAF_UNKNOWN)
        entry->value = v8_examine_leaf(question->engine, question->address, start, builtin->size);
    return entry->value;
}

static bool builtin_has_frame(struct question *question, const struct v8_builtin *builtin,
                              uint64_t start)
{
    if (!has(question, V8_HAS_TWIN))
        return !has(question, V8_IS_LEAF);
    switch (examine_builtin(question, builtin, start)) {
    case V8_LEAF_BUILDS_FRAME:
        return false;
    case V8_LEAF_RETURNS:
        /* This one builds the frame of the function that it returns to. */
        return strstr(builtin->name, "OutOfLinePrologue");
    case V8_LEAF_JUMPS_AWAY:
        if (question->is_function)
            return v8_builtin_number_of(question->engine, question->shared) ==
                   (int32_t)builtin->number;
        return !has(question, V8_HAS_RETURN_ADDRESS);
    default:
        return true;
    }
}

static enum stack_end name_in_builtin(struct question *question, const struct v8_builtin *builtin,
                                      uint64_t start)
{
    bool has_frame = builtin_has_frame(question, builtin, start);
    /* The first takes frames apart while it calls C++. The second's caller keeps no chain. */
    if (builtin->role == V8_DEOPTIMIZES || (builtin->role == V8_ENTERS_FROM_NATIVE && !has_frame))
        return STACK_FRAME_IN_FLUX;
    question->naming->wants_next = !has_frame;
    if (has_frame && builtin->role == V8_RUNS_FUNCTIONS && question->is_function)
        return name_by_frame(question);
    if (has(question, V8_IS_TWIN) && question->is_function &&
        V8_BYTECODE_OFFSET(question->frame->identity) && builtin->role != V8_DOES_WORK)
        return name_by_frame(question);
    return name_builtin(question, builtin);
}

static enum stack_end name_baseline(struct question *question, const struct v8_code *code,
                                    bool has_frame)
{
    struct v8_engine *engine = question->engine;
    question->naming->tier = "Sparkplug";
    if (has_frame && v8_add_baseline_call(engine, code, question->shared, question->address,
                                          &question->naming->calls))
        return STACK_GOES_ON;
    /* The code does not say whose it is, so until it has a frame its time is its caller's. */
    question->naming->wants_next = true;
    if (!has(question, V8_IS_LEAF) ||
        (has_frame && !v8_is_in_baseline_prologue(engine, code, question->address)))
        return STACK_CODE_GONE;
    return name_plainly(question, "Sparkplug", "[prologue]", true);
}

static bool is_code_unchanged(const struct question *question)
{
    uint64_t code;
    target_memory_peek(question->engine->memory,
                       question->address - (has(question, V8_IS_LEAF) ? 0 : 7), &code,
                       sizeof(code));
    return v8_hash_code(code) == V8_CODE_HASH(question->frame->position);
}

static enum stack_end name_optimized(struct question *question, const struct v8_code *code,
                                     bool has_frame)
{
    struct v8_engine *engine = question->engine;
    uint64_t shared = v8_optimized_function(engine, code);
    question->naming->tier = code->kind == V8_MAGLEV_CODE ? "Maglev" : "TurboFan";
    if (has_frame && question->is_function) {
        shared = shared ?: question->shared;
        if (v8_identity_of(engine, shared) != V8_FUNCTION_IDENTITY(question->frame->identity))
            return STACK_CODE_GONE;
    } else if (!has(question, V8_IS_LEAF) || !is_code_unchanged(question)) {
        return STACK_CODE_GONE;
    } else if (!shared) {
        return name_plainly(question, question->naming->tier, "[prologue]", true);
    }
    return found_if(v8_add_optimized_calls(engine, code, shared, question->address,
                                           has(question, V8_IS_LEAF), &question->naming->calls));
}

static bool compiled_code_has_frame(const struct question *question, uint64_t start, uint64_t size)
{
    if (!has(question, V8_HAS_TWIN))
        return !has(question, V8_IS_LEAF);
    enum v8_leaf_state state = v8_examine_leaf(question->engine, question->address, start, size);
    return state != V8_LEAF_RETURNS && state != V8_LEAF_BUILDS_FRAME;
}

static enum stack_end name_in_code(struct question *question, const struct v8_code *code)
{
    /* No regular expression calls another, so a frame with that marker is its own. */
    bool has_frame = (code->kind == V8_REGEXP_CODE && is_marked(question, V8_REGEXP_FRAME)) ||
                     compiled_code_has_frame(question, code->start, code->size);
    question->naming->wants_next = !has_frame;
    switch (code->kind) {
    case V8_SPARKPLUG_CODE:
        return name_baseline(question, code, has_frame);
    case V8_MAGLEV_CODE:
    case V8_TURBOFAN_CODE:
        return name_optimized(question, code, has_frame);
    case V8_REGEXP_CODE:
        /* C++ may have called it, and on arm64 it saves registers before it has a frame. */
        return !has_frame && (!CALL_PUSHES || has(question, V8_HAS_TWIN))
                   ? STACK_FRAME_IN_FLUX
                   : name_plainly(question, "regexp", "[regexp]", false);
    default:
        /* With --interpreted-frames-native-stack, each function has its own copy of the entry. */
        return has_frame && question->is_function && V8_BYTECODE_OFFSET(question->frame->identity)
                   ? name_by_frame(question)
                   : name_plainly(question, "builtin", "[wrapper]", true);
    }
}

/* WebAssembly is compiled outside the heap, and an add-on may have a compiler of its own. */
static enum stack_end name_outside_heap(struct question *question)
{
    bool has_frame =
        compiled_code_has_frame(question, question->address - LARGEST_CODE, 2ULL * LARGEST_CODE);
    question->naming->wants_next = !has_frame;
    if ((has_frame && question->is_function) || !is_code_unchanged(question))
        return STACK_CODE_GONE;
    return is_in_webassembly(question) ? name_webassembly(question)
                                       : name_plainly(question, NULL, "[generated code]", false);
}

static enum stack_end name_at_address(struct question *question)
{
    struct v8_engine *engine = question->engine;
    uint64_t start;
    struct v8_code code;
    const struct v8_builtin *builtin = v8_find_builtin(engine, question->address, false, &start);
    uint64_t reach = is_in_webassembly(question) ? LONGEST_PROLOGUE : LARGEST_CODE;
    if (!builtin && v8_find_code(engine, question->address, reach, &code))
        return name_in_code(question, &code);
    builtin = builtin ?: v8_find_builtin(engine, question->address, true, &start);
    return builtin ? name_in_builtin(question, builtin, start) : name_outside_heap(question);
}

enum stack_end v8_name_frame(void *instance, const struct generated_frame *frame,
                             struct frame_naming *naming)
{
    struct v8_engine *engine = instance;
    struct question question = {engine, frame, naming, .address = V8_ADDRESS(frame->place)};
    uint64_t shown = V8_ADDRESS(frame->position);
    if (engine->memory->is_overdue)
        return STACK_CODE_GONE;
    v8_limit_functions(engine);
    question.is_function = shown & 1;
    if (!question.is_function)
        question.marker = shown;
    else if (v8_is_reference(shown) &&
             v8_identity_of(engine, shown) == V8_FUNCTION_IDENTITY(frame->identity))
        question.shared = shown;

    enum stack_end end = question.address ? name_at_address(&question) : STACK_CODE_GONE;
    if (end == STACK_CODE_GONE && has(&question, V8_IS_TWIN)) {
        naming->calls.count = 0;
        end = name_unplaced_twin(&question);
    }
    /* Reads that were refused gave zeroes, which may have passed for a function with no name. */
    if (engine->memory->is_overdue) {
        v8_forget_functions(engine);
        return STACK_CODE_GONE;
    }
    if (end != STACK_GOES_ON)
        log_debug("no name for V8's frame %llx %llx %llx, of tier %s", frame->place,
                  frame->identity, frame->position, naming->tier ?: "unknown");
    return end;
}
