/* The HotSpot JVM, found by the tables in which it describes itself. */
#include "base/text.h"
#include "runtimes/hotspot/naming.h"
#include "runtimes/hotspot/stepper.h"
#include "runtimes/hotspot/threads.h"
#include "symbols/elf/symbol_table.h"

static void *detect(struct binary *binary, struct runtime_binaries *facts)
{
    static const char *const names[HOTSPOT_EXPORT_COUNT] = {
        [HOTSPOT_FIELDS] = "gHotSpotVMStructs",
        [HOTSPOT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
        [HOTSPOT_FIELD_TYPE_NAME] = "gHotSpotVMStructEntryTypeNameOffset",
        [HOTSPOT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
        [HOTSPOT_FIELD_TYPE_STRING] = "gHotSpotVMStructEntryTypeStringOffset",
        [HOTSPOT_FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
        [HOTSPOT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
        [HOTSPOT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
        [HOTSPOT_TYPES] = "gHotSpotVMTypes",
        [HOTSPOT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
        [HOTSPOT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
        [HOTSPOT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
    };
    struct hotspot_binary found;
    for (size_t i = 0; i < HOTSPOT_EXPORT_COUNT; i++) {
        uint64_t address;
        if (!elf_export_address(binary, names[i], &address))
            return NULL;
        found.exports[i] = address;
    }
    uint64_t routines = 0;
    elf_symbol_address(binary, "_ZN12StubCodeDesc5_listE", &routines);
    found.routines = routines;
    facts->hotspot = found;
    return binary;
}

const struct runtime hotspot_runtime = {
    .name = "hotspot",
    .library.functions = PREFIXES("java.util.concurrent.", "java.lang.Object.", "java.lang.Thread.",
                                  "java.io.", "java.net.", "jdk.internal.", "sun."),
    .library.signs[TAKES_LOCK] =
        "ObjectMonitor::[Ee]nter|^java.util.concurrent.locks.(Reentrant|Stamped)",
    .library.signs[SERVES_RUNTIME] =
        "^(CompileQueue::get|ConcurrentGCThread::run|GangWorker::loop|VMThread::run|"
        "WatcherThread::sleep|ServiceThread::service_thread_entry|signal_thread_entry|"
        "java.lang.ref.Reference.waitForReferencePendingList)$",
    .detect = detect,
};

static int open_jvm(struct loaded_binary binary, struct target_memory *memory, void **instance,
                    struct error *advice)
{
    struct jvm *jvm = NULL;
    int result = jvm_open(binary, memory, &jvm, advice);
    *instance = jvm;
    return result;
}

static void close_jvm(void *jvm)
{
    jvm_close(jvm);
}

static void describe(const void *jvm, struct runtime_processes *process)
{
    process->hotspot = ((const struct jvm *)jvm)->vm;
}

static bool claims(const void *jvm, uint64_t address, bool is_generated)
{
    (void)is_generated;
    const struct hotspot_range *code = &((const struct jvm *)jvm)->vm.code;
    return address - code->start < code->size;
}

static enum stack_end step(void *jvm, struct snapshot *snapshot, struct walk_position *position,
                           struct generated_step *result)
{
    return jvm_step(jvm, snapshot, position, result);
}

static enum stack_end name(void *jvm, const struct generated_frame *frame,
                           struct frame_naming *naming)
{
    return jvm_name_frame(jvm, frame, naming);
}

static bool name_thread(void *jvm, pid_t thread, int64_t time, char text[LONGEST_THREAD_NAME + 1])
{
    return jvm_name_thread(jvm, thread, time, text);
}

const struct generator hotspot_generator = {
    .language = "java",
    .open = open_jvm,
    .close = close_jvm,
    .describe = describe,
    .claims = claims,
    .step = step,
    .name = name,
    .name_thread = name_thread,
};
