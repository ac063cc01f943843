/*
 * A sample is "COMMAND PID/TID [CPU] TIME: PERIOD EVENT: ...", and then a line for each frame:
 * "ADDRESS FUNCTION+OFFSET (BINARY)". Without a call chain, the one frame ends the first line.
 */
#include "profile/formats/perf_lines.h"

#include <ctype.h>
#include <errno.h>

#include "base/clock.h"

enum {
    MOST_HEADING_WORDS = 16 /* up to the time; a command has at most 15 characters */
};

static bool is_number(struct span word, int64_t *number)
{
    return take_decimal(&word, number) && !word.size;
}

/* "1234.567890:" */
static bool is_time(struct span word, int64_t *time)
{
    int64_t seconds;
    if (!take_suffix(&word, ":") || !take_decimal(&word, &seconds) || !take_prefix(&word, ".") ||
        seconds < 0 || seconds >= INT64_MAX / SECOND)
        return false;
    int64_t nanoseconds = 0;
    int64_t weight = SECOND;
    for (size_t i = 0; i < word.size; i++) {
        if (!isdigit(word.data[i]))
            return false;
        nanoseconds += (word.data[i] - '0') * (weight /= 10);
    }
    *time = seconds * SECOND + nanoseconds;
    return true;
}

static bool is_event(struct span word)
{
    return word.size > 1 && word.data[word.size - 1] == ':';
}

static bool is_cpu(struct span word)
{
    int64_t cpu;
    return take_prefix(&word, "[") && take_suffix(&word, "]") && is_number(word, &cpu);
}

static bool read_ids(struct span word, struct perf_heading *heading)
{
    int64_t first;
    if (!take_decimal(&word, &first))
        return false;
    if (!word.size) {
        heading->tid = first;
        return true;
    }
    if (!take_prefix(&word, "/") || !is_number(word, &heading->tid))
        return false;
    heading->pid = first;
    return true;
}

/* A command may have spaces and digits in it, so these fields are taken from the right. */
static void read_task(const struct span *words, size_t count, struct perf_heading *heading)
{
    if (count && is_cpu(words[count - 1]))
        count--;
    if (count && read_ids(words[count - 1], heading))
        count--;
    if (count)
        heading->command = (struct span){words[0].data, words[count - 1].data +
                                                            words[count - 1].size - words[0].data};
}

static void read_event(struct span rest, struct perf_heading *heading)
{
    heading->rest = rest;
    struct span word = take_word(&rest);
    int64_t period = -1;
    if (is_number(word, &period))
        word = take_word(&rest);
    if (is_event(word)) {
        heading->event = span_slice(word, 0, word.size - 1);
        heading->rest = rest;
    }
    if (is_event(word) || !word.size) {
        heading->period = period;
        heading->rest = rest;
    }
}

/* The time anchors the other fields. Without one, only a line that ends in an event will do. */
static bool read_heading(const struct text_lines *lines, struct perf_heading *heading)
{
    *heading = (struct perf_heading){.pid = -1, .tid = -1, .time = -1, .period = -1};
    if (lines->starts_with_tab && lines->line.data[lines->line.size - 1] == ')')
        return false;
    struct span words[MOST_HEADING_WORDS];
    struct span rest = lines->line;
    size_t count = 0;
    for (; rest.size && count < MOST_HEADING_WORDS; count++) {
        words[count] = take_word(&rest);
        if (is_time(words[count], &heading->time)) {
            read_task(words, count, heading);
            read_event(rest, heading);
            return true;
        }
    }
    if (!count || rest.size || !is_event(words[--count]))
        return false;
    heading->event = span_slice(words[count], 0, words[count].size - 1);
    struct perf_heading ids = {0};
    int64_t period;
    if (count > 1 && is_number(words[count - 1], &period) &&
        (is_cpu(words[count - 2]) || read_ids(words[count - 2], &ids))) {
        heading->period = period;
        count--;
    }
    read_task(words, count, heading);
    return true;
}

