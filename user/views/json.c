#include "views/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

void json_write_string(FILE *stream, const char *text)
{
    fputc('"', stream);
    while (*text) {
        size_t length = text_character_length(text);
        unsigned char byte = *text;
        if (!length)
            fputs("\\ufffd", stream);
        else if (byte == '"' || byte == '\\')
            fprintf(stream, "\\%c", byte);
        else if (byte < 0x20 || strchr("<>&\x7f", byte))
            fprintf(stream, "\\u%04x", byte);
        else if (byte == 0xc2 && (unsigned char)text[1] < 0xa0)
            fprintf(stream, "\\u%04x", (unsigned char)text[1]);
        else
            fwrite(text, 1, length, stream);
        text += length ? length : 1;
    }
    fputc('"', stream);
}

static bool has_own_lines(const struct json *json)
{
    return json->depth == 1 || (json->depth == 2 && json->is_in_table);
}

static void begin_value(struct json *json, const char *key)
{
    if (json->follows_value)
        fputs(has_own_lines(json) ? "," : ", ", json->stream);
    if (has_own_lines(json))
        fprintf(json->stream, "\n%*s", 2 * (int)json->depth, "");
    if (key) {
        json_write_string(json->stream, key);
        fputs(": ", json->stream);
    }
    json->follows_value = true;
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    fputc(bracket, json->stream);
    json->follows_value = false;
    if (++json->depth == 2)
        json->is_in_table = bracket == '[';
}

static void close_bracket(struct json *json, char bracket)
{
    if (has_own_lines(json) && json->follows_value)
        fprintf(json->stream, "\n%*s", 2 * (int)json->depth - 2, "");
    fputc(bracket, json->stream);
    json->follows_value = true;
    if (--json->depth == 0)
        fputc('\n', json->stream);
}

void json_begin_object(struct json *json, const char *key)
{
    open_bracket(json, key, '{');
}

void json_end_object(struct json *json)
{
    close_bracket(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    open_bracket(json, key, '[');
}

void json_end_array(struct json *json)
{
    close_bracket(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        json_write_string(json->stream, text);
    else
        fputs("null", json->stream);
}

void json_integer(struct json *json, const char *key, int64_t number)
{
    begin_value(json, key);
    fprintf(json->stream, "%" PRId64, number);
}

void json_number(struct json *json, const char *key, double number)
{
    begin_value(json, key);
    if (isfinite(number))
        fprintf(json->stream, "%.15g", number);
    else
        fputs("null", json->stream);
}

void json_boolean(struct json *json, const char *key, bool truth)
{
    begin_value(json, key);
    fputs(truth ? "true" : "false", json->stream);
}
