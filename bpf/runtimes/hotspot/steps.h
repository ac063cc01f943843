/* From a frame of HotSpot's to its caller, for both walkers. */
#pragma once

#include "bpf/runtimes/hotspot/instructions.h"

/* Bytes under an interpreted frame's frame pointer. */
#define HOTSPOT_SENDER_SP_SLOT 8
#define HOTSPOT_LAST_SP_SLOT 16 /* 0 unless the method is calling another */
#define HOTSPOT_METHOD_SLOT 24

#define HOTSPOT_ARM64_THROWER_REGISTER 3 /* where an exception came from */

/* Arguments and locals lie between a method's frame and its caller's. */
#define HOTSPOT_MOST_LOCALS_SIZE (65536 * 8)

struct hotspot_activation {
    __u64 method; /* 0 if it has as good as returned */
    __u64 bytecode;
};

HOTSPOT_SHARED __u64 hotspot_register(const struct walk_position *at, __u32 number)
{
    number %= REGISTER_COUNT;
    return at->registers[number] * (at->known >> number & 1);
}

HOTSPOT_SHARED enum hotspot_callee hotspot_callee(const struct walk_position *at)
{
    const struct hotspot_position *state = &at->runtimes.hotspot;
    return state->sp == at->registers[REGISTER_SP] ? state->callee : HOTSPOT_CALLEE_NATIVE;
}

HOTSPOT_SHARED void hotspot_note_callee(struct walk_position *at, enum hotspot_callee callee)
{
    at->runtimes.hotspot.sp = at->registers[REGISTER_SP];
    at->runtimes.hotspot.callee = callee;
}

/* Java is only ever called from generated code, so anything else shows that the step is wrong. */
HOTSPOT_SHARED int hotspot_return_to(struct hotspot_walker *walker, __u64 caller, __u64 sp,
                                     __u64 fp)
{
    const struct hotspot_process *vm = walker->vm;
    struct walk_position *at = walker->at;
    caller &= CODE_ADDRESS_MASK;
    __u64 lowest_sp = at->registers[REGISTER_SP];
    if (!hotspot_is_in(&vm->code, caller))
        return 0;
    /* These two find their frames by the frame pointer alone. */
    if (hotspot_is_in(&vm->interpreter, caller) || caller == vm->call_stub_return)
        sp = lowest_sp;
    if (sp - lowest_sp > HOTSPOT_MOST_LOCALS_SIZE + HOTSPOT_LARGEST_FRAME)
        return 0;
    at->address = caller - 1;
    at->is_exact = 0;
    at->known = 1U << REGISTER_SP | 1U << REGISTER_FP;
    at->registers[REGISTER_SP] = sp;
    at->registers[REGISTER_FP] = fp;
    hotspot_note_callee(at, HOTSPOT_CALLEE_JAVA);
    return 1;
}

/* While arguments are being moved, the return address is on top of the stack or in a register. */
HOTSPOT_SHARED __u64 hotspot_loose_return_address(struct hotspot_walker *walker)
{
    __u64 top = CALL_PUSHES ? hotspot_stack(walker, walker->at->registers[REGISTER_SP]) : 0;
    return hotspot_is_in(&walker->vm->code, top)
               ? top
               : hotspot_register(walker->at, HOTSPOT_ENTRY_RETURN_REGISTER);
}

/* In the entry of an interpreted method whose frame is not yet built. */
HOTSPOT_SHARED int hotspot_step_entering(struct hotspot_walker *walker,
                                         struct hotspot_activation *found)
{
    struct walk_position *at = walker->at;
    __u64 fp = hotspot_register(at, REGISTER_FP);
    __u64 sp = at->registers[REGISTER_SP];
    __u64 caller = hotspot_register(at, HOTSPOT_ENTRY_RETURN_REGISTER);
    __u64 sender_sp = hotspot_register(at, walker->vm->sender_sp_register);
    *found = (struct hotspot_activation){hotspot_register(at, HOTSPOT_METHOD_REGISTER), 0};
    __u64 saved = fp - sp <= walker->vm->bytecode_slot + 8 ? hotspot_stack(walker, fp + 8) : 0;
    /* x86-64 puts both registers to other uses once it has pushed them. */
    int has_set_fp = hotspot_is_in(&walker->vm->code, saved & CODE_ADDRESS_MASK) &&
                     (CALL_PUSHES ? sender_sp - sp > fp - sp : saved == caller);
    if (!has_set_fp)
        return hotspot_return_to(walker, hotspot_loose_return_address(walker), sender_sp, fp);
    if (CALL_PUSHES && fp > sp)
        sender_sp = hotspot_stack(walker, fp - HOTSPOT_SENDER_SP_SLOT);
    return hotspot_return_to(walker, saved, sender_sp, hotspot_stack(walker, fp));
}

