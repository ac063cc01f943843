/* PHP: its functions, its builtins, and the files that it includes. */
#include "base/text.h"
#include "bpf/runtimes/php/hooks.h"
#include "runtimes/php/release.h"

/* A fiber's first function would return to the end of make_fcontext, which only calls _exit. */
enum {
    FIBER_EXIT_SIZE = 10,
    ENDBR64_SIZE = 4,
};

/* A build with control-flow protection starts that part with an endbr64. */
static uint64_t find_fiber_exit(const struct binary *binary, uint64_t end)
{
    uint64_t start = end - FIBER_EXIT_SIZE;
    struct cursor before = cursor_at(binary_bytes_at(binary, start + 1 - ENDBR64_SIZE), 0);
    return cursor_u32(&before) == 0xfa1e0ff3 ? start - ENDBR64_SIZE : start;
}

/* Gives the address range of that end. */
static void *detect(struct binary *binary, struct runtime_binaries *facts)
{
    if (!php_describe(binary, &facts->interpreter))
        return NULL;
    struct address_range *fiber_exit = must_calloc(1, sizeof(*fiber_exit));
    if (interpreter_find_export(binary, "make_fcontext", fiber_exit))
        fiber_exit->start = find_fiber_exit(binary, fiber_exit->end);
    return fiber_exit;
}

static void visit_rules(void *detected, uint64_t start, uint64_t end, rule_visitor *visit,
                        void *context)
{
    const struct address_range *fiber_exit = detected;
    start = MAX(start, fiber_exit->start);
    end = MIN(end, fiber_exit->end);
    if (start < end)
        visit(start, end, &(struct rule){.kind = RULE_ROOT}, context);
}

static enum chain_outcome step_chain(struct chain *chain)
{
    return php_step_chain(chain);
}

/* NULL if it cannot be read. An anonymous class's name ends early, at the NUL that is in it. */
static char *read_string(struct chain *chain, uint64_t address)
{
    struct php_string string;
    char text[PHP_MAX_TEXT + 1] = "";
    return address && chain_read(chain, address, &string, sizeof(string)) &&
                   chain_read(chain, address + sizeof(string), text,
                              MIN(string.length, PHP_MAX_TEXT))
               ? must_strdup(text)
               : NULL;
}

/* `function` has its file and first line. */
static char *read_name(struct chain *chain, const struct interpreted_function *function)
{
    const union php_function *found = &chain->cursor.php.function;
    if (!found->name)
        return function->file ? must_strdup(path_base_name(function->file)) : NULL;
    AUTO_FREE char *name = read_string(chain, found->name);
    if (!name)
        return NULL;
    /* From 8.4 a closure's name says where it is. */
    if (function->file && strstr(name, "{closure}"))
        return must_format("{closure:%s:%u}", function->file, function->start_line);
    if (!found->class || *name == '{')
        return TAKE(name, NULL);
    AUTO_FREE char *class = read_string(chain, php_class_name(chain, found->class));
    return class ? must_format("%s::%s", class, name) : NULL;
}

static bool read_function(struct chain *chain, const struct chain_frame *frame,
                          struct interpreted_function *function)
{
    if (!php_read_function(chain, frame->object) ||
        frame->identity != (frame->identity & PHP_BY_ADDRESS ? php_identify_by_address(chain)
                                                             : php_identify(chain)))
        return false;
    function->file = read_string(chain, php_file_of(chain));
    function->start_line = php_first_line_of(chain);
    function->position_is_line = true;
    function->name = read_name(chain, function);
    return function->name && (function->file || !php_file_of(chain));
}

static const char *const plumbing[] = {
    /* The loop, its handlers and the JIT's helpers */
    "execute_ex",
    "ZEND_*_HANDLER",
    "ZEND_*_HANDLER_*",
    "zend_*_helper*",
    "zend_*_SPEC*",
    "execute_internal",
    "dtrace_execute_*",
    /* Calls. A builtin has a frame in the chain, by the name that PHP knows it by. */
    "zif_*",
    "zim_*",
    "zend_call_*",
    "_call_user_function*",
    "zend_init_*execute_data",
    "i_init_*execute_data",
    "i_free_compiled_variables",
    "zend_free_compiled_variables",
    "zend_vm_stack_*",
    "zend_generator_*",
    "zend_fiber_*",
    "*_fcontext",
    "zend_fe_*",
    "zend_user_it_*",
    "zend_std_call_*",
    /* What lies between two frames of the chain that no call of the loop parts */
    "zend_objects_destroy_object",
    "zend_objects_store_del",
    "zend_sort",
    "zend_insert_sort*",
    "zend_hash_sort_*",
    "zend_array_sort_*",
    "php_usort",
    "php_array_user_*",
    "php_array_*_compare*",
    /* From main to a script */
    "do_cli",
    "php_execute_script*",
    "zend_execute",
    "zend_execute_script*",
    "zend_eval_string*",
    NULL,
};

static const struct interpreter interpreter = {
    .mapping = "[php]",
    .title = "PHP",
    .supported = "8.2 to 8.5 without ZTS",
    .step_chain = step_chain,
    .read_function = read_function,
    .plumbing = plumbing,
};

const struct runtime php_runtime = {
    .name = "php",
    .library.compiled_functions = PREFIXES("_php_stream_", "php_stream_", "php_sockop_"),
    .detect = detect,
    .close_binary = free,
    .visit_rules = visit_rules,
    .attach = interpreter_attach,
    .interpreter = &interpreter,
};
