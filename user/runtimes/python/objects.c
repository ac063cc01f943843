#include "runtimes/python/objects.h"

#include <sys/param.h>

#include "bpf/runtimes/python/code.h"

enum {
    STRING_WIDTH = 7,
    STRING_IS_COMPACT = 8,
    STRING_IS_ASCII = 16,
};

/* A lone surrogate stands for a byte of a path that was not UTF-8. */
static char *as_utf8(const uint32_t *characters, size_t count)
{
    byte_vector text = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t character = characters[i];
        if (!character || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
            character = 0xfffd;
        int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
        vector_push(&text, more ? 0xff80 >> more | character >> 6 * more : character);
        while (more--)
            vector_push(&text, 0x80 | (character >> 6 * more & 0x3f));
    }
    vector_push(&text, '\0');
    return (char *)text.items;
}

char *python_read_string(struct chain *chain, uint64_t string)
{
    const struct python_layout *layout = &python_of(chain)->layout;
    uint32_t form = python_string_form(chain, string);
    size_t width = form & STRING_WIDTH;
    size_t length =
        MIN(chain_word(chain, string + layout->object_header + PYTHON_LENGTH), PYTHON_MAX_TEXT);
    /* An instance of a subclass of str keeps its characters elsewhere. */
    uint64_t data = !(form & STRING_IS_COMPACT) ? chain_word(chain, string + layout->unicode_header)
                    : form & STRING_IS_ASCII    ? string + layout->ascii_header
                                                : string + layout->unicode_header;
    uint8_t bytes[PYTHON_MAX_TEXT * sizeof(uint32_t)];
    if ((width != 1 && width != 2 && width != 4) || !chain_read(chain, data, bytes, length * width))
        return NULL;
    uint32_t characters[PYTHON_MAX_TEXT];
    struct cursor cursor = cursor_at((struct span){bytes, length * width}, 0);
    for (size_t i = 0; i < length; i++)
        characters[i] = cursor_unsigned(&cursor, width);
    return as_utf8(characters, length);
}
