/* CPython: its frames, its threads' names, and who has the GIL. */
#include "base/text.h"
#include "bpf/runtimes/python/hooks.h"
#include "runtimes/python/greenlets.h"
#include "runtimes/python/lines.h"
#include "runtimes/python/method_tables.h"
#include "runtimes/python/names.h"
#include "runtimes/python/objects.h"
#include "runtimes/python/release.h"

enum {
    OLD_ARGUMENT_COUNT = 16, /* its offset in a code object, to 3.10 */
    LARGEST_LINE_TABLE = 1 << 20
};

static void *detect(struct binary *binary, struct runtime_binaries *facts)
{
    AUTO_FREE struct greenlets *greenlets = must_calloc(1, sizeof(*greenlets));
    bool has_greenlets = greenlets_find(binary, greenlets);
    return python_describe(binary, &facts->interpreter) || has_greenlets ||
                   interpreter_is_needed(binary, "libpython3")
               ? TAKE(greenlets, NULL)
               : NULL;
}

static enum chain_outcome step_chain(struct chain *chain)
{
    return python_step_chain(chain);
}

static void read_lines(struct chain *chain, uint64_t table, struct interpreted_function *function)
{
    const struct python_binary *python = python_of(chain);
    uint64_t body = table + python->layout.object_header;
    uint64_t size = chain_word(chain, body + PYTHON_LENGTH);
    if (!size && python->minor > 9)
        return;
    AUTO_FREE uint8_t *bytes = size <= LARGEST_LINE_TABLE ? must_calloc(size + 1, 1) : NULL;
    if (bytes && chain_read(chain, body + PYTHON_BYTES_DATA, bytes, size + 1))
        python_decode_lines(python->minor, (struct span){bytes, size}, function->start_line,
                            &function->lines);
}

/* A freed object keeps its fields, but for its count of references, where the allocator has a link.
 */
static bool is_freed(const struct chain *chain)
{
    uint64_t references = python_field(chain->cursor.python.code, 0);
    return python_of(chain)->layout.code_version && !python_of(chain)->is_free_threaded &&
           (!(uint32_t)references || (uint16_t)(references >> 32));
}

static bool read_function(struct chain *chain, const struct chain_frame *frame,
                          struct interpreted_function *function)
{
    const struct python_layout *layout = &python_of(chain)->layout;
    const uint8_t *code = chain->cursor.python.code;
    bool is_old = python_of(chain)->minor <= 10;
    uint64_t address =
        is_old ? chain_word(chain, frame->object + layout->frame_code) : frame->object;
    if (!python_read_code(chain, address) || chain->cursor.python.identity != frame->identity ||
        is_freed(chain))
        return false;
    uint64_t name = python_field(code, layout->code_name);
    bool may_be_method = is_old && python_int_field(code, OLD_ARGUMENT_COUNT);
    function->name = (may_be_method ? python_qualify(chain, frame->object, address, name) : NULL)
                         ?: python_read_string(chain, name);
    function->file = python_read_string(chain, python_field(code, layout->code_file));
    function->start_line = python_int_field(code, layout->code_first_line);
    read_lines(chain, python_field(code, layout->code_lines), function);
    /* From 3.13, a frame of this name and file checks what a class's __init__ returns. */
    function->is_hidden = function->name && function->file &&
                          strcmp(function->name, "__init__") == 0 &&
                          strcmp(function->file, "__init__") == 0;
    return function->name;
}

static const char *const plumbing[] = {
    /* The loop, its helpers, and the making and clearing of its frames */
    "_PyEval_*",
    "PyEval_Eval*",
    "_PyEvalFrame*",
    "_PyFrame_*",
    "_PyThreadState_P*Frame",
    "_TAIL_CALL_*",
    "frame_dealloc",
    "clear_thread_frame",
    "clear_gen_frame",
    "initialize_locals",
    "py_trampoline_evaluator",
    "_PyJIT_Entry",
    /* Calls */
    "*[Vv]ector[Cc]all*",
    "*PyObject_Call*",
    "_PyObject_FastCall*",
    "_PyObject_MakeTpCall",
    "PyEval_Call*",
    "_Py_Call*",
    "_PyCall*",
    "_Py_BuiltinCall*",
    "_Py*_StackRef*",
    "PyCFunction_Call",
    "cfunction_*",
    "call_function",
    "do_call_core",
    "function_code_fastcall",
    "trace_call_function",
    "callmethod",
    "call_method",
    "call_unbound*",
    "call_attribute",
    "object_vacall",
    "type_call",
    "slot_*",
    "wrap_*",
    "wrapper_call",
    "wrapperdescr_*call",
    "partial_call",
    "property_descr_[gs]et",
    /* Generators and coroutines */
    "gen_send*",
    "gen_iternext",
    "gen_throw*",
    "_gen_throw*",
    "gen_close*",
    "_PyGen_Send",
    "PyGen_am_send",
    "PyIter_Send",
    "context_run",
    /* From main to a module */
    "pymain_*",
    "Py_RunMain",
    "Py_BytesMain",
    "Py_Main",
    "*PyRun_*",
    "pyrun_*",
    "run_mod",
    "run_eval_code_obj",
    NULL,
};

static const struct interpreter interpreter = {
    .mapping = "[python]",
    .title = "CPython",
    .supported = "3.9 to 3.15, and free-threaded 3.14",
    .step_chain = step_chain,
    .read_function = read_function,
    .plumbing = plumbing,
    .read_thread_name = python_name_thread,
    .state_key = "gil",
    .states = {[PYTHON_GIL_HELD] = "held",
               [PYTHON_GIL_WAITING] = "waiting",
               [PYTHON_GIL_RELEASED] = "released"},
};

const struct runtime python_runtime = {
    .name = "python",
    .library.compiled_functions = PREFIXES("PyThread_", "_PySemaphore_", "_PyParkingLot_"),
    .library.files =
        PREFIXES("threading.py", "queue.py", "socket.py", "selectors.py", "ssl.py", "subprocess.py",
                 "concurrent/futures/_base.py", "http/client.py", "urllib/request.py"),
    .library.signs[MAY_AWAIT_WORK] = "lock_timed|PyEvent_Wait|_PySemaphore_Wait",
    .library.signs[TAKES_LOCK] = "PyThread_acquire_lock|_PyMutex_Lock",
    .library.signs[AWAITS_WORK] = "^Condition.wait|_wait_for_tstate_lock|SimpleQueue",
    .detect = detect,
    .close_binary = free,
    .visit_rules = greenlets_visit_rules,
    .name_functions = python_name_methods,
    .attach = interpreter_attach,
    .interpreter = &interpreter,
};
