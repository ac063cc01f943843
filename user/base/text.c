#include "base/text.h"

#include <resolv.h>
#include <unistr.h>

bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; prefixes && *prefixes; prefixes++)
        if (starts_with(text, *prefixes))
            return true;
    return false;
}

size_t text_character_length(const char *text)
{
    ucs4_t code;
    int length = u8_strmbtouc(&code, (const uint8_t *)text);
    return length < 0 ? 0 : length;
}

struct span text_as_utf8(struct span bytes, byte_vector *converted)
{
    struct cursor cursor = cursor_at(bytes, 0);
    uint16_t mark = cursor_u16(&cursor);
    if (mark != 0xfeff && mark != 0xfffe)
        return bytes;
    size_t count = bytes.size / sizeof(uint16_t);
    AUTO_FREE uint16_t *units = must_calloc(count, sizeof(*units));
    if (mark == 0xfffe)
        swab(bytes.data, units, count * sizeof(*units));
    else
        memcpy(units, bytes.data, count * sizeof(*units));
    /* iconv has no modules in a static build, and u16_to_u8 refuses a file for one bad unit. */
    vector_reserve(converted, count * 3);
    for (size_t at = 0; at < count;) {
        ucs4_t code;
        at += u16_mbtouc(&code, units + at, count - at);
        converted->count += u8_uctomb(converted->items + converted->count, code, 4);
    }
    return (struct span){converted->items, converted->count};
}

char *text_make_printable(char *text)
{
    for (uint8_t *at = (uint8_t *)text; *at;) {
        size_t length = text_character_length((const char *)at);
        bool is_control = at[0] < 0x20 || at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0);
        if (!length || is_control) {
            length = length ? length : 1;
            memset(at, '?', length);
        }
        at += length;
    }
    return text;
}

char *text_base64(struct span bytes)
{
    size_t room = bytes.size / 3 * 4 + sizeof("AA==");
    char *text = must_calloc(room, 1);
    b64_ntop(bytes.data, bytes.size, text, room);
    return text;
}
