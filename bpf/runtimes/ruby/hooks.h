/*
 * Ruby's control frames, which lie in an array. Each native call of rb_vm_exec runs them until one
 * that is flagged to finish returns.
 *
 * A frame is named from two objects. One is the chain frame's object, and the other's address is
 * added to that one's hash, to make the identity:
 *
 *   a method, a block, a file    its instruction sequence, and the class of its method or 0
 *   a method in C                its method entry, and 0
 *   a block that is a method     its method entry, and its instruction sequence
 */
#pragma once

#include "bpf/runtimes/ruby/thread.h"

#define RUBY_FRAME_KIND(flags) ((flags)&0xffffffff7fff0001ULL)
#define RUBY_METHOD_FRAME 0x11110001
#define RUBY_BLOCK_FRAME 0x22220001
#define RUBY_CLASS_FRAME 0x33330001
#define RUBY_TOP_FRAME 0x44440001
#define RUBY_C_METHOD_FRAME 0x55550001
#define RUBY_C_BLOCK_FRAME 0x66660001
#define RUBY_EVAL_FRAME 0x77770001
#define RUBY_RESCUE_FRAME 0x78880001
#define RUBY_DUMMY_FRAME 0x79990001

#define RUBY_IS_OUTERMOST_SCOPE 0x02
#define RUBY_FINISHES 0x20
#define RUBY_IS_BLOCK_AS_METHOD 0x40

#define RUBY_NO_POSITION 0xffffffff

PORTABLE int ruby_read_environment(struct chain *chain, __u64 address)
{
    struct ruby_environment *environment = &chain->cursor.ruby.environment;
    return chain_read(chain, address - 16, environment, sizeof(*environment));
}

/* Of the environment in the cursor. It may have none. */
PORTABLE void ruby_read_method(struct chain *chain)
{
    struct ruby_cursor *cursor = &chain->cursor.ruby;
    __u64 address = cursor->environment.method;
    cursor->method_address = 0;
    if (!address)
        return;
    chain_read(chain, address, &cursor->method, sizeof(cursor->method));
    if (RUBY_INTERNAL_TYPE(cursor->method.flags) == RUBY_SPECIAL_VARIABLES) {
        address = cursor->method.shadowed;
        chain_read(chain, address, &cursor->method, sizeof(cursor->method));
    }
    if (RUBY_INTERNAL_TYPE(cursor->method.flags) == RUBY_METHOD_ENTRY)
        cursor->method_address = address;
}

/*
 * Which native frames an extension's own calls of C methods lie between cannot be told, so those
 * are left to their native frames.
 */
PORTABLE enum chain_outcome ruby_add_c_method(struct chain *chain)
{
    struct ruby_cursor *cursor = &chain->cursor.ruby;
    ruby_read_method(chain);
    __u64 identity = ruby_read_definition(chain);
    if (!identity)
        return CHAIN_BROKEN;
    if (!is_in_range(&chain->interpreter.binary.jit_callers,
                     cursor->definition.function - chain->interpreter.bias)) {
        chain->summary.frame_count -= cursor->c_methods;
        cursor->c_methods = 0;
    }
    cursor->c_methods++;
    if (chain_is_new(chain, identity))
        chain->stage = RUBY_COPYING_DEFINITION;
    return chain_add_frame(chain, (struct chain_frame){cursor->method_address, identity, 0, 0});
}

/* Until YJIT's code calls something, its frame has whatever an earlier one left there. */
PORTABLE __u64 ruby_position(const struct ruby_cursor *cursor)
{
    __u64 next = (cursor->control.pc - cursor->body.instructions) / 8;
    return next > cursor->body.size ? RUBY_NO_POSITION : next ? next - 1 : 0;
}

/* A block belongs to the method of its outermost scope. A step goes out by one. */
PORTABLE enum chain_outcome ruby_add_sequence(struct chain *chain)
{
    struct ruby_cursor *cursor = &chain->cursor.ruby;
    int is_block_as_method = cursor->frame_flags & RUBY_IS_BLOCK_AS_METHOD;
    if (!is_block_as_method && !(cursor->environment.flags & RUBY_IS_OUTERMOST_SCOPE))
        return ruby_read_environment(chain, cursor->environment.outer & ~3ULL) ? CHAIN_GOES_ON
                                                                               : CHAIN_BROKEN;
    ruby_read_method(chain);
    struct chain_frame frame = {cursor->control.sequence,
                                ruby_read_sequence(chain, cursor->control.sequence), 0, 0};
    if (!frame.identity)
        return CHAIN_BROKEN;
    __u64 definition = is_block_as_method ? ruby_read_definition(chain) : 0;
    if (definition) {
        frame.identity = definition + frame.object;
        frame.object = cursor->method_address;
    } else if (cursor->method_address) {
        frame.identity += cursor->method.owner;
    }
    frame.position = ruby_position(cursor);
    frame.anchor = cursor->frame_flags & RUBY_FINISHES ? ANCHOR_NEXT_LOOP : ANCHOR_NONE;
    cursor->c_methods = 0;
    chain->stage = chain_is_new(chain, frame.identity) ? RUBY_COPYING_SEQUENCE : RUBY_AT_FRAME;
    return chain_add_frame(chain, frame);
}

