/*
 * Passes for a JVM, for x86-64. Link it with -rdynamic.
 *
 * usage: impostor honest|future|cycles|huge|scribbled MILLISECONDS
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "made_up_jvm.h"

enum {
    DEPTH = 200,
    INLINED = 120,
};

uint64_t gHotSpotVMStructs, gHotSpotVMStructEntryArrayStride, gHotSpotVMStructEntryTypeNameOffset,
    gHotSpotVMStructEntryFieldNameOffset, gHotSpotVMStructEntryTypeStringOffset,
    gHotSpotVMStructEntryIsStaticOffset, gHotSpotVMStructEntryOffsetOffset,
    gHotSpotVMStructEntryAddressOffset, gHotSpotVMTypes, gHotSpotVMTypeEntryArrayStride,
    gHotSpotVMTypeEntryTypeNameOffset, gHotSpotVMTypeEntrySizeOffset;

/* No JVM is small. */
__asm__(".text\n.skip 1 << 20");

static struct made_up_jvm *jvm;
static void (*change)(void);
static clock_t end;

static struct {
    struct fake_method method;
    uint8_t more_lines[1 << 17];
    struct fake_symbol name;
    char more_name[1 << 16];
} giants[INLINED];

static void export_tables(void)
{
    uint64_t *const exports[] = {&gHotSpotVMStructs,
                                 &gHotSpotVMStructEntryArrayStride,
                                 &gHotSpotVMStructEntryTypeNameOffset,
                                 &gHotSpotVMStructEntryFieldNameOffset,
                                 &gHotSpotVMStructEntryTypeStringOffset,
                                 &gHotSpotVMStructEntryIsStaticOffset,
                                 &gHotSpotVMStructEntryOffsetOffset,
                                 &gHotSpotVMStructEntryAddressOffset,
                                 &gHotSpotVMTypes,
                                 &gHotSpotVMTypeEntryArrayStride,
                                 &gHotSpotVMTypeEntryTypeNameOffset,
                                 &gHotSpotVMTypeEntrySizeOffset};
    for (size_t i = 0; i < sizeof(exports) / sizeof(*exports); i++)
        *exports[i] = jvm->exports[i];
}

static void make_cycles(void)
{
    jvm->compiled.scopes[1] = 1;
    jvm->thread.next = &jvm->thread;
    jvm->thread.id = 0;
}

/* Every frame has many inlined methods, with the longest names and endless tables of lines. */
static void make_giants(void)
{
    memset(giants, 'a', sizeof(giants));
    uint8_t *scope = jvm->compiled.scopes + 1;
    for (int i = 0; i < INLINED; i++) {
        struct fake_method *method = &giants[i].method;
        memcpy(method, &jvm->method, IN_METHOD(lines));
        method->self = method;
        method->class_name = method->constants[1] = method->constants[2] = &giants[i].name;
        method->flags = i % 8 == 0;
        giants[i].name.length = UINT16_MAX;
        jvm->compiled.metadata[i + 1] = method;
        /* In two bytes, as a number of 192 or more is. */
        int next = (int)(scope + 4 - jvm->compiled.scopes);
        if (next >= 192)
            *scope++ = 192 + next % 64;
        *scope++ = next >= 192 ? next / 64 - 3 : next;
        *scope++ = i + 2;
        *scope++ = 1;
        scope = jvm->compiled.scopes + next;
    }
    scope[1] = 1;
}

static void rename_giants(void)
{
    int round = ++jvm->compiled.compile_id;
    for (int i = 0; i < INLINED; i++) {
        giants[i].method.code_size = 8 + round % 50000;
        giants[i].name.body[snprintf(giants[i].name.body, 28, "%d-%d", round, i)] = '-';
    }
}

/* Anything but the code, which has to run. */
static void scribble(void)
{
    static struct made_up_jvm original;
    static unsigned round;
    if (!round++)
        original = *jvm;
    size_t at = random() % offsetof(struct made_up_jvm, fields);
    size_t within = at % sizeof(struct fake_blob) - offsetof(struct fake_blob, code);
    if (round % 32 == 0)
        *jvm = original;
    else if (at >= 2 * sizeof(struct fake_blob) || within >= sizeof(jvm->stub.code))
        ((uint8_t *)jvm)[at] = random();
    jvm->compiled.compile_id = (int)round;
}

static void spin(void)
{
    while (clock() < end) {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
        if (change)
            change();
    }
}

int main(int count, char **arguments)
{
    jvm = mmap(NULL, sizeof(*jvm), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
               -1, 0);
    if (count != 3 || jvm == MAP_FAILED)
        return 2;
    make_up_jvm(jvm, getpid());
    if (strcmp(arguments[1], "future") == 0) {
        *jvm->release = 99;
    } else if (strcmp(arguments[1], "cycles") == 0) {
        make_cycles();
    } else if (strcmp(arguments[1], "huge") == 0) {
        make_giants();
        change = rename_giants;
    } else if (strcmp(arguments[1], "scribbled") == 0) {
        change = scribble;
    }
    export_tables();
    end = clock() + strtol(arguments[2], NULL, 10) * (CLOCKS_PER_SEC / 1000);
    ((void (*)(int, void (*)(void)))(void *)jvm->stub.code)(DEPTH, spin);
    return 0;
}
