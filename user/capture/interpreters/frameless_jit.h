/*
 * Code that an interpreter's JIT has made, which is jumped to from the loop and runs in the loop's
 * own frame. It has no unwind data and no frame pointer, but the loop's rule holds for it. PHP's is
 * such, and is told from other generated code by lying in shared memory.
 */
#pragma once

#include "capture/files/code_files.h"

/*
 * Finds the interpreter that made some generated code. Gives STACK_GOES_ON if there is one, and
 * then its `facts.frameless_jit` is set; STACK_WAITS_FOR_FILE; or else STACK_NO_UNWIND_DATA.
 */
enum stack_end frameless_jit_find_owner(struct code_files *files, struct process *process,
                                        int64_t time, struct code *owner,
                                        struct awaited_job *awaited);

/* NULL unless the code is an interpreter's that has such a JIT. */
const struct loop_frame *frameless_jit_of(const struct code *code);

struct rule frameless_jit_rule(const struct loop_frame *frame);
