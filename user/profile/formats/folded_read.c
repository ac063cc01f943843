#include "profile/formats/folded_read.h"

#include <errno.h>

#include "base/text.h"

enum {
    MOST_FRAMES = 1 << 16,
    MOST_INLINED = 64, /* in one location; more become frames of their own */
    QUOTED_LENGTH = 40,
};

struct reader {
    struct profile *profile;
    bool is_differential;
    struct interner spellings; /* of frames, with their suffixes */
    u32_vector locations;      /* by spelling */
    u32_vector stack;          /* root first, until the line ends */
    VECTOR(struct profile_line) lines;
};

static void reader_deinit(struct reader *reader)
{
    interner_deinit(&reader->spellings);
    vector_deinit(&reader->locations);
    vector_deinit(&reader->stack);
    vector_deinit(&reader->lines);
}

static bool starts_with(struct span text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static bool take_suffix(struct span *text, const char *suffix)
{
    size_t length = strlen(suffix);
    if (text->size < length || memcmp(text->data + text->size - length, suffix, length) != 0)
        return false;
    text->size -= length;
    return true;
}

/* Besides spaces: a byte-order mark, also where files were joined, and DOS's end-of-file mark. */
static const char *const padding[] = {" ", "\t", "\f", "\x1a", "\u00a0", "\ufeff"};

static bool take_padding(struct span *text)
{
    for (size_t i = 0; i < ARRAY_COUNT(padding); i++)
        if (take_suffix(text, padding[i]))
            return true;
    return false;
}

static struct span trim(struct span text)
{
    while (take_padding(&text))
        continue;
    for (size_t i = 0; i < ARRAY_COUNT(padding);) {
        bool found = starts_with(text, padding[i]);
        text = found ? span_from(text, strlen(padding[i])) : text;
        i = found ? 0 : i + 1;
    }
    return text;
}

/* Skips blank lines and comments. */
static bool next_line(struct cursor *cursor, size_t *number, struct span *line)
{
    while (cursor_remaining(cursor)) {
        struct span rest = span_from(cursor->bytes, cursor->position);
        size_t length = 0;
        while (length < rest.size && rest.data[length] != '\n' && rest.data[length] != '\r')
            length++;
        *line = trim(cursor_bytes(cursor, length));
        while (starts_with(span_from(cursor->bytes, cursor->position), "\r\r\n"))
            cursor->position++;
        cursor_bytes(cursor, starts_with(span_from(cursor->bytes, cursor->position), "\r\n")
                                 ? 2
                                 : cursor_remaining(cursor) > 0);
        ++*number;
        if (line->size && line->data[0] != '#')
            return true;
    }
    return false;
}

/* Takes the last word off a line. -EINVAL if it is no number; -ERANGE if it is not a usable one. */
static int take_count(struct span *line, int64_t *count)
{
    struct span rest = *line;
    while (rest.size && rest.data[rest.size - 1] &&
           strchr("0123456789.,", rest.data[rest.size - 1]))
        rest.size--;
    bool is_negative = take_suffix(&rest, "-");
    struct span word = span_from(*line, rest.size + is_negative);
    if (!word.size || word.data[0] < '0' || !take_padding(&rest))
        return -EINVAL;
    /* "12.0" is twelve, but "12.000" may be twelve thousand. */
    if (!take_suffix(&word, ".0"))
        take_suffix(&word, ".00");
    *count = 0;
    for (size_t i = 0; i < word.size; i++)
        if (word.data[i] < '0' || __builtin_mul_overflow(*count, 10, count) ||
            __builtin_add_overflow(*count, word.data[i] - '0', count))
            return -ERANGE;
    *count = is_negative ? -*count : *count;
    *line = trim(rest);
    return 0;
}

static uint32_t add_mapping(struct profile *profile, const char *file)
{
    struct profile_mapping mapping = {.file = profile_add_string(profile, file),
                                      .flags = MAPPING_HAS_FUNCTIONS};
    return profile_add_mapping(profile, &mapping);
}

static uint32_t add_location(struct profile *profile, struct span name)
{
    uint32_t mapping = 0;
    if (take_suffix(&name, "_[k]"))
        mapping = add_mapping(profile, MAPPING_KERNEL);
    else if (take_suffix(&name, "_[j]"))
        mapping = add_mapping(profile, MAPPING_JIT);
    else if (starts_with(name, INCOMPLETE_PREFIX))
        mapping = PROFILE_NO_MAPPING;
    struct profile_function function = {
        .name = name.size ? interner_add(&profile->strings, name.data, name.size)
                          : profile_add_string(profile, "[unknown]")};
    struct profile_line line = {.function = profile_add_function(profile, &function)};
    return profile_add_location(profile, mapping, 0, &line, 1);
}

/* pprof keeps an inlined call in its caller's location. */
static void inline_last_frame(struct reader *reader)
{
    uint32_t *last = &reader->stack.items[reader->stack.count - 1];
    const struct profile_location *caller = profile_location(reader->profile, last[-1]);
    if (caller->line_count >= MOST_INLINED)
        return;
    reader->lines.count = 0;
    vector_push(&reader->lines, profile_location(reader->profile, *last)->lines[0]);
    vector_append(&reader->lines, caller->lines, caller->line_count);
    last[-1] = profile_add_location(reader->profile, caller->mapping, 0, reader->lines.items,
                                    reader->lines.count);
    reader->stack.count--;
}

static void add_frame(struct reader *reader, struct span text)
{
    uint32_t spelling = interner_add(&reader->spellings, text.data, text.size);
    bool is_inlined = take_suffix(&text, "_[i]");
    if (spelling == reader->locations.count)
        vector_push(&reader->locations, add_location(reader->profile, trim(text)));
    vector_push(&reader->stack, reader->locations.items[spelling]);
    if (is_inlined && reader->stack.count > 1)
        inline_last_frame(reader);
}

static int add_stack(struct reader *reader, struct span frames, const int64_t *values)
{
    reader->stack.count = 0;
    for (size_t count = 0; frames.size; count++) {
        if (count == MOST_FRAMES)
            return -E2BIG;
        const uint8_t *end = memchr(frames.data, ';', frames.size);
        size_t length = end ? (size_t)(end - frames.data) : frames.size;
        add_frame(reader, span_slice(frames, 0, length));
        frames = span_from(frames, length + 1);
    }
    uint32_t *locations = reader->stack.items;
    for (size_t i = 0, count = reader->stack.count; i < count / 2; i++)
        locations[count - 1 - i] = TAKE(locations[i], locations[count - 1 - i]);
    struct profile_sample sample = {
        .stack = profile_add_stack(reader->profile, locations, reader->stack.count),
        .labels = profile_add_labels(reader->profile, NULL, 0),
    };
    profile_add_sample(reader->profile, sample, values);
    return 0;
}

static int read_line(struct reader *reader, struct span line)
{
    int64_t values[2] = {0};
    int result = take_count(&line, &values[reader->is_differential]);
    if (result == 0 && reader->is_differential)
        result = take_count(&line, &values[0]);
    return result < 0 ? result : add_stack(reader, line, values);
}

/* As difffolded.pl writes it: every line has two counts. A lone line may just end in a number. */
static bool is_differential(struct span text)
{
    struct cursor cursor = cursor_at(text, 0);
    size_t number = 0;
    size_t count = 0;
    int64_t value;
    for (struct span line; next_line(&cursor, &number, &line); count++)
        for (int column = 0; column < 2; column++)
            if (take_count(&line, &value) < 0)
                return false;
    return count > 1;
}

static bool has_stack_line(struct span text)
{
    struct cursor cursor = cursor_at(text, 0);
    size_t number = 0;
    int64_t value;
    for (struct span line; next_line(&cursor, &number, &line);)
        if (take_count(&line, &value) != -EINVAL)
            return true;
    return false;
}

static int describe_fault(struct error *error, int code, size_t number, struct span line)
{
    if (code == -E2BIG)
        return error_set(error, code, "line %zu has more than %d frames", number, MOST_FRAMES);
    size_t skipped = line.size > QUOTED_LENGTH ? line.size - QUOTED_LENGTH : 0;
    return error_set(error, code, "line %zu (\"%s%.*s\") %s", number, skipped ? "..." : "",
                     (int)(line.size - skipped), (const char *)line.data + skipped,
                     code == -ERANGE
                         ? "has a count that is not a plain whole number of 63 bits"
                         : "is not a folded stack, which reads \"root;...;leaf COUNT\"");
}

int folded_read(struct span bytes, struct profile *profile, struct error *error)
{
    AUTO_VECTOR byte_vector converted = {0};
    struct span text = text_as_utf8(bytes, &converted);
    if (!text.size || memchr(text.data, '\0', text.size) || !has_stack_line(text))
        return error_set(error, -ENOEXEC, "it has no folded stacks");

    CLEANUP(reader_deinit)
    struct reader reader = {.profile = profile, .is_differential = is_differential(text)};
    if (reader.is_differential) {
        profile_add_sample_type(profile, "before", "count");
        vector_push(&profile->comments,
                    profile_add_string(profile, "Read as differential: two counts on every line"));
    }
    profile_add_sample_type(profile, "samples", "count");
    add_mapping(profile, ""); /* a frame without any mapping would pass for a note */

    struct cursor cursor = cursor_at(text, 0);
    size_t number = 0;
    for (struct span line; next_line(&cursor, &number, &line);) {
        int result = read_line(&reader, line);
        if (result < 0)
            return describe_fault(error, result, number, line);
    }
    return 0;
}
