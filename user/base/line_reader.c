#include "base/line_reader.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

void line_reader_init(struct line_reader *reader, int descriptor, uint64_t offset, uint64_t limit)
{
    reader->descriptor = descriptor;
    reader->limit = limit;
    reader->line_offset = reader->next_offset = offset;
    reader->start = reader->end = 0;
}

char *line_reader_next(struct line_reader *reader)
{
    for (uint64_t skipped = 0;;) {
        char *line = reader->buffer + reader->start;
        size_t held = reader->end - reader->start;
        char *newline = memchr(line, '\n', held);
        if (newline) {
            *newline = '\0';
            reader->start += newline + 1 - line;
            reader->line_offset = reader->next_offset;
            reader->next_offset += skipped + (newline + 1 - line);
            return skipped ? newline : line;
        }
        if (held == LINE_READER_SIZE) {
            skipped += held;
            held = 0;
        }
        memmove(reader->buffer, line, held);
        reader->start = 0;
        reader->end = held;
        uint64_t offset = reader->next_offset + skipped + held;
        if (offset >= reader->limit || skipped > LINE_READER_MAX_SKIPPED)
            return NULL;
        ssize_t got = pread(reader->descriptor, reader->buffer + held,
                            MIN(LINE_READER_SIZE - held, reader->limit - offset), offset);
        if (got <= 0)
            return NULL;
        reader->end += got;
    }
}

static int hex_digit(char character)
{
    if (character >= '0' && character <= '9')
        return character - '0';
    int letter = character | 0x20;
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

bool parse_hex_field(char **text, uint64_t *value)
{
    char *first = *text + ((*text)[0] == '0' && (*text)[1] == 'x' ? 2 : 0);
    char *at = first;
    uint64_t number = 0;
    for (int digit; (digit = hex_digit(*at)) >= 0 && number >> 60 == 0; at++)
        number = number << 4 | digit;
    if (at == first || (*at && *at != ' ' && *at != '\t'))
        return false;
    while (*at == ' ' || *at == '\t')
        at++;
    *text = at;
    *value = number;
    return true;
}