HOTSPOT_SHARED int hotspot_step_leaving(struct hotspot_walker *walker, enum hotspot_exit progress)
{
    struct walk_position *at = walker->at;
    __u64 sp = at->registers[REGISTER_SP];
    __u64 caller = progress == HOTSPOT_LEAVING_BEFORE_POP
                       ? hotspot_stack(walker, sp)
                       : hotspot_register(at, HOTSPOT_EXIT_RETURN_REGISTER);
    if (progress != HOTSPOT_LEAVING)
        sp = hotspot_register(at, HOTSPOT_EXIT_SP_REGISTER);
    return hotspot_return_to(walker, caller, sp, hotspot_register(at, REGISTER_FP));
}

HOTSPOT_SHARED int hotspot_is_at_bytecode(const struct hotspot_walker *walker)
{
    return walker->at->address >=
           walker->vm->method_entries.start + walker->vm->method_entries.size;
}

/*
 * Whether the walk's own frame can be in the middle of a call. If not, one that is must be older:
 * a return or an exception has taken the walk's own away.
 */
HOTSPOT_SHARED int hotspot_may_be_calling(const struct hotspot_walker *walker)
{
    const struct walk_position *at = walker->at;
    if (!at->is_exact)
        return at->runtimes.hotspot.sp == at->registers[REGISTER_SP];
    return !hotspot_is_at_bytecode(walker) ||
           hotspot_register(at, walker->vm->sender_sp_register) - at->registers[REGISTER_SP] <= 16;
}

HOTSPOT_SHARED enum hotspot_exit hotspot_interpreter_exit(struct hotspot_walker *walker)
{
    const struct hotspot_process *vm = walker->vm;
    const struct walk_position *at = walker->at;
    if (!at->is_exact || !hotspot_is_at_bytecode(walker))
        return HOTSPOT_NOT_LEAVING;
    __u64 caller = hotspot_register(at, HOTSPOT_EXIT_RETURN_REGISTER) & CODE_ADDRESS_MASK;
    __u64 code = hotspot_read(walker, at->address, 8);
    if (hotspot_is_flag_store(code))
        code = hotspot_read(walker, at->address + HOTSPOT_FLAG_STORE_SIZE, 8);
    return hotspot_exit_progress(code, hotspot_is_in(&vm->code, caller));
}

/*
 * Compiled code leaves the frame pointer alone or uses it for anything, so until a method has built
 * its frame, it may well point at an older one. That one is then in the middle of a call.
 */
HOTSPOT_SHARED int hotspot_step_interpreted(struct hotspot_walker *walker,
                                            struct hotspot_activation *found)
{
    const struct hotspot_process *vm = walker->vm;
    struct walk_position *at = walker->at;
    *found = (struct hotspot_activation){0, 0};
    enum hotspot_exit progress = hotspot_interpreter_exit(walker);
    if (progress != HOTSPOT_NOT_LEAVING)
        return hotspot_step_leaving(walker, progress);

    __u64 fp = hotspot_register(at, REGISTER_FP);
    __u64 height = fp - at->registers[REGISTER_SP];
    __u64 caller = 0;
    __u64 sender_sp = 0;
    int is_calling = 0;
    if (height > vm->bytecode_slot && height < HOTSPOT_LARGEST_FRAME) {
        found->bytecode = hotspot_stack(walker, fp - vm->bytecode_slot);
        found->method = hotspot_stack(walker, fp - HOTSPOT_METHOD_SLOT);
        is_calling = hotspot_stack(walker, fp - HOTSPOT_LAST_SP_SLOT) != 0;
        sender_sp = hotspot_stack(walker, fp - HOTSPOT_SENDER_SP_SLOT);
        caller = hotspot_stack(walker, fp + 8) & CODE_ADDRESS_MASK;
    }
    /* On arm64 a frame may begin in room that its caller had kept, above the caller's sp. */
    int is_frame = hotspot_is_in(&vm->code, caller) &&
                   sender_sp - fp + HOTSPOT_MOST_LOCALS_SIZE <= 2 * HOTSPOT_MOST_LOCALS_SIZE;
    /* Only freezing marks a native method so, and then a chunk has these frames a second time. */
    if (is_frame && is_calling && !found->bytecode && !at->is_exact && vm->chunk.frames)
        return 0;
    if (hotspot_is_in(&vm->method_entries, at->address) && (!is_frame || is_calling))
        return hotspot_step_entering(walker, found);
    if (!is_frame || (is_calling && !hotspot_may_be_calling(walker)))
        return 0;
    /* The frame has it only as of the last call. */
    __u64 running = at->is_exact ? hotspot_register(at, HOTSPOT_BYTECODE_REGISTER) : 0;
    if (running && running - found->bytecode + 65536 < 2 * 65536ULL)
        found->bytecode = running;
    if (!at->is_exact && !is_calling && hotspot_is_at_bytecode(walker))
        found->bytecode |= (at->address - vm->interpreter.start) / HOTSPOT_INTERPRETER_UNIT << 48;
    /* So that a chain of frame pointers cannot go round. */
    at->registers[REGISTER_SP] = fp;
    return hotspot_return_to(walker, caller, sender_sp, hotspot_stack(walker, fp));
}

