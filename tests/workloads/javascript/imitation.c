/*
 * Passes for the V8 of Node.js 18, on x86-64. Link it with -rdynamic.
 *
 * usage: imitation honest|cycles|huge|scribbled MILLISECONDS
 */
#include <stdint.h>

#include "../work.h"

#ifndef MAJOR
#define MAJOR 10
#endif

enum {
    DEPTH = 200,
    BUILTINS_SIZE = 1 << 20,
    HUGE_LENGTH = 30 << 20,
};

enum type {
    PAIR = 1,
    EXTERNAL_STRING = 10,
    BYTECODES = 200,
    BYTES,
    CODE,
    DEBUG_INFO,
    INTERPRETER_DATA,
    SCOPE,
    SCRIPT,
    SHARED,
    OTHER,
};

int major __asm__("_ZN2v88internal7Version6major_E") = MAJOR;
int minor __asm__("_ZN2v88internal7Version6minor_E") = 2;
int v8dbg_TaggedSize = 8;
int v8dbg_class_BytecodeArray__data__uintptr_t = 54;
int v8dbg_type_ByteArray__BYTE_ARRAY_TYPE = BYTES;
int v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE = BYTECODES;
int v8dbg_type_Code__CODE_TYPE = CODE;
int v8dbg_type_DebugInfo__DEBUG_INFO_TYPE = DEBUG_INFO;
int v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE = INTERPRETER_DATA;
int v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE = SCOPE;
int v8dbg_type_Script__SCRIPT_TYPE = SCRIPT;
int v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE = SHARED;

/* The second builtin makes so many interpreted frames of a closure, and then calls `leaf`. */
void builtins(void);
void interpret(long depth, uint64_t closure, uint64_t bytecodes, void (*leaf)(void));
__asm__(".text; .balign 32; builtins: .skip 32\n"
        "interpret: push %rbp; mov %rsp, %rbp\n"
        "push %rsi; push %rsi; push $0; push %rdx; mov $55 << 32, %rax; push %rax; push %rax\n"
        "dec %rdi; jz 1f; call interpret; leave; ret\n"
        "1: call *%rcx; leave; ret\n"
        ".skip 1 << 20");

const struct {
    const char *name;
    uint32_t kind[4];
} builtin_names[4] = {
    {"DeoptimizationEntry_Eager", {0}}, {"InterpreterEntryTrampoline", {0}}, {"WideHandler", {1}}};
const uint32_t builtin_layouts[5 * 7] = {
    [6] = 0, 32, [13] = 32, BUILTINS_SIZE - 64, [20] = BUILTINS_SIZE - 32, 32};
volatile uint64_t variables[16];

#define INTEGER(value) ((uint64_t)(value) << 32)
#define FIELDS(object) ((uint64_t *)((object)-1))
#define ADD(type, ...) add(type, (const uint64_t[9]){0, __VA_ARGS__})

static uint64_t heap[128];
static size_t used;
static uint64_t name, source, script, shared;
static void (*change)(void);
static double milliseconds;

static uint64_t add(enum type type, const uint64_t fields[9])
{
    uint64_t *map = &heap[used];
    used += 11;
    map[1] = INTEGER(type);
    memcpy(&map[2], fields, 9 * sizeof(*fields));
    map[2] = (uint64_t)map + 1;
    return (uint64_t)&map[2] + 1;
}

static uint64_t add_string(const char *text)
{
    return ADD(EXTERNAL_STRING, INTEGER(strlen(text)), 0, (uint64_t)text);
}

static void make_cycle(uint64_t string)
{
    FIELDS(FIELDS(string)[0])[1] = INTEGER(PAIR);
    FIELDS(string)[2] = FIELDS(string)[3] = string;
}

static void make_huge(uint64_t string)
{
    static char text[HUGE_LENGTH];
    memset(text, 'a', sizeof(text));
    FIELDS(string)[1] = INTEGER(HUGE_LENGTH);
    FIELDS(string)[3] = (uint64_t)text;
}

static void renew_script(void)
{
    FIELDS(script)[8] += INTEGER(1);
}

static void scribble(void)
{
    static uint64_t original[sizeof(heap) / sizeof(*heap)];
    static unsigned round;
    if (!round++)
        memcpy(original, heap, sizeof(heap));
    if (round % 16 == 0)
        memcpy(heap, original, sizeof(heap));
    heap[random() % used] = random() % 2 ? original[random() % used] : INTEGER(random());
    FIELDS(shared)[6] = INTEGER(round);
}

FRAME static void spin(void)
{
    REPEAT_FOR(milliseconds) {
        SPIN(1000000);
        if (change)
            change();
    }
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    variables[7] = (uint64_t)builtins;
    variables[8] = BUILTINS_SIZE;
    variables[9] = (uint64_t)builtin_layouts;

    name = add_string("pretend");
    source = add_string("function pretend() {\n    pretend();\n}\n");
    script = ADD(SCRIPT, source, add_string("made-up.js"));
    /* From the first bytecode on, it is at the source's 26th character. */
    uint64_t positions = ADD(BYTES, INTEGER(2), 2 | 26 * 4 << 8);
    uint64_t bytecodes = ADD(BYTECODES, INTEGER(8), 0, 0, positions);
    shared = ADD(SHARED, bytecodes, ADD(SCOPE, INTEGER(1 << 12), 0, 0, name), 0, script);
    uint64_t closure = ADD(OTHER, 0, 0, shared);

    if (strcmp(arguments[1], "cycles") == 0) {
        make_cycle(name);
    } else if (strcmp(arguments[1], "huge") == 0) {
        make_huge(name);
        make_huge(source);
        change = renew_script;
    } else if (strcmp(arguments[1], "scribbled") == 0) {
        change = scribble;
    }
    milliseconds = strtod(arguments[2], NULL);
    interpret(DEPTH, closure, bytecodes, spin);
    return 0;
}
