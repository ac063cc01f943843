#include "runtimes/go/plan.h"

#include <sys/param.h>

#include "machine.h"
#include "runtimes/go/binary/code.h"

enum {
    MAX_EVENTS = 96,
    MAX_SCANNED_CODE = 4096,
    WORK_FOR_AN_INSTRUCTION = 4,
    /* Registers as instructions encode them. */
    X86_DI = 7,
    ARM64_SCRATCH = 4,
    ARM64_FP = 29,
};

/* An instruction that matters to a plan. */
struct event {
    struct go_instruction instruction;
    uint64_t start;
    uint64_t end;
    int32_t frame_size;
};

struct listing {
    struct event events[MAX_EVENTS];
    unsigned count;
    uint64_t entry;
};

/*
 * x86-64 cannot be decoded from the middle, but an assembly function has one line to an
 * instruction, and its prologue and epilogue show in the frame sizes.
 */
static void list_events(struct go_table *table, const struct go_function *function,
                        struct listing *listing)
{
    struct go_values sizes = go_values_begin(table, function, function->frame_sizes);
    struct go_values lines = go_values_begin(table, function, function->lines);
    listing->count = 0;
    listing->entry = function->entry;
    uint64_t at = function->entry;
    while (listing->count < MAX_EVENTS && at - function->entry < MAX_SCANNED_CODE &&
           (at < sizes.end || go_values_next(&sizes)) &&
           (at < lines.end || go_values_next(&lines))) {
        uint64_t end = CALL_PUSHES ? MIN(sizes.end, lines.end) : at + table->quantum;
        struct event event = {go_decode(table->data.binary, at), at, end, sizes.value};
        bool is_in_table = event.instruction.kind == GO_INSTRUCTION_WRITES_SP && end == sizes.end;
        if (event.instruction.kind != GO_INSTRUCTION_OTHER && !is_in_table)
            listing->events[listing->count++] = event;
        table->work += WORK_FOR_AN_INSTRUCTION;
        at = end;
    }
}

/* The searches return NULL when there is none, and when they are given NULL to start from. */
static const struct event *next(const struct listing *listing, const struct event *after,
                                enum go_instruction_kind kind)
{
    while (after && ++after < listing->events + listing->count)
        if (after->instruction.kind == kind)
            return after;
    return NULL;
}

static const struct event *previous(const struct listing *listing, const struct event *before,
                                    enum go_instruction_kind kind)
{
    while (before && before > listing->events)
        if ((--before)->instruction.kind == kind)
            return before;
    return NULL;
}

static const struct event *first(const struct listing *listing, enum go_instruction_kind kind)
{
    const struct event *start = listing->count ? listing->events : NULL;
    return start && start->instruction.kind == kind ? start : next(listing, start, kind);
}

static const struct event *store_from(const struct listing *listing, const struct event *store,
                                      uint8_t source)
{
    while (store && store->instruction.source != source)
        store = next(listing, store, GO_INSTRUCTION_STORE);
    return store;
}

static void mark(struct go_plan *plan, uint64_t start, enum go_frame frame, int32_t operand)
{
    while (plan->count && plan->marks[plan->count - 1].start >= start)
        plan->count--;
    if (plan->count < GO_MAX_MARKS)
        plan->marks[plan->count++] = (struct go_mark){start, frame, operand};
}

/* The usual shape: move the stack pointer, call something, and move it back. */
struct excursion {
    const struct event *leave, *call, *restore;
};

static struct excursion excursion_from(const struct listing *listing, const struct event *leave)
{
    const struct event *call = next(listing, leave, GO_INSTRUCTION_CALL);
    return (struct excursion){leave, call, next(listing, call, GO_INSTRUCTION_WRITES_SP)};
}

static struct excursion first_excursion(const struct listing *listing)
{
    return excursion_from(listing, first(listing, GO_INSTRUCTION_WRITES_SP));
}

/* On arm64 the call that saves g, just before the switch, already loses the return address. */
static bool plan_departure(const struct listing *listing, struct go_plan *plan, enum go_frame frame)
{
    const struct event *leave = first(listing, GO_INSTRUCTION_WRITES_SP);
    const struct event *call = CALL_PUSHES ? NULL : previous(listing, leave, GO_INSTRUCTION_CALL);
    if (leave)
        mark(plan, call ? call->start : leave->end, frame, 0);
    return leave;
}

static bool plan_one_way(const struct listing *listing, struct go_plan *plan)
{
    return plan_departure(listing, plan, GO_FRAME_ROOT);
}

static bool plan_morestack(const struct listing *listing, struct go_plan *plan)
{
    return plan_departure(listing, plan, GO_FRAME_MORESTACK);
}

