/*
 * A first line that tells the kind, then records of "VALUES @ ADDRESS...", and maybe a memory map.
 * Go follows each record with comments that give its labels and name its frames. Google's Java
 * agent has a list of places instead of the map.
 */
#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "profile/formats/address_map.h"
#include "profile/formats/legacy.h"
#include "profile/values.h"

enum {
    MOST_VALUES = 4,
    JAVA_HEAP_PERIOD = 512 << 10, /* the file does not state it */
};

struct reader {
    struct profile *profile;
    struct text_lines lines;
    struct address_map map;
    /* Takes what precedes the '@' of a record, and sets `values`. */
    bool (*take_values)(struct reader *reader, struct span *line);
    const char *complaint; /* about a line that is no record */
    bool is_sampled_heap;
    bool is_java;
    int64_t cycles_per_second;

    int64_t values[MOST_VALUES];
    u64_vector addresses;
    VECTOR(struct profile_label) labels;
};

static void reader_deinit(struct reader *reader)
{
    address_map_deinit(&reader->map);
    vector_deinit(&reader->addresses);
    vector_deinit(&reader->labels);
}

static uint32_t add_text(struct reader *reader, struct span text)
{
    return interner_add(&reader->profile->strings, text.data, text.size);
}

static void set_period(struct profile *profile, const char *type, const char *unit, int64_t period)
{
    profile->period_type.type = profile_add_string(profile, type);
    profile->period_type.unit = profile_add_string(profile, unit);
    profile->period = period;
}

static bool take_count(struct reader *reader, struct span *line)
{
    return take_decimal(line, &reader->values[0]);
}

/* "OBJECTS: BYTES [OBJECTS: BYTES]": what is in use, and what was ever allocated. */
static bool take_heap_figures(struct span *line, int64_t *in_use, int64_t *allocated)
{
    return take_decimal(line, &in_use[0]) && take_token(line, ":") &&
           take_decimal(line, &in_use[1]) && take_token(line, "[") &&
           take_decimal(line, &allocated[0]) && take_token(line, ":") &&
           take_decimal(line, &allocated[1]) && take_token(line, "]");
}

/* Sampling picks bytes at random, so an object is seen with a chance that grows with its size. */
static void undo_heap_sampling(int64_t *figures, int64_t period)
{
    if (!figures[0] || !figures[1]) {
        figures[0] = figures[1] = 0;
    } else if (period > 1) {
        double size = (double)figures[1] / (double)figures[0];
        double factor = 1 / (1 - exp(-size / (double)period));
        figures[0] = value_of_real((double)figures[0] * factor);
        figures[1] = value_of_real((double)figures[1] * factor);
    }
}

static void label_with_size(struct reader *reader, const int64_t *figures)
{
    if (figures[0] > 0)
        vector_push(&reader->labels, {.key = profile_add_string(reader->profile, "bytes"),
                                      .number = figures[1] / figures[0]});
}

static bool take_java_heap_values(struct reader *reader, struct span *line)
{
    if (!take_decimal(line, &reader->values[1]) || !take_decimal(line, &reader->values[0]))
        return false;
    label_with_size(reader, reader->values);
    undo_heap_sampling(reader->values, JAVA_HEAP_PERIOD);
    return true;
}

static bool take_heap_values(struct reader *reader, struct span *line)
{
    bool shows_allocated = reader->profile->sample_types.count == MOST_VALUES;
    int64_t *in_use = reader->values + (shows_allocated ? 2 : 0);
    int64_t *allocated = reader->values + (shows_allocated ? 0 : 2);
    if (!take_heap_figures(line, in_use, allocated))
        return false;
    label_with_size(reader, in_use[0] || !shows_allocated ? in_use : allocated);
    if (reader->is_sampled_heap) {
        undo_heap_sampling(in_use, reader->profile->period);
        undo_heap_sampling(allocated, reader->profile->period);
    }
    return true;
}

