#include "profile/formats/perf_script.h"

#include <errno.h>
#include <sys/param.h>

#include "base/table.h"
#include "profile/formats/address_map.h"
#include "profile/formats/perf_lines.h"

enum {
    MOST_EVENTS = 64,
    LOWEST_LOAD_ADDRESS = 0x200000, /* of a program that is not position-independent */
};

struct reader {
    struct profile *profile;
    struct perf_sample sample;
    struct interner events;     /* an event's column is its ID plus one */
    struct table process_names; /* by PID */
    struct span program;
    bool has_clock;
    /* In call chains, some releases of perf print offsets into files instead of addresses. */
    bool prints_offsets;
    u32_vector stack;
    VECTOR(struct profile_line) lines;
};

static void reader_deinit(struct reader *reader)
{
    vector_deinit(&reader->sample.frames);
    interner_deinit(&reader->events);
    table_deinit(&reader->process_names);
    vector_deinit(&reader->stack);
    vector_deinit(&reader->lines);
}

static uint32_t add_text(struct reader *reader, struct span text)
{
    return text.size ? interner_add(&reader->profile->strings, text.data, text.size) : 0;
}

static bool is_in_kernel(const struct perf_frame *frame)
{
    return frame->address >> 56 == 0xff;
}

static bool is_generated(struct span binary)
{
    return span_contains(binary, "/jitted-") ||
           (span_contains(binary, "/perf-") && take_suffix(&binary, ".map"));
}

static size_t event_column(struct reader *reader)
{
    struct span event = reader->sample.heading.event;
    return 1 + (event.size ? interner_add(&reader->events, event.data, event.size)
                           : interner_add_text(&reader->events, "events"));
}

/* The first clock becomes the "cpu" of our own profiles, so that the two can be compared. */
static void add_event_type(struct reader *reader, const char *name)
{
    struct profile *profile = reader->profile;
    const struct perf_heading *heading = &reader->sample.heading;
    bool is_time = heading->period >= 0 && (span_starts_with(heading->event, "cpu-clock") ||
                                            span_starts_with(heading->event, "task-clock"));
    profile_add_sample_type(profile, is_time && !reader->has_clock ? "cpu" : name,
                            is_time ? "nanoseconds" : "count");
    reader->has_clock |= is_time;
    if (profile->sample_types.count == 2) {
        profile->period_type = profile->sample_types.items[1];
        profile->period = MAX(heading->period, 1);
        profile->default_sample_type = profile->period_type.type;
    }
}

/* What must be known before the first sample is added. */
static int survey(struct reader *reader, struct span text, struct error *error)
{
    const struct perf_heading *heading = &reader->sample.heading;
    struct text_lines lines = {.rest = text};
    int64_t first = INT64_MAX;
    int64_t last = 0;
    int result;
    while ((result = perf_lines_next(&lines, &reader->sample, error)) > 0) {
        size_t column = event_column(reader);
        if (column > MOST_EVENTS)
            return error_set(error, -E2BIG, "it has more than %d events", MOST_EVENTS);
        if (column == reader->profile->sample_types.count)
            add_event_type(reader, interner_data(&reader->events, column - 1));
        if (heading->pid >= 0 && heading->pid == heading->tid)
            table_insert(&reader->process_names, heading->pid)->value =
                add_text(reader, heading->command);
        first = heading->time > 0 ? MIN(first, heading->time) : first;
        last = MAX(last, heading->time);
        vector_for_each(frame, &reader->sample.frames) {
            if (is_in_kernel(frame) || !span_starts_with(frame->binary, "/") ||
                is_generated(frame->binary))
                continue;
            reader->prints_offsets |= frame->address < LOWEST_LOAD_ADDRESS;
            if (!reader->program.size && is_program_path(frame->binary))
                reader->program = frame->binary;
        }
    }
    reader->profile->duration = MAX(last - first, 0);
    return result;
}