#ifdef MACHINE_ARM64
/* How many bytes the barrier at an adapter's entry has pushed, or 0 outside it. */
HOTSPOT_SHARED __u64 hotspot_barrier_depth(struct hotspot_walker *walker)
{
    __u64 pushed = 16;
    __u64 to_pop = 16;
    for (__u64 distance = 0; distance < 4ULL * HOTSPOT_BARRIER_REACH; distance += 4) {
        __u64 before = hotspot_read(walker, walker->at->address - distance - 4, 4);
        __u64 after = hotspot_read(walker, walker->at->address + distance, 4);
        if (before == HOTSPOT_BARRIER_END || after == HOTSPOT_BARRIER_START)
            break;
        if (before == HOTSPOT_BARRIER_START)
            return pushed;
        if (after == HOTSPOT_BARRIER_END)
            return to_pop;
        pushed = before == HOTSPOT_PUSH_PAIR ? 32 : pushed;
        to_pop = after == HOTSPOT_POP_PAIR ? 32 : to_pop;
    }
    return 0;
}
#endif

HOTSPOT_SHARED int hotspot_step_adapter(struct hotspot_walker *walker)
{
    struct walk_position *at = walker->at;
    __u64 caller = hotspot_loose_return_address(walker);
    __u64 sp = at->registers[REGISTER_SP];
    __u64 sender_sp = hotspot_register(at, walker->vm->sender_sp_register);
    __u64 fp = hotspot_register(at, REGISTER_FP);
#ifdef MACHINE_X86_64
    __u64 held = hotspot_register(at, HOTSPOT_ENTRY_RETURN_REGISTER);
    /* Room that has just been made for the arguments may still have an old return address. */
    if (hotspot_is_in(&walker->vm->code, held) && sender_sp - sp < COPY_PAGE_SIZE &&
        hotspot_stack(walker, sender_sp - CALL_PUSHES) == held)
        caller = held;
    __u64 code = hotspot_read(walker, at->address, 8);
    if (held != caller && !hotspot_is_moving_arguments(code))
        sender_sp = sp + CALL_PUSHES;
    else if ((code & 0xffffff) == HOTSPOT_COPY_SP_TO_SENDER)
        sender_sp = sp;
#else
    /* Until room has been made for the arguments, the register may be from an earlier call. */
    if (!hotspot_is_moving_arguments(hotspot_read(walker, at->address, 8)) &&
        !hotspot_is_entering_interpreter(hotspot_read(walker, at->address - 4, 8))) {
        __u64 depth = hotspot_barrier_depth(walker);
        sender_sp = sp + depth;
        fp = depth == 32 ? hotspot_stack(walker, sp) : fp;
    }
#endif
    return hotspot_return_to(walker, caller, sender_sp, fp);
}

HOTSPOT_SHARED int hotspot_step_popped(struct hotspot_walker *walker)
{
    __u64 sp = walker->at->registers[REGISTER_SP];
    __u64 caller = CALL_PUSHES ? hotspot_stack(walker, sp - CALL_PUSHES)
                               : hotspot_register(walker->at, HOTSPOT_ARM64_THROWER_REGISTER);
    return hotspot_return_to(walker, caller, sp, hotspot_register(walker->at, REGISTER_FP));
}