static bool take_contention_values(struct reader *reader, struct span *line)
{
    int64_t *count = &reader->values[0];
    int64_t *delay = &reader->values[1];
    int64_t period = reader->profile->period;
    if (!take_decimal(line, delay) || !take_decimal(line, count))
        return false;
    if (period > 0 && reader->cycles_per_second > 0)
        *delay = value_of_real((double)*delay * (double)period /
                               ((double)reader->cycles_per_second / SECOND));
    else if (period > 0 && reader->is_java && __builtin_mul_overflow(*delay, period, delay))
        return false;
    return period <= 0 || !__builtin_mul_overflow(*count, period, count);
}

/* "goroutine profile: total 4" */
static bool start_counts(struct reader *reader, struct span line)
{
    struct span name = take_word(&line);
    int64_t total;
    if (!take_token(&line, "profile: total") || !take_decimal(&line, &total) || line.size)
        return false;
    const char *type = profile_string(reader->profile, add_text(reader, name));
    profile_add_sample_type(reader->profile, type, "count");
    set_period(reader->profile, type, "count", 1);
    reader->take_values = take_count;
    reader->complaint = "is not a record, which reads \"COUNT @ ADDRESS...\"";
    return true;
}

/* "heap profile: 1: 16 [2: 48] @ heap_v2/524288" */
static bool start_heap(struct reader *reader, struct span line)
{
    int64_t in_use[2];
    int64_t allocated[2];
    if (!take_prefix(&line, "heap profile:") || !take_heap_figures(&line, in_use, allocated) ||
        !take_token(&line, "@"))
        return false;
    int64_t period = 1;
    bool is_heap = span_starts_with(span_trim(line), "heap");
    if (take_token(&line, "heap_v2/") || take_token(&line, "heapz_v2/")) {
        reader->is_sampled_heap = take_decimal(&line, &period);
    } else if (take_token(&line, "heap/")) {
        reader->is_sampled_heap = take_decimal(&line, &period);
        period /= 2; /* Go writes twice its rate */
    }
    struct profile *profile = reader->profile;
    set_period(profile, "space", "bytes", period);
    bool has_freed = is_heap && ((allocated[0] && allocated[0] != in_use[0]) ||
                                 (allocated[1] && allocated[1] != in_use[1]));
    if (has_freed) {
        profile_add_sample_type(profile, "alloc_objects", "count");
        profile_add_sample_type(profile, "alloc_space", "bytes");
    }
    profile_add_sample_type(profile, has_freed ? "inuse_objects" : "objects", "count");
    profile_add_sample_type(profile, has_freed ? "inuse_space" : "space", "bytes");
    reader->take_values = take_heap_values;
    reader->complaint =
        "is not a heap record, which reads \"OBJECTS: BYTES [OBJECTS: BYTES] @ ADDRESS...\"";
    return true;
}

static bool take_setting(struct span line, const char *key, int64_t *value)
{
    return take_prefix(&line, key) && take_token(&line, "=") && take_decimal(&line, value);
}

/* Reads the lines of KEY=VALUE under the title. Returns the unit that they state, or `unit`. */
static const char *read_settings(struct reader *reader, const char *unit)
{
    struct profile *profile = reader->profile;
    for (struct text_lines next = reader->lines;
         lines_next_content(&next) && span_contains(next.line, "="); reader->lines = next) {
        int64_t milliseconds;
        take_setting(next.line, "cycles/second", &reader->cycles_per_second);
        take_setting(next.line, "sampling period", &profile->period);
        if (take_setting(next.line, "ms since reset", &milliseconds))
            profile->duration = value_of_real((double)milliseconds * MILLISECOND);
        if (take_prefix(&next.line, "format") && take_token(&next.line, "=")) {
            reader->is_java = take_token(&next.line, "java");
        } else if (take_prefix(&next.line, "resolution") && take_token(&next.line, "=")) {
            unit = profile_string(profile, add_text(reader, span_trim(next.line)));
            reader->is_java = true; /* no other form states one */
        }
    }
    return unit;
}

