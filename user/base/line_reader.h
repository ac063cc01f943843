/* Reads the lines of a file of any size in fixed memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LINE_READER_SIZE = 32 * 1024,      /* a longer line reads as an empty one */
    LINE_READER_MAX_SKIPPED = 1 << 20, /* and one longer than this ends the file */
};

struct line_reader {
    int descriptor;
    uint64_t limit;       /* nothing is read from this offset on */
    uint64_t line_offset; /* of the line last returned */
    uint64_t next_offset; /* just past it */
    size_t start;
    size_t end;
    char buffer[LINE_READER_SIZE];
};

void line_reader_init(struct line_reader *reader, int descriptor, uint64_t offset, uint64_t limit);

/* Without its newline, and valid until the next call. An unfinished last line gives NULL. */
char *line_reader_next(struct line_reader *reader);

/* Reads a hexadecimal number, with or without "0x", and the blanks after it. */
bool parse_hex_field(char **text, uint64_t *value);