HOTSPOT_SHARED struct rule hotspot_frame_rule(enum hotspot_progress progress, __u64 frame_size)
{
    struct rule rule = {RULE_OFFSETS, RULE_FP_AT_CFA, REGISTER_SP, 0, frame_size, -16,
                        -8,           BASE_IS_LOST};
    if (progress == HOTSPOT_FRAME_PUSHED)
        rule.cfa_offset = 16;
    if (progress == HOTSPOT_FRAME_ABSENT)
        rule.cfa_offset = CALL_PUSHES;
    if (progress == HOTSPOT_FRAME_ABSENT || progress == HOTSPOT_FRAME_RESERVED)
        rule.flags = CALL_PUSHES ? 0 : RULE_RETURN_IN_LINK;
    return rule;
}

HOTSPOT_SHARED int hotspot_is_in_call_stub(const struct walk_position *at,
                                           const struct hotspot_blob *blob)
{
    return blob->level && at->address >= blob->call_stubs && at->address < blob->handlers;
}

HOTSPOT_SHARED enum hotspot_progress hotspot_method_progress(struct hotspot_walker *walker,
                                                             const struct hotspot_blob *blob)
{
    __u64 pc = walker->at->address;
    if (!walker->at->is_exact)
        return HOTSPOT_FRAME_WHOLE;
    if (pc <= blob->verified_entry || !blob->frame_size ||
        hotspot_is_in_call_stub(walker->at, blob))
        return HOTSPOT_FRAME_ABSENT;
    struct hotspot_code code = {0, hotspot_read(walker, pc, 8), 0};
    if (pc < blob->frame_complete) {
        code.before = hotspot_read(walker, pc - 4, 4);
        return hotspot_prologue_progress(&code);
    }
    /* A method that passes an exception on leaves its frame and jumps. A handler keeps it. */
    if (blob->level && pc >= blob->handlers)
        return HOTSPOT_FRAME_WHOLE;
    if (pc + hotspot_jump_distance(code.first) - blob->start >= blob->end - blob->start)
        return HOTSPOT_FRAME_ABSENT;
    code.second = hotspot_read(walker, pc + 8, 8);
    return hotspot_epilogue_progress(&code);
}

/*
 * Whether a method's frame is sure to be as its header and its instructions say. Code that calls
 * straight into the JVM or its routines may have pushed registers first, and a wrapper has
 * epilogues of its own.
 */
HOTSPOT_SHARED int hotspot_is_plain(const struct walk_position *at, const struct hotspot_blob *blob)
{
    if (!blob->is_method)
        return 0;
    if (!blob->level)
        return !at->is_exact || !blob->frame_size;
    return at->is_exact || hotspot_callee(at) != HOTSPOT_CALLEE_NATIVE;
}

/* After a step over a blob. The stubs that have one rule throughout are ways into Java methods. */
HOTSPOT_SHARED void hotspot_note_blob(struct walk_position *at, const struct hotspot_blob *blob,
                                      int is_rule_of_whole_blob)
{
    hotspot_note_callee(at, blob->is_method || is_rule_of_whole_blob ? HOTSPOT_CALLEE_JAVA
                            : blob->frame_size                       ? HOTSPOT_CALLEE_STUB
                                                                     : HOTSPOT_CALLEE_NATIVE);
    if (blob->is_method && !blob->level)
        at->runtimes.hotspot.wrapper_caller = at->address;
}

/* Describes the frame that the walk has reached, before it steps over it. */
HOTSPOT_SHARED struct generated_frame hotspot_blob_frame(struct hotspot_walker *walker,
                                                         const struct hotspot_blob *blob,
                                                         enum hotspot_progress progress)
{
    const struct walk_position *at = walker->at;
    if (at->is_exact && hotspot_is_in_call_stub(at, blob))
        return (struct generated_frame){0, 0, 0};
    __u64 pc = at->address + !at->is_exact;
    if (!at->is_exact && (pc == blob->deoptimizer || pc == blob->handle_deoptimizer))
        pc = hotspot_stack(walker, at->registers[REGISTER_SP] + blob->original_pc) &
             CODE_ADDRESS_MASK;
    __u64 position = (__u32)(pc - blob->block);
    if (at->is_exact)
        position |= HOTSPOT_WAS_INTERRUPTED;
    else if (hotspot_callee(at) == HOTSPOT_CALLEE_JAVA)
        position |= HOTSPOT_CALLED_JAVA;
    if (progress != HOTSPOT_FRAME_WHOLE)
        position |= HOTSPOT_OUTSIDE_BODY;
    return (struct generated_frame){HOTSPOT_IN_BLOB | blob->block, blob->identity, position};
}
