#include "runtimes/hotspot/threads.h"

#include <unistr.h>

#include "runtimes/hotspot/objects.h"

enum {
    MOST_THREADS = 32768,
    MOST_PAGES_KEPT = 256,
};

struct java_threads {
    /* Fields of java.lang.Thread and of String. JDK 8's strings have no coder. */
    uint32_t name;
    uint32_t native_thread;
    uint32_t characters;
    uint32_t coder;
    struct table by_id; /* to the address of a JavaThread */
    int64_t listed_at;
};

static struct java_threads *create_threads(const struct jvm *jvm)
{
    struct java_threads *threads = must_calloc(1, sizeof(*threads));
    uint64_t thread_class = jvm_find_core_class(jvm, "java/lang/Thread");
    uint64_t string_class = jvm_find_core_class(jvm, "java/lang/String");
    *threads = (struct java_threads){
        .name = jvm_find_field(jvm, thread_class, "name"),
        .native_thread = jvm_find_field(jvm, thread_class, "eetop"),
        .characters = jvm_find_field(jvm, string_class, "value"),
        .coder = jvm_find_field(jvm, string_class, "coder"),
    };
    return threads;
}

void java_threads_destroy(struct java_threads *threads)
{
    if (threads)
        table_deinit(&threads->by_id);
    free(threads);
}

static pid_t id_of(const struct jvm *jvm, uint64_t thread)
{
    uint64_t system_thread = jvm_read_field(jvm, thread, "JavaThread::_osthread Thread::_osthread");
    return (pid_t)jvm_read_field(jvm, system_thread, "OSThread::_thread_id");
}

/* They are in an array, or in older releases a chain. */
static void list_threads(const struct jvm *jvm, struct java_threads *threads)
{
    table_deinit(&threads->by_id);
    uint64_t list = jvm_read_static(jvm, "ThreadsSMRSupport::_java_thread_list");
    uint64_t array = jvm_read_field(jvm, list, "ThreadsList::_threads");
    uint64_t count = array ? jvm_read_field(jvm, list, "ThreadsList::_length") : MOST_THREADS;
    uint64_t thread = jvm_read_static(jvm, "Threads::_thread_list");
    for (size_t i = 0; i < MIN(count, MOST_THREADS) && (array || thread); i++) {
        if (array)
            thread = target_memory_pointer(jvm->memory, array + i * sizeof(uint64_t));
        table_insert(&threads->by_id, id_of(jvm, thread))->value = thread;
        thread = jvm_read_field(jvm, thread, "JavaThread::_next");
        if (jvm->memory->pages.count > MOST_PAGES_KEPT)
            target_memory_deinit(jvm->memory);
    }
    threads->listed_at = clock_read(CLOCK_MONOTONIC);
}

static uint64_t find_thread(const struct jvm *jvm, struct java_threads *threads, pid_t id,
                            int64_t time)
{
    const struct table_entry *entry = table_find(&threads->by_id, id);
    if (entry && id_of(jvm, entry->value) == id)
        return entry->value;
    if (threads->listed_at > time)
        return 0;
    list_threads(jvm, threads);
    entry = table_find(&threads->by_id, id);
    return entry ? entry->value : 0;
}

static bool read_string(const struct jvm *jvm, const struct java_threads *threads, uint64_t string,
                        char text[LONGEST_THREAD_NAME + 1])
{
    uint64_t array = jvm_read_reference(jvm, string + threads->characters);
    size_t length = target_memory_number(jvm->memory, array + jvm->array_length, 4);
    size_t width =
        threads->coder && !target_memory_number(jvm->memory, string + threads->coder, 1) ? 1 : 2;
    length = threads->coder ? length / width : length;
    /* Each unit takes at most three bytes. */
    uint16_t units[LONGEST_THREAD_NAME];
    size_t count = 0;
    for (size_t bytes = 0; count < length && bytes + 3 <= LONGEST_THREAD_NAME; count++) {
        units[count] =
            target_memory_number(jvm->memory, array + jvm->array_data + count * width, width);
        if (!units[count])
            return false;
        bytes += units[count] < 0x80 ? 1 : 3;
    }
    size_t size = 0;
    AUTO_FREE uint8_t *converted = count ? u16_to_u8(units, count, NULL, &size) : NULL;
    if (converted)
        snprintf(text, LONGEST_THREAD_NAME + 1, "%.*s", (int)size, converted);
    return converted;
}

bool jvm_name_thread(struct jvm *jvm, pid_t id, int64_t time, char name[LONGEST_THREAD_NAME + 1])
{
    struct java_threads *threads = jvm->threads = jvm->threads ?: create_threads(jvm);
    const struct vm_entry *field = vm_structs_find(&jvm->structs, "JavaThread::_threadObj");
    uint64_t thread = field && threads->name ? find_thread(jvm, threads, id, time) : 0;
    if (!thread)
        return false;
    uint64_t slot = thread + field->value;
    if (jvm->release >= 16)
        slot = target_memory_pointer(jvm->memory, slot);
    /* An object that has been moved since no longer points back at its thread. */
    uint64_t object = jvm_read_root(jvm, slot);
    return target_memory_pointer(jvm->memory, object + threads->native_thread) == thread &&
           read_string(jvm, threads, jvm_read_reference(jvm, object + threads->name), name);
}