static bool start_contention(struct reader *reader, struct span line)
{
    if (!span_starts_with(line, "--- contention") && !span_starts_with(line, "--- mutex:"))
        return false;
    struct profile *profile = reader->profile;
    set_period(profile, "contentions", "count", 1);
    profile_add_sample_type(profile, "contentions", "count");
    profile_add_sample_type(profile, "delay", read_settings(reader, "nanoseconds"));
    reader->take_values = take_contention_values;
    reader->complaint = "is not a contention record, which reads \"CYCLES COUNT @ ADDRESS...\"";
    return true;
}

static bool start_java_heap(struct reader *reader, struct span line)
{
    if (!span_starts_with(line, "--- heapz "))
        return false;
    set_period(reader->profile, "space", "bytes", JAVA_HEAP_PERIOD);
    profile_add_sample_type(reader->profile, "inuse_objects", "count");
    profile_add_sample_type(reader->profile, "inuse_space", read_settings(reader, "bytes"));
    reader->is_java = true;
    reader->take_values = take_java_heap_values;
    reader->complaint = "is not a heap record, which reads \"BYTES OBJECTS @ ADDRESS...\"";
    return true;
}

static bool start_threads(struct reader *reader, struct span line)
{
    if (!span_starts_with(line, "--- threadz ") && !span_starts_with(line, "--- Thread "))
        return false;
    profile_add_sample_type(reader->profile, "thread", "count");
    set_period(reader->profile, "thread", "count", 1);
    return true;
}

/* Leaves the text before the closing quote, with its escapes. */
static bool take_quoted(struct span *line, struct span *text)
{
    if (!take_token(line, "\""))
        return false;
    size_t length = 0;
    while (length < line->size && line->data[length] != '"')
        length += line->data[length] == '\\' ? 2 : 1;
    *text = span_slice(*line, 0, length);
    *line = span_from(*line, length);
    return take_prefix(line, "\"");
}

/* `# labels: {"key":"value", ...}`, or "# ADDRESS FUNCTION+OFFSET FILE:LINE". */
static void read_go_comment(struct reader *reader, struct span line)
{
    if (take_token(&line, "labels: {")) {
        for (struct span key, value;
             take_quoted(&line, &key) && take_token(&line, ":") && take_quoted(&line, &value);
             take_token(&line, ",")) {
            struct profile_label label = {.key = add_text(reader, key)};
            label.text = add_text(reader, value);
            if (label.key && label.text)
                vector_push(&reader->labels, label);
        }
        return;
    }
    uint64_t address;
    if (!take_token(&line, "0x") || !take_hex(&line, &address))
        return;
    /* The name of a generic function may have spaces in it. */
    const uint8_t *offset = line.size ? memmem(line.data, line.size, "+0x", strlen("+0x")) : NULL;
    if (!offset) {
        address_map_push(&reader->map, address, NULL);
        return;
    }
    struct profile_function function = {
        .name = add_text(reader, span_trim(span_slice(line, 0, offset - line.data)))};
    struct profile_line place = {0};
    line = span_from(line, offset - line.data);
    take_word(&line);
    if (take_line_number(&line, &place.line))
        function.file = add_text(reader, line);
    place.function = profile_add_function(reader->profile, &function);
    address_map_push(&reader->map, address, &place);
}

/* All but Java's are return addresses. A heap's start in the allocator, which explains nothing. */
static void push_addresses(struct reader *reader)
{
    const u64_vector *addresses = &reader->addresses;
    size_t first = 0;
    while (reader->take_values == take_heap_values && first + 1 < addresses->count &&
           strstr(address_map_file(&reader->map, addresses->items[first]), "libtcmalloc"))
        first++;
    for (size_t i = first; i < addresses->count; i++)
        address_map_push(&reader->map, addresses->items[i] - !reader->is_java, NULL);
}

