#include "capture/stacks/generated_names.h"

#include "base/hash.h"

enum {
    MOST_BYTES = 8 << 20,
    MOST_THREADS = 32768,
    MOST_GROWTH_AT_ONCE = 16 << 20,
    GROWTH_PER_MILLISECOND = 256,
};

#define LEFT_OUT UINT64_MAX

/* A thread can be renamed without the kernel hearing of it. */
#define THREAD_NAME_LIFE SECOND
/* A collection may have been moving the name, so the first tries follow each other closely. */
#define SHORTEST_NAMELESS_LIFE (10 * MILLISECOND)
#define LONGEST_NAMELESS_LIFE (10 * SECOND)

struct named_thread {
    char kernel_name[TASK_NAME_SIZE];
    int64_t good_until;
    int64_t nameless_life;
    char name[LONGEST_THREAD_NAME + 1];
};

static void forget_frames(struct generated_names *names)
{
    interner_deinit(&names->strings);
    interner_deinit(&names->calls);
    table_deinit(&names->frames);
    vector_deinit(&names->recorded_as);
}

static void forget_threads(struct generated_names *names)
{
    table_for_each(entry, &names->threads)
        free(entry->pointer);
    table_deinit(&names->threads);
}

void generated_names_deinit(struct generated_names *names)
{
    forget_frames(names);
    forget_threads(names);
}

static size_t stored_bytes(const struct generated_names *names)
{
    return names->strings.stored_bytes + names->calls.stored_bytes;
}

static uint32_t keep(struct generated_names *names, const struct generator *generator,
                     const struct frame_naming *naming)
{
    AUTO_FREE char *mapping =
        must_format("[%s%s%s]", generator->language, naming->tier ? ":" : "", naming->tier ?: "");
    AUTO_VECTOR VECTOR(struct recorded_call) calls = {0};
    size_t before = stored_bytes(names);
    vector_push(&calls, {.name = interner_add_text(&names->strings, mapping),
                         .line = naming->wants_next,
                         .start_line = naming->informs_next});
    vector_for_each(call, &naming->calls)
        vector_push(&calls, {interner_add_text(&names->strings, call->name),
                             interner_add_text(&names->strings, call->file), call->line,
                             call->start_line, call->is_hidden});
    uint32_t id = interner_add(&names->calls, calls.items, calls.count * sizeof(*calls.items));
    names->growth.left -= (int64_t)(stored_bytes(names) - before);
    return id;
}

static uint32_t describe(const struct generated_names *names, uint32_t id,
                         struct recording_writer *writer)
{
    const struct recorded_call *kept = interner_data(&names->calls, id);
    AUTO_VECTOR symbol_frames calls = {0};
    for (size_t i = 1; i < interner_size(&names->calls, id) / sizeof(*kept); i++)
        vector_push(&calls, {.name = interner_data(&names->strings, kept[i].name),
                             .file = interner_data(&names->strings, kept[i].file),
                             .line = kept[i].line,
                             .start_line = kept[i].start_line,
                             .is_hidden = kept[i].is_plumbing});
    return recording_writer_describe_frame(writer, interner_data(&names->strings, kept[0].name),
                                           calls.items, calls.count, 0);
}

static void record(struct generated_names *names, uint32_t id, struct recording_writer *writer)
{
    if (TAKE(names->recording, writer->serial) != writer->serial)
        names->recorded_as.count = 0;
    if (id >= names->recorded_as.count)
        vector_resize(&names->recorded_as, id + 1);
    uint32_t *recorded = &names->recorded_as.items[id];
    *recorded = *recorded ?: describe(names, id, writer) + 1;
    recording_writer_add_known_frame(writer, *recorded - 1, false);
}

