#include "sources/waits/wakers.h"

#include "base/hash.h"
#include "capture/identities.h"

uint64_t wake_key(pid_t woken_tid, uint64_t time)
{
    return hash_combine(hash_combine(1, woken_tid), time);
}

void wakers_remove(struct wakers *wakers, uint64_t key)
{
    struct waker *waker = table_get_pointer(&wakers->by_wait, key);
    if (!waker)
        return;
    table_remove(&wakers->by_wait, key);
    free(waker->name);
    free(waker);
}

void wakers_remove_before(struct wakers *wakers, int64_t time)
{
    AUTO_VECTOR u64_vector keys = {0};
    table_for_each(entry, &wakers->by_wait)
        if (((const struct waker *)entry->pointer)->time < time)
            vector_push(&keys, entry->key);
    vector_for_each(key, &keys)
        wakers_remove(wakers, *key);
}

void wakers_deinit(struct wakers *wakers)
{
    wakers_remove_before(wakers, FOREVER);
    table_deinit(&wakers->by_wait);
    interner_deinit(&wakers->names.seen);
    wake_path_reader_deinit(&wakers->paths);
}

const struct waker *wakers_find(const struct wakers *wakers, uint64_t key)
{
    return table_get_pointer(&wakers->by_wait, key);
}

static char *name_task(const struct source_run *run, const struct raw_sample *sample)
{
    const struct sample_record *record = sample->record;
    char process[TASK_NAME_SIZE] = "";
    char thread[TASK_NAME_SIZE] = "";
    memcpy(process, record->process_name, TASK_NAME_SIZE - 1);
    memcpy(thread, record->thread_name, TASK_NAME_SIZE - 1);
    if (!record->pid)
        return must_strdup("task without a PID here");
    const char *owner = record->details.wakers.is_target
                            ? identities_find(run->writer->identities, record)->service
                            : process;
    bool has_own_name = sample->thread_name || strcmp(thread, process) != 0;
    return has_own_name
               ? must_format("%s" WAKER_THREAD_MARK "%s", owner, sample->thread_name ?: thread)
               : must_strdup(owner);
}

static char *name_waker(struct wakers *wakers, const struct source_run *run,
                        const struct raw_sample *sample, struct wake_path path)
{
    static const char *const interrupts[] = {
        [WOKEN_OTHERWISE] = "interrupt",
        [WOKEN_BY_NETWORK] = "network interrupt",
        [WOKEN_BY_DISK] = "disk interrupt",
        [WOKEN_BY_TIMER] = WAKER_TIMER,
    };
    if (!path.is_known || path.is_interrupt)
        return must_strdup(path.is_known ? interrupts[path.cause] : "");
    AUTO_FREE char *name = name_task(run, sample);
    return bounded_values_admit(&wakers->names, name, (int64_t)sample->record->header.time)
               ? TAKE(name, NULL)
               : must_strdup("other tasks");
}

static void add_stacks(struct waker *waker, const struct source_run *run,
                       const struct raw_sample *sample, struct wake_path path)
{
    struct raw_sample own_frames = {.record = sample->record};
    if (!run->options->user_only)
        own_frames.kernel =
            (struct frame_list){sample->kernel.addresses + path.first, path.end - path.first, NULL};
    waker->recording = run->writer->serial;
    waker->kernel_stack = recording_writer_add_kernel_stack(run->writer, &own_frames).id;
    if (path.is_interrupt || run->options->kernel_only)
        waker->user_stack = recording_writer_end_stack(run->writer, STACK_WHOLE);
    else if (!sample->record->details.wakers.is_target)
        waker->user_stack = recording_writer_add_note_stack(run->writer, "[not a target]");
}

void wakers_add(struct wakers *wakers, const struct source_run *run,
                const struct raw_sample *sample, struct recorded_stack user_stack)
{
    const struct sample_record *record = sample->record;
    struct wake_path path = wake_path_read(&wakers->paths, &sample->kernel);
    struct waker *waker = must_calloc(1, sizeof(*waker));
    *waker = (struct waker){name_waker(wakers, run, sample, path), path.cause, (pid_t)record->pid,
                            (int64_t)record->header.time, .user_stack = user_stack};
    if (run->options->wants_waker_stacks && path.is_known)
        add_stacks(waker, run, sample, path);
    uint64_t key = wake_key((pid_t)record->details.wakers.woken_tid, record->header.time);
    wakers_remove(wakers, key);
    table_insert(&wakers->by_wait, key)->pointer = waker;
}

static void add_note(struct recording_writer *writer, const char *note)
{
    struct recorded_frame frame = {RECORDED_NOTE,
                                   .id = interner_add_text(&writer->recording->strings, note)};
    recording_writer_add_known_frame(writer, recording_add_frame(writer->recording, frame), false);
}

/* A stack's generated code is named from the files of one process, so another's is left off. */
static void add_frames(struct recording_writer *writer, uint32_t stack_id, bool is_own_process)
{
    struct profile_stack stack = recording_stack(writer->recording, stack_id);
    for (size_t i = 0; i < stack.count; i++) {
        const struct recorded_mapping *mapping =
            recording_mapping_of(writer->recording, stack.locations[i]);
        if (mapping && mapping->is_generated && !is_own_process)
            return add_note(writer, INCOMPLETE_PREFIX "generated code of another process]");
        recording_writer_add_known_frame(writer, stack.locations[i], false);
    }
}

void waker_join_stacks(const struct waker *waker, struct recording_writer *writer, pid_t pid,
                       struct recorded_sample *wait)
{
    if (!waker->recording)
        return;
    uint32_t kernel_stack = recording_writer_end_stack(writer, STACK_WHOLE).id;
    if (waker->recording == writer->serial) {
        kernel_stack = waker->kernel_stack;
        add_frames(writer, waker->user_stack.id, waker->pid == pid);
    } else {
        add_note(writer, INCOMPLETE_PREFIX "woken before this interval]");
    }
    AUTO_FREE char *note = must_format(WAKER_PREFIX "%s]", waker->name);
    add_note(writer, note);
    add_frames(writer, wait->kernel_stack, true);
    add_frames(writer, wait->user_stack, true);
    wait->user_stack = recording_writer_end_stack(writer, STACK_WHOLE).id;
    wait->kernel_stack = kernel_stack;
    if (!wait->time && waker->user_stack.has_generated_code)
        wait->time = waker->time;
}
