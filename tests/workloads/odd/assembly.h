/* Functions in x86-64 assembly, with whatever unwind directives they are given. */
#pragma once

#include "../work.h"

#define BARE(name, body)                                                             \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" body \
            "\n.size " #name ", . - " #name)
#define ASSEMBLY(name, body) BARE(name, ".cfi_startproc\n" body "\n.cfi_endproc")

#define COUNT_DOWN "mov $300000, %ecx\n1: dec %ecx\njnz 1b\n"