/* Both a function's name and a path may have parentheses of their own. */
static struct span take_binary(struct span *text)
{
    if (!text->size || text->data[text->size - 1] != ')')
        return (struct span){0};
    size_t depth = 0;
    for (size_t at = text->size; at-- > 0;) {
        depth += (text->data[at] == ')') - (text->data[at] == '(');
        if (depth)
            continue;
        if (at && !isblank(text->data[at - 1]))
            break;
        struct span binary = span_slice(*text, at + 1, text->size - at - 2);
        *text = span_trim(span_slice(*text, 0, at));
        return binary;
    }
    return (struct span){0};
}

static bool read_frame(struct span line, struct perf_frame *frame)
{
    *frame = (struct perf_frame){0};
    struct span address = take_word(&line);
    if (!take_hex(&address, &frame->address) || address.size)
        return false;
    frame->is_inlined = take_suffix(&line, " (inlined)");
    if (!frame->is_inlined)
        frame->binary = take_binary(&line);
    if (span_starts_with(frame->binary, "[unknown]"))
        frame->binary.size = 0;
    take_suffix(&frame->binary, " (deleted)");
    drop_offset(&line);
    if (!span_starts_with(line, "[unknown]"))
        frame->name = line;
    return true;
}

/* What `-F +srcline` prints below a frame: "FILE:LINE", or "BINARY[ADDRESS]" if it has none. */
static bool read_source_line(struct span line, struct perf_frame *frame)
{
    frame->is_inlined |= take_suffix(&line, " (inlined)");
    uint32_t number;
    if (!take_line_number(&line, &number))
        return take_suffix(&line, "]") || span_starts_with(line, "??");
    if (number && line.size) {
        frame->file = line;
        frame->line = number;
    }
    return true;
}

bool perf_lines_detect(struct span text)
{
    struct text_lines lines = {.rest = text};
    struct perf_heading heading;
    struct perf_frame frame;
    if (!lines_next_content(&lines) || !read_heading(&lines, &heading))
        return false;
    return (heading.time >= 0 && (heading.tid >= 0 || heading.event.size)) ||
           span_contains(lines.line, "PERF_RECORD_") ||
           (lines_next(&lines) && lines.starts_with_tab && read_frame(lines.line, &frame));
}

/* Those that the --show-*-events options add. */
static bool is_side_record(struct span line)
{
    return span_contains(line, ": PERF_RECORD_") || span_starts_with(line, "PERF_RECORD_");
}

/* A text that was cut off may end in half a name. */
static bool is_cut_short(const struct text_lines *lines, const struct perf_sample *sample,
                         const struct perf_frame *frame)
{
    return !lines->rest.size && !frame->binary.size && !frame->is_inlined &&
           lines->line.data[lines->line.size - 1] != ')' && sample->frames.count &&
           sample->frames.items[0].binary.size;
}

int perf_lines_next(struct text_lines *lines, struct perf_sample *sample, struct error *error)
{
    static const char complaint[] = "is neither a sample nor a frame of 'perf script'";
    do {
        if (!lines_next_content(lines))
            return 0;
    } while (is_side_record(lines->line));
    if (!read_heading(lines, &sample->heading))
        return lines_refuse(lines, error, -EBADMSG, complaint);

    struct perf_frame frame;
    sample->frames.count = 0;
    sample->has_call_chain = false;
    if (read_frame(sample->heading.rest, &frame) && (frame.name.size || frame.binary.size))
        vector_push(&sample->frames, frame);
    struct perf_heading following;
    for (struct text_lines next = *lines; lines_next_content(&next) && !is_side_record(next.line) &&
                                          !read_heading(&next, &following);
         *lines = next) {
        if (read_frame(next.line, &frame)) {
            sample->frames.count = sample->has_call_chain ? sample->frames.count : 0;
            sample->has_call_chain = true;
            if (is_cut_short(&next, sample, &frame))
                return lines_refuse(&next, error, -EBADMSG, "is cut short");
            if (sample->frames.count == MOST_FRAMES)
                return lines_refuse_depth(&next, error);
            vector_push(&sample->frames, frame);
        } else if (!sample->frames.count ||
                   !read_source_line(next.line, &sample->frames.items[sample->frames.count - 1])) {
            return lines_refuse(&next, error, -EBADMSG, complaint);
        }
    }
    return 1;
}
