/* Functions in x86-64 assembly, with whatever unwind directives they are given. */
#pragma once

#include "../work.h"

#define ASSEMBLY(name, body)                                              \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name \
            ":\n.cfi_startproc\n" body "\n.cfi_endproc\n.size " #name ", . - " #name)

#define COUNT_DOWN "mov $300000, %ecx\n1: dec %ecx\njnz 1b\n"