PORTABLE enum chain_outcome ruby_read_frame(struct chain *chain)
{
    struct ruby_cursor *cursor = &chain->cursor.ruby;
    __u32 size = ruby_of(chain)->layout.frame_size;
    if (cursor->frame + size >= cursor->frames_end)
        return CHAIN_WHOLE;
    if (!chain_read(chain, cursor->frame, &cursor->control, sizeof(cursor->control)) ||
        !ruby_read_environment(chain, cursor->control.environment))
        return CHAIN_BROKEN;
    cursor->frame += size;
    cursor->frame_flags = cursor->environment.flags;
    switch (RUBY_FRAME_KIND(cursor->environment.flags)) {
    case RUBY_C_METHOD_FRAME:
        return ruby_add_c_method(chain);
    case RUBY_C_BLOCK_FRAME:
    case RUBY_DUMMY_FRAME:
        return CHAIN_GOES_ON;
    case RUBY_TOP_FRAME:
        /* Without a position it stands for an extension that is being loaded. */
        if (cursor->control.pc)
            chain->stage = RUBY_AT_ENVIRONMENT;
        return CHAIN_GOES_ON;
    case RUBY_METHOD_FRAME:
    case RUBY_BLOCK_FRAME:
    case RUBY_CLASS_FRAME:
    case RUBY_EVAL_FRAME:
    case RUBY_RESCUE_FRAME:
        chain->stage = RUBY_AT_ENVIRONMENT;
        return CHAIN_GOES_ON;
    default:
        return CHAIN_BROKEN;
    }
}

/* Before 3.3 the field is a hidden variable. In 3.1 it is as a rule the class's first. */
PORTABLE __u64 ruby_keep_field(struct chain *chain, __u64 class, __u8 offset)
{
    if (offset)
        return ruby_keep(chain, class + offset);
    chain->is_urgent = 1;
    if (ruby_of(chain)->release != 31)
        return 0;
    __u64 count;
    __u64 entry = ruby_keep_variables(chain, class, &count);
    ruby_keep_string(chain, ruby_keep_id(chain, ruby_keep(chain, entry + RUBY_ENTRY_KEY)));
    return ruby_keep(chain, entry + RUBY_ENTRY_VALUE);
}

/* A singleton class is named after what it is attached to, which takes a step of its own. */
PORTABLE void ruby_copy_owner(struct chain *chain)
{
    const struct ruby_layout *layout = &ruby_of(chain)->layout;
    __u64 *owner = &chain->cursor.ruby.method.owner;
    int is_singleton =
        ruby_is_singleton(chain, ruby_keep(chain, *owner)) && chain->stage == RUBY_COPYING_OWNER;
    *owner =
        ruby_keep_field(chain, *owner, is_singleton ? layout->class_attached : layout->class_path);
    if (!is_singleton)
        ruby_keep_string(chain, *owner);
    chain->stage = is_singleton ? RUBY_COPYING_ATTACHED : RUBY_AT_FRAME;
}

/* Copies, in up to four steps, what names the frame that was added last. */
PORTABLE void ruby_copy_names(struct chain *chain)
{
    const struct ruby_cursor *cursor = &chain->cursor.ruby;
    if (chain->stage == RUBY_COPYING_SEQUENCE) {
        ruby_copy_sequence(chain, cursor->control.sequence);
        ruby_keep_string(chain, cursor->body.label);
        ruby_keep_string(chain, cursor->body.base_label);
        ruby_keep_string(chain, ruby_keep_path(chain, cursor->body.path));
        chain->stage = !cursor->method_address                         ? RUBY_AT_FRAME
                       : cursor->frame_flags & RUBY_IS_BLOCK_AS_METHOD ? RUBY_COPYING_DEFINITION
                                                                       : RUBY_COPYING_OWNER;
    } else if (chain->stage == RUBY_COPYING_DEFINITION) {
        chain_copy(chain, cursor->method_address, sizeof(cursor->method));
        chain_copy(chain, cursor->method.definition, sizeof(cursor->definition));
        ruby_keep_string(chain, ruby_keep_id(chain, cursor->definition.id));
        chain->stage = RUBY_COPYING_OWNER;
    } else {
        ruby_copy_owner(chain);
    }
}

PORTABLE enum chain_outcome ruby_step_chain(struct chain *chain)
{
    switch (chain->stage) {
    case RUBY_AT_START:
        return ruby_try_hint(chain);
    case RUBY_SEARCHING:
        return ruby_search(chain);
    case RUBY_AT_FRAME:
        return ruby_read_frame(chain);
    case RUBY_AT_ENVIRONMENT:
        return ruby_add_sequence(chain);
    default:
        ruby_copy_names(chain);
        return CHAIN_GOES_ON;
    }
}
