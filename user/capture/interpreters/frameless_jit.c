#include "capture/interpreters/frameless_jit.h"

enum {
    /* An interpreter is large, which spares opening all of a process's files. */
    SMALLEST_INTERPRETER = 1 << 20,
    MOST_SEARCHED_FILES = 64,
};

const struct loop_frame *frameless_jit_of(const struct code *code)
{
    const struct interpreter_binary *binary =
        code_has_file(code) ? &code->file->layout.runtimes.interpreter : NULL;
    return binary && binary->is_supported && binary->frameless_jit.size ? &binary->frameless_jit
                                                                        : NULL;
}

enum stack_end frameless_jit_find_owner(struct code_files *files, struct process *process,
                                        int64_t time, struct code *owner,
                                        struct awaited_job *awaited)
{
    AUTO_VECTOR u64_vector starts = {0};
    vector_for_each(mapping, &process->mappings.current)
        if (mapping->file && mapping->end - mapping->start >= SMALLEST_INTERPRETER &&
            starts.count < MOST_SEARCHED_FILES)
            vector_push(&starts, mapping->start);
    vector_for_each(start, &starts) {
        if (!code_files_find_code(files, process, *start, time, owner, awaited))
            continue;
        if (owner->problem == STACK_WAITS_FOR_FILE || frameless_jit_of(owner))
            return owner->problem;
    }
    return STACK_NO_UNWIND_DATA;
}

struct rule frameless_jit_rule(const struct loop_frame *frame)
{
    return (struct rule){RULE_OFFSETS,
                         RULE_NEEDS_APPROVAL | (frame->fp_offset ? RULE_FP_AT_CFA : 0),
                         frame->is_above_fp ? REGISTER_FP : REGISTER_SP,
                         .cfa_offset = frame->size,
                         .fp_offset = frame->fp_offset,
                         .return_offset = frame->return_offset};
}
