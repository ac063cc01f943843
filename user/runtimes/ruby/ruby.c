/* Ruby (CRuby): its methods, blocks and methods in C, with or without YJIT. */
#include "base/text.h"
#include "bpf/runtimes/ruby/hooks.h"
#include "runtimes/ruby/lines.h"
#include "runtimes/ruby/names.h"
#include "runtimes/ruby/release.h"

enum {
    LONGEST_SEQUENCE = 1 << 18 /* that gets lines, in words */
};

static void *detect(struct binary *binary, struct runtime_binaries *facts)
{
    return ruby_describe(binary, &facts->interpreter) || interpreter_is_needed(binary, "libruby")
               ? binary
               : NULL;
}

static enum chain_outcome step_chain(struct chain *chain)
{
    return ruby_step_chain(chain);
}

static void read_lines(struct chain *chain, line_starts *lines)
{
    const struct ruby_line_table *table = ruby_line_table_of(chain);
    uint32_t positions = chain->cursor.ruby.body.size;
    if (positions > LONGEST_SEQUENCE || !table->count || table->count > positions)
        return;
    size_t size = (size_t)table->count * RUBY_LINE_ENTRY_SIZE;
    size_t index_size = table->count > 1 ? ruby_line_index_size(positions) : 0;
    AUTO_FREE uint8_t *bytes = must_calloc(size + index_size, 1);
    if (chain_read(chain, table->entries, bytes, size) &&
        chain_read(chain, table->index, bytes + size, index_size))
        ruby_decode_lines((struct span){bytes, size}, (struct span){bytes + size, index_size},
                          positions, lines);
}

/* Of the body in the cursor. */
static void read_source(struct chain *chain, struct interpreted_function *function)
{
    const struct ruby_body *body = &chain->cursor.ruby.body;
    /* In 3.1 it is a Ruby integer. */
    int32_t line = (int32_t)(body->first_line >> (ruby_of(chain)->release == 31));
    function->start_line = line > 0 ? line : 0;
    function->file = ruby_read_string(chain, ruby_keep_path(chain, body->path));
    read_lines(chain, &function->lines);
}

static char *read_by_sequence(struct chain *chain, const struct chain_frame *frame,
                              struct interpreted_function *function)
{
    const struct ruby_body *body = &chain->cursor.ruby.body;
    uint64_t hash = ruby_read_sequence(chain, frame->object);
    if (!hash)
        return NULL;
    AUTO_FREE char *label = ruby_read_string(chain, body->label);
    AUTO_FREE char *method = ruby_read_string(chain, body->base_label);
    char *name =
        label && method ? ruby_qualify(chain, frame->identity - hash, label, method) : NULL;
    if (name)
        read_source(chain, function);
    return name;
}

static char *read_by_method(struct chain *chain, const struct chain_frame *frame,
                            struct interpreted_function *function)
{
    struct ruby_cursor *cursor = &chain->cursor.ruby;
    cursor->environment.method = frame->object;
    ruby_read_method(chain);
    uint64_t hash = ruby_read_definition(chain);
    uint64_t sequence = frame->identity - hash;
    if (!hash || (sequence && !ruby_read_sequence(chain, sequence)))
        return NULL;
    if (sequence)
        read_source(chain, function);
    AUTO_FREE char *method = ruby_read_string(chain, ruby_keep_id(chain, cursor->definition.id));
    return method ? ruby_qualify(chain, cursor->method.owner, method, method) : NULL;
}

/* If another object has taken the place, the identity less its hash is no address. */
static bool read_function(struct chain *chain, const struct chain_frame *frame,
                          struct interpreted_function *function)
{
    bool is_method = RUBY_INTERNAL_TYPE(chain_word(chain, frame->object)) == RUBY_METHOD_ENTRY;
    function->name = (is_method ? read_by_method : read_by_sequence)(chain, frame, function);
    return function->name;
}

static const char *const plumbing[] = {
    /* The loop, its calls and its blocks */
    "vm_*",
    "rb_vm_*",
    "jit_exec*",
    "mjit_exec*",
    "invoke_*",
    "*call_cfunc_*",
    "builtin_invoker*",
    "builtin_inline_*",
    "setup_parameters_complex",
    "rb_yield*",
    "yield_under",
    "rb_funcall*",
    "rb_check_funcall*",
    "check_funcall*",
    "rb_call0",
    "rb_call_super*",
    "rb_block_call*",
    "rb_iterate*",
    "iterate_method",
    "rb_proc_call*",
    "rb_ensure",
    "rb_ec_ensure",
    "rb_protect",
    "rb_rescue*",
    "rb_vrescue2",
    "rb_catch_obj",
    "exec_recursive*",
    "rb_exec_recursive*",
    /* Methods in C that only call others, and that have frames under their Ruby names */
    "enum_*",
    "enumerator_*",
    "*_i",
    "rb_ary_each*",
    "rb_ary_collect*",
    "range_each*",
    "int_dotimes",
    "int_upto",
    "rb_f_loop",
    "rb_f_catch",
    "rb_f_send",
    "rb_f_public_send",
    "send_internal*",
    "rb_class_new_instance*",
    "rb_obj_call_init*",
    "rb_method_call*",
    /* From main, a thread's start or a fiber's to a file or a block */
    "rb_main",
    "ruby_run_node",
    "ruby_exec_node",
    "rb_ec_exec_node",
    "rb_iseq_eval*",
    "load_iseq_eval",
    "require_internal",
    "rb_require_string*",
    "rb_f_require*",
    "thread_start_func_*",
    "call_thread_start_func_*",
    "thread_do_start*",
    "nt_start_func",
    "co_start",
    "fiber_entry",
    "rb_fiber_start",
    NULL,
};

static const struct interpreter interpreter = {
    .mapping = "[ruby]",
    .title = "Ruby",
    .supported = "3.1 to 4.0",
    .step_chain = step_chain,
    .read_function = read_function,
    .plumbing = plumbing,
};

const struct runtime ruby_runtime = {
    .name = "ruby",
    .library.compiled_functions = PREFIXES("rb_io_", "rb_wait_for_", "rb_thread_wait_"),
    .library.signs[TAKES_LOCK] = "(Mutex|Monitor)#",
    .library.signs[AWAITS_WORK] =
        "ConditionVariable#wait|Queue#|^Thread#(join|value)|#sleep$|Monitor#wait",
    .detect = detect,
    .attach = interpreter_attach,
    .interpreter = &interpreter,
};