static int read_record(struct reader *reader, struct error *error)
{
    struct span line = reader->lines.line;
    reader->addresses.count = reader->labels.count = 0;
    bool is_record = reader->take_values(reader, &line) && take_token(&line, "@");
    for (uint64_t address; is_record && take_hex(&line, &address);) {
        if (reader->addresses.count == MOST_FRAMES)
            return lines_refuse_depth(&reader->lines, error);
        vector_push(&reader->addresses, address);
    }
    if (!is_record || line.size)
        return lines_refuse(&reader->lines, error, -EBADMSG, reader->complaint);
    for (struct text_lines next = reader->lines; lines_next(&next) && take_prefix(&next.line, "#");
         reader->lines = next) {
        read_go_comment(reader, next.line);
        if (reader->map.stack.count > MOST_FRAMES)
            return lines_refuse_depth(&reader->lines, error);
    }
    if (!reader->map.stack.count)
        push_addresses(reader);
    struct profile_sample sample = {
        .stack = address_map_finish_stack(&reader->map),
        .labels = profile_add_labels(reader->profile, reader->labels.items, reader->labels.count),
    };
    profile_add_sample(reader->profile, sample, reader->values);
    return 0;
}

static bool ends_section(struct span line)
{
    return span_starts_with(line, "---") || address_map_starts_at(line);
}

/* What follows the records is not read as records, so files that were joined would lose some. */
static int refuse_second_profile(struct text_lines lines, struct error *error)
{
    static const char *const titles[] = {"heap profile:", "--- heapz ", "--- contention",
                                         "--- mutex:"};
    while (lines_next(&lines))
        for (size_t i = 0; i < ARRAY_COUNT(titles); i++)
            if (span_starts_with(lines.line, titles[i]))
                return lines_refuse(&lines, error, -EBADMSG,
                                    "starts a second profile; give each in a file of its own");
    return 0;
}

static int read_records(struct reader *reader, struct error *error)
{
    int result = 0;
    while (result == 0 && lines_next_content(&reader->lines) && !ends_section(reader->lines.line) &&
           !(reader->is_java && span_starts_with(reader->lines.line, "0x")))
        result = read_record(reader, error);
    return result;
}

/* Each thread is a title and then its addresses, or no addresses if they are the last thread's. */
static int read_threads(struct reader *reader, struct error *error)
{
    struct profile_sample sample = {.labels = profile_add_labels(reader->profile, NULL, 0)};
    bool has_stack = false;
    struct address_map *map = &reader->map;
    do {
        if (!span_starts_with(reader->lines.line, "--- Thread "))
            continue;
        for (struct text_lines next = reader->lines; lines_next(&next) && !ends_section(next.line);
             reader->lines = next) {
            for (struct span word; (word = take_word(&next.line)).size;) {
                uint64_t address;
                if (take_prefix(&word, "0x") && take_hex(&word, &address))
                    address_map_push(map, address - (map->stack.count > 0), NULL);
                if (map->stack.count > MOST_FRAMES)
                    return lines_refuse_depth(&next, error);
            }
        }
        has_stack |= map->stack.count > 0;
        if (map->stack.count)
            sample.stack = address_map_finish_stack(map);
        if (has_stack)
            profile_add_sample(reader->profile, sample, (const int64_t[]){1});
    } while (lines_next(&reader->lines) && !address_map_starts_at(reader->lines.line));
    return 0;
}

int legacy_text_read(struct span text, struct profile *profile, struct error *error)
{
    CLEANUP(reader_deinit) struct reader reader = {.profile = profile, .lines.rest = text};
    if (!lines_next_content(&reader.lines))
        return -ENOEXEC;
    struct span title = reader.lines.line;
    if (!start_counts(&reader, title) && !start_heap(&reader, title) &&
        !start_contention(&reader, title) && !start_threads(&reader, title) &&
        !start_java_heap(&reader, title))
        return -ENOEXEC;
    int result = refuse_second_profile(reader.lines, error);
    if (result < 0)
        return result;
    struct text_lines map = reader.lines;
    while (lines_next(&map) && !address_map_starts_at(map.line))
        continue;
    if (reader.is_java)
        address_map_init_java(&reader.map, profile, reader.lines.rest);
    else
        address_map_init(&reader.map, profile, map.rest);
    return reader.take_values ? read_records(&reader, error) : read_threads(&reader, error);
}
