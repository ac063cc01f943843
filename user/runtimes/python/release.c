#include "runtimes/python/release.h"

enum {
    OLDEST = 9,
    NEWEST = 15,
    FIRST_SELF_DESCRIBED = 13,
    RELEASE_CANDIDATE = 0xc, /* from which on a release keeps its layout */
    FREE_THREADED_EXTRA = 16,
};

#define BEFORE_3_11                                                                             \
    .runtime_interpreters = 32, .runtime_gil = 352, .interpreter_threads = 8, .thread_next = 8, \
    .thread_interpreter = 16, .thread_frame = 24, .thread_id = 176, .frame_previous = 24,       \
    .frame_code = 32, .frame_size = 112, .code_file = 104, .code_name = 112, .code_lines = 120, \
    .code_first_line = 40, .code_size = 128, .ascii_header = 48, .unicode_header = 72

#define FROM_3_12                                                                     \
    .frame_previous = 8, .frame_instruction = 56, .code_file = 112, .code_name = 128, \
    .code_lines = 136, .code_first_line = 68, .code_version = 92, .ascii_header = 40, \
    .unicode_header = 56

static const struct python_layout layouts[NEWEST + 1] = {
    [9] = {BEFORE_3_11, .frame_instruction = 104},
    [10] = {BEFORE_3_11, .frame_instruction = 96},
    [11] = {.runtime_interpreters = 40,
            .runtime_gil = 360,
            .interpreter_threads = 16,
            .thread_next = 8,
            .thread_interpreter = 16,
            .thread_frame = 56,
            .thread_id = 152,
            .frame_previous = 48,
            .frame_code = 32,
            .frame_instruction = 56,
            .frame_owner = 68,
            .frame_size = 72,
            .code_file = 112,
            .code_name = 128,
            .code_lines = 136,
            .code_first_line = 72,
            .code_size = 184,
            .ascii_header = 48,
            .unicode_header = 72},
    [12] = {FROM_3_12, .runtime_interpreters = 40, .interpreter_threads = 72,
            .interpreter_gil = 384, .thread_next = 8, .thread_interpreter = 16, .thread_frame = 56,
            .thread_status = 24, .thread_id = 136, .frame_owner = 70, .frame_size = 72,
            .code_size = 192},
    [13] = {FROM_3_12, .thread_status = 32, .thread_gil_bit = 32 * 8 + 5, .frame_owner = 70,
            .frame_size = 72, .code_size = 200},
    [14] = {FROM_3_12, .thread_status = 32, .thread_gil_bit = 36 * 8, .frame_owner = 74,
            .frame_size = 80, .code_size = 208},
    [15] = {FROM_3_12, .thread_status = 32, .thread_gil_bit = 36 * 8, .frame_owner = 74,
            .frame_size = 80, .code_size = 208},
};

/* Where the table at the start of _PyRuntime has the offsets that a patch release may change. */
static const struct described_offsets {
    uint16_t interpreter_gil;
    uint16_t thread_next; /* its interpreter and its frame follow */
    uint16_t thread_id;
} described[NEWEST + 1] = {[13] = {112, 168, 192}, [14] = {120, 192, 216}, [15] = {120, 192, 240}};

static uint64_t word_at(const struct binary *binary, uint64_t address)
{
    struct cursor cursor = cursor_at(binary_bytes_at(binary, address), 0);
    return cursor_u64(&cursor);
}

static bool exports(const struct binary *binary, const char *name)
{
    return interpreter_find_export(binary, name, &(struct address_range){0});
}

/* As PY_VERSION_HEX, or 0 for any before 3.9. */
static uint32_t find_version(const struct binary *binary)
{
    struct address_range version;
    if (interpreter_find_export(binary, "Py_Version", &version))
        return word_at(binary, version.start);
    return exports(binary, "PyIter_Send")     ? 0x030a00f0
           : exports(binary, "PyCMethod_New") ? 0x030900f0
                                              : 0;
}

