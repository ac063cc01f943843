#include "views/json.h"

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