enum stack_end generated_names_add_frame(struct generated_names *names,
                                         const struct generator *generator, void *instance,
                                         const struct generated_frame *frame,
                                         struct generated_handover *handover,
                                         struct recording_writer *writer)
{
    struct generated_frame callee = TAKE(*handover, (struct generated_handover){0}).callee;
    uint64_t key = hash_bytes(frame, sizeof(*frame));
    if (callee.place)
        key = hash_combine(key, hash_bytes(&callee, sizeof(callee)));
    struct table_entry *entry = table_find(&names->frames, key);
    if (!entry) {
        if (!allowance_remains(&names->growth, MOST_GROWTH_AT_ONCE, GROWTH_PER_MILLISECOND))
            return STACK_CODE_GONE;
        struct frame_naming naming = {.callee = callee.place ? &callee : NULL};
        enum stack_end end = generator->name(instance, frame, &naming);
        AUTO_VECTOR symbol_frames calls = naming.calls;
        if (end != STACK_GOES_ON)
            return end;
        if (stored_bytes(names) + names->frames.capacity * sizeof(*entry) > MOST_BYTES)
            forget_frames(names);
        entry = table_insert(&names->frames, key);
        entry->value = calls.count ? keep(names, generator, &naming) : LEFT_OUT;
    }
    if (entry->value == LEFT_OUT)
        return STACK_GOES_ON;
    record(names, entry->value, writer);
    const struct recorded_call *asked = interner_data(&names->calls, entry->value);
    handover->wants_next = asked->line;
    if (asked->start_line)
        handover->callee = *frame;
    return STACK_GOES_ON;
}

static struct named_thread *find_thread(struct generated_names *names, pid_t id)
{
    if (names->threads.count > MOST_THREADS)
        forget_threads(names);
    struct table_entry *entry = table_insert(&names->threads, id);
    if (!entry->pointer)
        entry->pointer = must_calloc(1, sizeof(struct named_thread));
    return entry->pointer;
}

/* From JDK 26, a long name loses its middle instead of its end. */
static bool is_shortened(const char *name, const char *kernel_name)
{
    char shortened[TASK_NAME_SIZE];
    size_t length = strlen(name);
    if (length < TASK_NAME_SIZE)
        return false;
    snprintf(shortened, sizeof(shortened), "%.7s..%.6s", name, name + length - 6);
    return strncmp(shortened, kernel_name, TASK_NAME_SIZE) == 0;
}

/* The kernel's name is of the sample's moment, unless the thread has only inherited it. */
static bool fits(const char *name, const struct sample_record *record)
{
    const char *kernel_name = (const char *)record->thread_name;
    return strncmp(name, kernel_name, TASK_NAME_SIZE - 1) == 0 || is_shortened(name, kernel_name) ||
           strncmp((const char *)record->process_name, kernel_name, TASK_NAME_SIZE - 1) == 0;
}

const char *generated_names_find_thread(struct generated_names *names,
                                        const struct generator *generator, void *instance,
                                        const struct sample_record *record)
{
    struct named_thread *thread = find_thread(names, record->tid);
    int64_t time = record->header.time;
    bool is_renamed = memcmp(thread->kernel_name, record->thread_name, TASK_NAME_SIZE) != 0;
    if (is_renamed || time >= thread->good_until) {
        struct task_status status;
        char name[LONGEST_THREAD_NAME + 1];
        memcpy(thread->kernel_name, record->thread_name, TASK_NAME_SIZE);
        /* One that has exited, or whose name is being moved, keeps what it had. */
        if (procfs_read_status(record->tid, &status) == 0 &&
            generator->name_thread(instance, status.inner_tid, time, name))
            memcpy(thread->name, name, sizeof(name));
        thread->nameless_life =
            MIN(MAX(4 * thread->nameless_life, SHORTEST_NAMELESS_LIFE), LONGEST_NAMELESS_LIFE);
        thread->good_until = time + (*thread->name ? THREAD_NAME_LIFE : thread->nameless_life);
    }
    return *thread->name && fits(thread->name, record) ? thread->name : NULL;
}