static bool read_own_description(const struct binary *binary, struct python_binary *python)
{
    const struct described_offsets *at = &described[python->minor];
    struct python_layout *layout = &python->layout;
    uint64_t table = python->runtime;
    uint64_t thread_id = word_at(binary, table + at->thread_id);
    python->is_free_threaded = word_at(binary, table + 16) != 0;
    layout->runtime_interpreters = word_at(binary, table + 40);
    layout->interpreter_next = word_at(binary, table + 64);
    layout->interpreter_threads = word_at(binary, table + 72);
    layout->interpreter_gil = word_at(binary, table + at->interpreter_gil);
    layout->thread_next = word_at(binary, table + at->thread_next);
    layout->thread_interpreter = word_at(binary, table + at->thread_next + 8);
    layout->thread_frame = word_at(binary, table + at->thread_next + 16);
    layout->thread_id = thread_id;
    uint64_t cookie = word_at(binary, table);
    return memcmp(&cookie, "xdebugpy", sizeof(cookie)) == 0 && thread_id == layout->thread_id;
}

static void widen_for_free_threading(struct python_layout *layout)
{
    uint8_t *in_objects[] = {
        &layout->code_file,       &layout->code_name,    &layout->code_lines,
        &layout->code_first_line, &layout->code_version, &layout->code_size,
        &layout->object_header,   &layout->ascii_header, &layout->unicode_header};
    for (size_t i = 0; i < ARRAY_COUNT(in_objects); i++)
        *in_objects[i] += FREE_THREADED_EXTRA;
    /* For the copies of the bytecode. */
    layout->code_size += sizeof(uint64_t);
    layout->frame_owner += sizeof(uint32_t);
}

/* Gives what to add to the release's number if it is not supported, and otherwise NULL. */
static const char *find_layout(const struct binary *binary, uint32_t version,
                               struct python_binary *python)
{
    struct address_range runtime;
    python->minor = version >> 16 & 0xff;
    if (version >> 24 != 3 || python->minor < OLDEST || python->minor > NEWEST ||
        !interpreter_find_export(binary, "_PyRuntime", &runtime))
        return "";
    if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return " (a preview)";
    if (python->minor < FIRST_SELF_DESCRIBED && exports(binary, "_Py_ForgetReference"))
        return " (Py_TRACE_REFS)";
    python->runtime = runtime.start;
    python->runtime_size = runtime.end - runtime.start;
    python->layout = layouts[python->minor];
    python->layout.object_header = 16;
    if (python->minor >= FIRST_SELF_DESCRIBED && !read_own_description(binary, python))
        return " (modified)";
    if (python->is_free_threaded)
        widen_for_free_threading(&python->layout);
    return python->is_free_threaded && python->minor != 14 ? " (free-threaded)" : NULL;
}

/* Before 3.15, the loop calls it directly. A build without a JIT has no executors. */
static struct address_range find_jit_entry(const struct binary *binary, struct address_range loop)
{
    struct address_range entry = {0};
    if (!interpreter_find_export(binary, "_PyJIT_Entry", &entry) &&
        exports(binary, "_Py_Executors_InvalidateAll"))
        return loop;
    return entry;
}

bool python_describe(struct binary *binary, struct interpreter_binary *facts)
{
    struct address_range loop;
    if (!binary->is_64_bit || !exports(binary, "PyEval_EvalFrameEx"))
        return false;
    uint32_t version = find_version(binary);
    const char *lack = find_layout(binary, version, &facts->python);
    facts->runtime = RUNTIME_python;
    if (!lack && interpreter_find_export(binary, "_PyEval_EvalFrameDefault", &loop)) {
        interpreter_describe(binary, RUNTIME_python, loop, facts);
        facts->jit_entry = find_jit_entry(binary, loop);
    } else if (version) {
        snprintf(facts->release, sizeof(facts->release), "%u.%u%s", version >> 24,
                 facts->python.minor, lack ?: "");
    } else {
        strcpy(facts->release, "3.8 or older");
    }
    return true;
}