static bool plan_system_stack(const struct listing *listing, struct go_plan *plan)
{
    struct excursion trip = first_excursion(listing);
    if (!trip.restore)
        return false;
    mark(plan, trip.leave->end, GO_FRAME_SYSTEM_STACK, 0);
    mark(plan, trip.restore->end, GO_FRAME_ORDINARY, 0);
    /* Already on the system stack, arm64 drops the frame by itself and jumps. */
    const struct event *pop = next(listing, trip.restore, GO_INSTRUCTION_WRITES_SP);
    if (pop)
        mark(plan, pop->end, CALL_PUSHES ? GO_FRAME_UNKNOWN : GO_FRAME_POPPED, 0);
    return true;
}

/* The function has two paths: from a goroutine, and for a thread on the system stack already. */
static bool plan_c_call(const struct listing *listing, struct go_plan *plan)
{
    struct excursion switched = first_excursion(listing);
    struct excursion direct =
        excursion_from(listing, next(listing, switched.restore, GO_INSTRUCTION_WRITES_SP));
    const struct event *depth = previous(listing, switched.call, GO_INSTRUCTION_STORE);
    const struct event *saved_sp = previous(listing, direct.call, GO_INSTRUCTION_STORE);
    if (!direct.restore || !depth || !saved_sp ||
        depth->instruction.source != (CALL_PUSHES ? X86_DI : ARM64_SCRATCH) ||
        depth->instruction.value != saved_sp->instruction.value)
        return false;
    mark(plan, switched.leave->end, GO_FRAME_SYSTEM_STACK, 0);
    mark(plan, depth->end, GO_FRAME_C_CALL, depth->instruction.value);
    mark(plan, switched.restore->end, GO_FRAME_ORDINARY, 0);
    mark(plan, direct.leave->end, GO_FRAME_UNKNOWN, 0);
    mark(plan, saved_sp->end, GO_FRAME_DIRECT_C_CALL, saved_sp->instruction.value);
    mark(plan, direct.restore->end, GO_FRAME_ORDINARY, 0);
    return true;
}

static bool plan_callback(const struct listing *listing, struct go_plan *plan)
{
    struct excursion trip = first_excursion(listing);
    const struct event *saved = previous(listing, trip.leave, GO_INSTRUCTION_STORE);
    if (!trip.restore || !saved)
        return false;
    mark(plan, saved->end, GO_FRAME_CALLBACK_EDGE, saved->instruction.value);
    mark(plan, trip.leave->end, GO_FRAME_CALLBACK, saved->instruction.value);
    mark(plan, trip.restore->end, GO_FRAME_CALLBACK_EDGE, saved->instruction.value);
    return true;
}

/* C code above this frame may need its frame pointer, which Go code does not preserve. */
static bool plan_entry_from_c(const struct listing *listing, struct go_plan *plan)
{
    const struct event *store = first(listing, GO_INSTRUCTION_STORE);
    if (CALL_PUSHES) {
        /* Until Go 1.21 the frame was made first, and the frame pointer then stored in it. */
        bool is_pushed = first(listing, GO_INSTRUCTION_SETS_FP);
        mark(plan, store && !is_pushed ? store->start + 1 : listing->entry, GO_FRAME_FROM_C, 0);
        return true;
    }
    const struct event *call = first(listing, GO_INSTRUCTION_CALL);
    store = store_from(listing, store, ARM64_FP);
    if (!call || !store)
        return false;
    mark(plan, listing->entry, GO_FRAME_KEEPS_LINK, 0);
    mark(plan, call->start, GO_FRAME_FROM_C, store->instruction.value);
    return true;
}

/* Calls of the vDSO and of libc, which leave the frame pointer alone and keep it for their caller.
 */
static bool plan_aligned_call(const struct listing *listing, struct go_plan *plan)
{
    struct excursion trip = first_excursion(listing);
    const struct event *setup = previous(listing, trip.leave, GO_INSTRUCTION_SETS_FP);
    const struct event *exit = next(listing, trip.restore, GO_INSTRUCTION_RETURN);
    if (!exit || (!setup && trip.leave->frame_size <= 0))
        return false;
    int32_t size_at_setup = setup ? setup->frame_size : CALL_PUSHES;
    mark(plan, trip.leave->end, GO_FRAME_ALIGNED, size_at_setup);
    mark(plan, trip.restore->end, GO_FRAME_ORDINARY, 0);
    /* The system call that stands in for a missing vDSO comes last. */
    mark(plan, exit->end, GO_FRAME_ALIGNED, size_at_setup);
    return true;
}

