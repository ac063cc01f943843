/*
 * Lines and words of a text file as editors save it: with any line ending, byte-order marks and
 * stray spaces. Each take_ function shortens its span only when it finds what it is after.
 */
#pragma once

#include "base/cursor.h"
#include "base/log.h"

enum {
    MOST_FRAMES = 1 << 16 /* in a stack of any text form */
};

struct text_lines {
    struct span rest;
    struct span line; /* trimmed, and never empty */
    size_t number;
    bool starts_with_tab;
};

/* Steps to the next line that is not blank. Start from (struct text_lines){.rest = text}. */
bool lines_next(struct text_lines *lines);
/* Skips comments too, which start with '#'. */
bool lines_next_content(struct text_lines *lines);

/* Describes the current line, as in `line 3 ("a;c") ` followed by the complaint. */
int lines_refuse(const struct text_lines *lines, struct error *error, int code,
                 const char *complaint);
int lines_refuse_depth(const struct text_lines *lines, struct error *error);

struct span span_trim(struct span text);
bool span_starts_with(struct span text, const char *prefix);
bool span_contains(struct span text, const char *part);

bool take_prefix(struct span *text, const char *prefix);
bool take_suffix(struct span *text, const char *suffix);
/* One space of any kind, from the end. */
bool take_padding(struct span *text);
/* The first word, with the blanks around it. It is empty at the end of the text. */
struct span take_word(struct span *text);

/* These skip blanks first. A number must fit its type, and a hexadecimal one may have "0x". */
bool take_token(struct span *text, const char *token);
bool take_decimal(struct span *text, int64_t *number);
bool take_hex(struct span *text, uint64_t *number);
/* Splits "FILE:LINE", leaving the file. */
bool take_line_number(struct span *place, uint32_t *number);
/* The "+0x1f" that follows a function's name. */
void drop_offset(struct span *name);
