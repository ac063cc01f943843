/* Writes JSON: strings from a target's raw text, and the objects and arrays around them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* With its quotes. Always valid UTF-8, and safe inside an HTML script element. */
void json_write_string(FILE *stream, const char *text);

/*
 * Places the commas, and gives a line to each member of the outermost value and to each row of its
 * tables. Set only `stream`. A `key` is NULL for the outermost value and inside an array.
 */
struct json {
    FILE *stream;
    unsigned depth;
    bool follows_value;
    bool is_in_table;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* NULL is written as null, and so is a number that is not finite. */
void json_string(struct json *json, const char *key, const char *text);
void json_integer(struct json *json, const char *key, int64_t number);
void json_number(struct json *json, const char *key, double number);
void json_boolean(struct json *json, const char *key, bool truth);
