#include "profile/formats/folded_read.h"

#include <errno.h>
#include <sys/param.h>

#include "profile/formats/text_lines.h"
#include "profile/values.h"

enum {
    MOST_INLINED = 64, /* in one location; more become frames of their own */
    MOST_DECIMALS = 6, /* further ones are rounded off */
};

/* As it is written. */
struct count {
    bool is_negative;
    struct span whole;
    struct span fraction; /* without the zeroes that end it */
    size_t decimals;      /* with them */
};

struct reader {
    struct profile *profile;
    bool is_differential;
    size_t decimals; /* 0, 3 or 6 */
    bool points_are_ambiguous;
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

static size_t count_digits(struct span text)
{
    size_t count = 0;
    while (count < text.size && text.data[count] >= '0' && text.data[count] <= '9')
        count++;
    return count;
}

/* Takes the last word off a line. -EINVAL if it is no number; -ERANGE if it is not a usable one. */
static int take_count(struct span *line, struct count *count)
{
    struct span rest = *line;
    while (rest.size && rest.data[rest.size - 1] &&
           strchr("0123456789.,", rest.data[rest.size - 1]))
        rest.size--;
    *count = (struct count){.is_negative = take_suffix(&rest, "-")};
    struct span word = span_from(*line, rest.size + count->is_negative);
    count->whole = span_slice(word, 0, count_digits(word));
    if (!count->whole.size || !take_padding(&rest))
        return -EINVAL;
    word = span_from(word, count->whole.size);
    if (word.size && (!take_prefix(&word, ".") || count_digits(word) != word.size))
        return -ERANGE;
    count->decimals = word.size;
    while (take_suffix(&word, "0"))
        continue;
    count->fraction = word;
    *line = span_trim(rest);
    return 0;
}

/* Whether "1.200" might be twelve hundred, as much of Europe writes it. */
static bool may_be_grouped(const struct count *count)
{
    return count->decimals == 3 && count->whole.size <= 3 && count->whole.data[0] != '0';
}

static int take_value(const struct reader *reader, struct span *line, int64_t *value)
{
    struct count count;
    int result = take_count(line, &count);
    if (result < 0)
        return result;
    if (reader->points_are_ambiguous && may_be_grouped(&count))
        return -EDOM;
    if (!take_decimal(&count.whole, value))
        return -ERANGE;
    const struct span fraction = count.fraction;
    for (size_t i = 0; i < reader->decimals; i++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, i < fraction.size ? fraction.data[i] - '0' : 0, value))
            return -ERANGE;
    if (fraction.size > reader->decimals && fraction.data[reader->decimals] >= '5' &&
        __builtin_add_overflow(*value, 1, value))
        return -ERANGE;
    *value = count.is_negative ? -*value : *value;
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
    else if (span_starts_with(name, INCOMPLETE_PREFIX))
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
        vector_push(&reader->locations, add_location(reader->profile, span_trim(text)));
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
    int result = take_value(reader, &line, &values[reader->is_differential]);
    if (result == 0 && reader->is_differential)
        result = take_value(reader, &line, &values[0]);
    return result < 0 ? result : add_stack(reader, line, values);
}

/* As difffolded.pl writes it: every line has two counts. A lone line may just end in a number. */
static bool is_differential(struct span text)
{
    size_t line_count = 0;
    bool has_fractions[2] = {false};
    for (struct text_lines lines = {.rest = text}; lines_next_content(&lines); line_count++) {
        for (int column = 0; column < 2; column++) {
            struct count count;
            if (take_count(&lines.line, &count) < 0)
                return false;
            has_fractions[column] |= count.decimals > 2 || count.fraction.size;
        }
    }
    /* In "Python 3.11 25", the fraction is part of a name. */
    return line_count > 1 && (has_fractions[0] || !has_fractions[1]);
}

/* Finds how many decimals the counts need. Returns false if no line ends in one. */
static bool survey_counts(struct reader *reader, struct span text)
{
    size_t counts = 0;
    size_t with_three_decimals = 0;
    bool is_settled = false; /* by a count that grouping in thousands cannot give */
    for (struct text_lines lines = {.rest = text}; lines_next_content(&lines);) {
        for (int column = 0; column <= reader->is_differential; column++) {
            struct count count;
            int result = take_count(&lines.line, &count);
            counts += result != -EINVAL;
            if (result < 0)
                break;
            reader->decimals = MAX(reader->decimals, MIN(count.fraction.size, MOST_DECIMALS));
            with_three_decimals += count.decimals == 3;
            is_settled |= count.decimals && !may_be_grouped(&count);
        }
    }
    reader->decimals = roundup(reader->decimals, 3);
    reader->points_are_ambiguous = !is_settled && (counts == 1 || with_three_decimals < counts);
    return counts;
}

static int describe_fault(struct error *error, int code, const struct text_lines *lines)
{
    if (code == -E2BIG)
        return lines_refuse_depth(lines, error);
    const char *complaint = "is not a folded stack, which reads \"root;...;leaf COUNT\"";
    if (code == -ERANGE)
        complaint = "has a count that is not a plain number such as 1200 or 0.25, or is too large";
    if (code == -EDOM)
        complaint = "has a point that may group thousands; remove it, or add a 0 to a fraction";
    return lines_refuse(lines, error, code, complaint);
}

int folded_read(struct span text, struct profile *profile, struct error *error)
{
    CLEANUP(reader_deinit)
    struct reader reader = {.profile = profile, .is_differential = is_differential(text)};
    if (!survey_counts(&reader, text))
        return -ENOEXEC;
    const char *unit = !reader.decimals       ? "count"
                       : reader.decimals == 3 ? UNIT_THOUSANDTHS
                                              : UNIT_MILLIONTHS;
    if (reader.is_differential) {
        profile_add_sample_type(profile, "before", unit);
        vector_push(&profile->comments,
                    profile_add_string(profile, "Read as differential: two counts on every line"));
    }
    profile_add_sample_type(profile, "samples", unit);
    add_mapping(profile, ""); /* a frame without any mapping would pass for a note */

    for (struct text_lines lines = {.rest = text}; lines_next_content(&lines);) {
        int result = read_line(&reader, lines.line);
        if (result < 0)
            return describe_fault(error, result, &lines);
    }
    return 0;
}
