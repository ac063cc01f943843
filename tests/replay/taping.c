/*
 * Linked into bpfprof with --wrap, this makes it write a tape to $BPFPROF_TAPE while it records.
 */
#include <stdio.h>

#include "base/clock.h"
#include "capture/capture.h"
#include "capture/input_tap.h"
#include "sources/source.h"
#include "tape.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(capture_start) __real_capture_start, __wrap_capture_start;
__typeof__(capture_take) __real_capture_take, __wrap_capture_take;
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static FILE *tape;
static struct tape_run run;

static void put(struct tape_entry entry, const struct span *parts, size_t count)
{
    entry.time = clock_read(CLOCK_MONOTONIC);
    for (size_t i = 0; i < count; i++)
        entry.size += parts[i].size;
    flockfile(tape);
    fwrite(&entry, sizeof(entry), 1, tape);
    for (size_t i = 0; i < count; i++)
        if (parts[i].size)
            fwrite(parts[i].data, parts[i].size, 1, tape);
    fwrite((char[8]){0}, -entry.size % 8, 1, tape);
    funlockfile(tape);
}

#define PUT(entry, ...)                            \
    put(entry, (const struct span[]){__VA_ARGS__}, \
        ARRAY_COUNT(((const struct span[]){__VA_ARGS__})))
#define BYTES(pointer, size) ((struct span){(const uint8_t *)(pointer), size})

static void on_record(struct input_tap *tap, struct span record)
{
    (void)tap;
    PUT((struct tape_entry){.kind = TAPE_RECORD}, record);
}

static void on_task_event(struct input_tap *tap, struct span record)
{
    (void)tap;
    PUT((struct tape_entry){.kind = TAPE_TASK_EVENT}, record);
}

static void on_sleeper(struct input_tap *tap, const struct raw_sample *sample)
{
    (void)tap;
    PUT((struct tape_entry){.kind = TAPE_SLEEPER}, BYTES(sample->miss, sizeof(*sample->miss)),
        BYTES(sample->record, sizeof(*sample->record)),
        BYTES(sample->kernel.addresses, sample->kernel.count * sizeof(uint64_t)),
        BYTES(sample->user.addresses, sample->user.count * sizeof(uint64_t)), sample->details);
}

static int read_maps(const struct target_reader *reader, pid_t pid, byte_vector *text,
                     char program[PATH_MAX])
{
    (void)reader;
    int result = live_targets.read_maps(&live_targets, pid, text, program);
    struct tape_entry entry = {TAPE_MAPS, .task = pid};
    if (result == 0)
        PUT(entry, BYTES(program, PATH_MAX), BYTES(text->items, text->count));
    return result;
}

static bool read_page(const struct target_reader *reader, pid_t task, uint64_t address,
                      uint8_t page[TARGET_PAGE_SIZE])
{
    (void)reader;
    bool is_read = live_targets.read_page(&live_targets, task, address, page);
    struct tape_entry entry = {TAPE_PAGE, .task = task, .address = address};
    PUT(entry, BYTES(page, is_read ? TARGET_PAGE_SIZE : 0));
    return is_read;
}

int __wrap_capture_start(const struct capture_options *options, struct capture **capture,
                         struct error *error)
{
    static struct input_tap tap = {on_record, on_task_event, on_sleeper};
    static const struct target_reader reader = {.read_maps = read_maps, .read_page = read_page};
    static struct capture_options tapped;
    const char *path = getenv("BPFPROF_TAPE");
    if (!path || !(tape = fopen(path, "we")))
        return error_set(error, -1, "BPFPROF_TAPE must name a file to write");
    tapped = *options;
    tapped.tap = &tap;
    tapped.target_reader = &reader;
    run = (struct tape_run){.rate = options->rate, .launched_pid = options->targets.launched_pid};
    snprintf(run.source, sizeof(run.source), "%s", options->source->name);
    return __real_capture_start(&tapped, capture, error);
}

struct recording *__wrap_capture_take(struct capture *capture)
{
    struct recording *recording = __real_capture_take(capture);
    run.started_at = run.started_at ?: recording->start;
    run.stopped_at = recording->end;
    PUT((struct tape_entry){.kind = TAPE_RUN}, BYTES(&run, sizeof(run)));
    fflush(tape);
    return recording;
}
