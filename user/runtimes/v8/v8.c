/* V8, found by the constants that Node.js has it export for debuggers. */
#include "base/text.h"
#include "runtimes/v8/binary.h"
#include "runtimes/v8/naming.h"
#include "runtimes/v8/stepper.h"

const struct runtime v8_runtime = {
    .name = "v8",
    .library.files = PREFIXES("node:"),
    .library.signs[SERVES_RUNTIME] = "^node::.*(PlatformWorkerThread|DelayedTaskScheduler)",
    .detect = v8_detect,
};

static void describe(const void *engine, struct runtime_processes *process)
{
    process->v8 = ((const struct v8_engine *)engine)->vm;
}

static bool claims(const void *engine, uint64_t address, bool is_generated)
{
    const struct v8_process *vm = &((const struct v8_engine *)engine)->vm;
    return is_generated || address - vm->builtins < vm->builtins_size;
}

const struct generator v8_generator = {
    .language = "javascript",
    .open = v8_open,
    .close = v8_close,
    .describe = describe,
    .claims = claims,
    .step = v8_step_frame,
    .name = v8_name_frame,
};