static uint32_t add_mapping(struct reader *reader, const struct perf_frame *frame)
{
    struct profile *profile = reader->profile;
    /* The text has no build IDs, so a file at the same path here must not be taken for it. */
    struct span name = frame->binary;
    const uint8_t *slash = name.size ? memrchr(name.data, '/', name.size) : NULL;
    name = slash ? span_from(name, slash + 1 - name.data) : name;
    struct profile_mapping mapping = {.limit = reader->prints_offsets ? INT64_MAX : UINT64_MAX};
    if (is_in_kernel(frame) && (span_contains(name, ".ko") ||
                                (span_starts_with(name, "[") && !span_contains(name, "kernel")))) {
        take_prefix(&name, "[");
        take_suffix(&name, "]");
        AUTO_FREE char *module =
            must_format(MAPPING_MODULE_PREFIX "%.*s]", (int)name.size, (const char *)name.data);
        mapping.file = profile_add_string(profile, module);
    } else if (is_in_kernel(frame)) {
        mapping.file = profile_add_string(profile, MAPPING_KERNEL);
    } else {
        mapping.file = is_generated(frame->binary) ? profile_add_string(profile, MAPPING_JIT)
                                                   : add_text(reader, name);
    }
    return profile_add_mapping(profile, &mapping);
}

/* An inlined call has the address of the frame that follows it, and shares its location. */
static uint32_t add_stack(struct reader *reader)
{
    const struct perf_frame *frames = reader->sample.frames.items;
    size_t count = reader->sample.frames.count;
    reader->stack.count = reader->lines.count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct perf_frame *frame = &frames[i];
        if (frame->name.size) {
            struct profile_function function = {.name = add_text(reader, frame->name)};
            function.file = add_text(reader, frame->file);
            vector_push(&reader->lines,
                        (struct profile_line){profile_add_function(reader->profile, &function),
                                              .line = frame->line});
        }
        if (frame->is_inlined && i + 1 < count && frame[1].address == frame->address)
            continue;
        /* Only what perf could not name keeps its address, for --binary to name. */
        bool is_caller = i > 0 && is_in_kernel(&frame[-1]) == is_in_kernel(frame);
        uint64_t address = reader->lines.count ? 0 : frame->address - (is_caller && frame->address);
        vector_push(&reader->stack,
                    profile_add_location(reader->profile, add_mapping(reader, frame), address,
                                         reader->lines.items, reader->lines.count));
        reader->lines.count = 0;
    }
    return profile_add_stack(reader->profile, reader->stack.items, reader->stack.count);
}

static uint32_t add_labels(struct reader *reader)
{
    const struct perf_heading *heading = &reader->sample.heading;
    uint32_t thread = add_text(reader, heading->command);
    const struct table_entry *process =
        heading->pid == heading->tid ? NULL : table_find(&reader->process_names, heading->pid);
    const struct {
        const char *key;
        uint32_t text;
        int64_t number;
    } fields[] = {{LABEL_PROCESS, process ? process->value : thread, 0},
                  {LABEL_THREAD, thread, 0},
                  {LABEL_PID, 0, heading->pid},
                  {LABEL_TID, 0, heading->tid}};
    struct profile_label labels[ARRAY_COUNT(fields)];
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
        if (fields[i].text || fields[i].number > 0)
            labels[count++] =
                (struct profile_label){profile_add_string(reader->profile, fields[i].key),
                                       fields[i].text, .number = fields[i].number};
    return profile_add_labels(reader->profile, labels, count);
}

int perf_script_read(struct span text, struct profile *profile, struct error *error)
{
    if (!perf_lines_detect(text))
        return -ENOEXEC;
    CLEANUP(reader_deinit) struct reader reader = {.profile = profile};
    profile_add_sample_type(profile, "samples", "count");
    int result = survey(&reader, text, error);
    if (result < 0)
        return result;
    if (reader.program.size)
        add_mapping(&reader, &(struct perf_frame){.binary = reader.program});

    const struct perf_heading *heading = &reader.sample.heading;
    for (struct text_lines lines = {.rest = text};
         perf_lines_next(&lines, &reader.sample, NULL) > 0;) {
        size_t column = event_column(&reader);
        /* "samples" goes with the type that is shown by default. */
        int64_t values[1 + MOST_EVENTS] = {column == 1};
        values[column] = heading->period < 0 ? 1 : heading->period;
        struct profile_sample sample = {.stack = add_stack(&reader), .time = MAX(heading->time, 0)};
        sample.labels = add_labels(&reader);
        profile_add_sample(profile, sample, values);
    }
    return 0;
}