static bool plan_clone(const struct listing *listing, struct go_plan *plan)
{
    const struct event *call = first(listing, GO_INSTRUCTION_SYSTEM_CALL);
    const struct event *exit = next(listing, call, GO_INSTRUCTION_RETURN);
    if (!exit)
        return false;
    mark(plan, call->start, GO_FRAME_CLONE, 0);
    mark(plan, exit->end, GO_FRAME_ROOT, 0);
    return true;
}

typedef bool planner(const struct listing *listing, struct go_plan *plan);

static const struct special {
    const char *name;
    planner *plan; /* what follows `frame`, or NULL if that holds to the end */
    enum go_frame frame;
} specials[] = {
    {"runtime.goexit", .frame = GO_FRAME_ROOT},
    {"runtime.mstart", .frame = GO_FRAME_ROOT},
    {"runtime.rt0_go", .frame = GO_FRAME_ROOT},
    {"_rt0_amd64", .frame = GO_FRAME_ROOT},
    {"_rt0_amd64_linux", .frame = GO_FRAME_ROOT},
    {"_rt0_arm64", .frame = GO_FRAME_ROOT},
    {"_rt0_arm64_linux", .frame = GO_FRAME_ROOT},
    {"runtime.sigreturn", .frame = GO_FRAME_SIGNAL_RETURN},
    {"runtime.sigreturn__sigaction", .frame = GO_FRAME_SIGNAL_RETURN},
    {"runtime.sigtramp", .frame = GO_FRAME_SIGNAL_HANDLER},
    {"runtime.cgoSigtramp", .frame = GO_FRAME_SIGNAL_HANDLER},
    {"runtime.asyncPreempt", .frame = GO_FRAME_INJECTED},
    {"runtime.sigpanic", .frame = GO_FRAME_INJECTED},
    {"runtime.sigpanic0", .frame = GO_FRAME_INJECTED},
    {"runtime.schedule", .frame = GO_FRAME_SCHEDULER},
    {"runtime.jmpdefer", .frame = GO_FRAME_ORDINARY},
    {"runtime.morestack_noctxt", .frame = GO_FRAME_BEFORE_MORESTACK},
    /* It stores data over its saved return address. */
    {"internal/chacha8rand.block", .frame = GO_FRAME_KEEPS_LINK},
    {"syscall.rawVforkSyscall", .frame = GO_FRAME_VFORK},
    {"runtime.mcall", .plan = plan_one_way},
    {"runtime.gogo", .plan = plan_one_way},
    {"gogo", .plan = plan_one_way},
    {"runtime.morestack", .plan = plan_morestack, .frame = GO_FRAME_BEFORE_MORESTACK},
    {"runtime.systemstack", .plan = plan_system_stack},
    {"runtime.asmcgocall", .plan = plan_c_call},
    {"runtime.cgocallback", .plan = plan_callback},
    {"runtime.cgocallback_gofunc", .plan = plan_callback},
    {"crosscall2", .plan = plan_entry_from_c},
    {"runtime.clone", .plan = plan_clone},
    {"runtime.nanotime", .plan = plan_aligned_call},
    {"runtime.nanotime1", .plan = plan_aligned_call},
    {"runtime.walltime", .plan = plan_aligned_call},
    {"runtime.walltime1", .plan = plan_aligned_call},
    {"time.now", .plan = plan_aligned_call},
    {"runtime.vgetrandom1", .plan = plan_aligned_call},
    {"runtime.asmcgocall_no_g", .plan = plan_aligned_call},
    {"runtime.callCgoMmap", .plan = plan_aligned_call},
    {"runtime.callCgoMunmap", .plan = plan_aligned_call},
    {"runtime.callCgoSigaction", .plan = plan_aligned_call},
    {"runtime.sigfwd", .plan = plan_aligned_call},
};

static const struct special *find_special(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(specials); i++)
        if (name[0] == specials[i].name[0] && strcmp(name, specials[i].name) == 0)
            return &specials[i];
    return NULL;
}

void go_plan_function(struct go_table *table, const struct go_function *function,
                      struct go_plan *plan)
{
    const struct special *special = find_special(function->name);
    bool writes_sp = function->flags & GO_FUNCTION_WRITES_SP;
    plan->count = 0;
    mark(plan, function->entry, special ? special->frame : GO_FRAME_ORDINARY, 0);
    if (special && !special->plan)
        return;
    if (special) {
        struct listing listing;
        list_events(table, function, &listing);
        if (special->plan(&listing, plan))
            return;
        /* A wrapper has the name of the function that it calls, and none of its instructions. */
        writes_sp |= first(&listing, GO_INSTRUCTION_WRITES_SP) != NULL;
    }
    if (writes_sp)
        mark(plan, function->entry + 1, GO_FRAME_UNKNOWN, 0);
}
