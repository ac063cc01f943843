#include "runtimes/python/objects.h"

#include <sys/param.h>

#include "bpf/runtimes/python/code.h"

/* From the end of an object's header. */
enum {
    OBJECT_TYPE = -8,
    DICT_KEYS = 16,
    DICT_VALUES = 24,
    TYPE_SIZE = 16,
    TYPE_DICT_OFFSET = 272,
};

enum {
    VALUES_HEADER = 8, /* from 3.13 */
    MOST_ATTRIBUTES = 64,
    MOST_KEYS = 2048,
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
    size_t width = form & PYTHON_STRING_WIDTH;
    size_t length =
        MIN(chain_word(chain, string + layout->object_header + PYTHON_LENGTH), PYTHON_MAX_TEXT);
    /* An instance of a subclass of str keeps its characters elsewhere. */
    uint64_t data = !(form & PYTHON_STRING_IS_COMPACT)
                        ? chain_word(chain, string + layout->unicode_header)
                    : form & PYTHON_STRING_IS_ASCII ? string + layout->ascii_header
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

bool python_string_is(struct chain *chain, uint64_t string, const char *text)
{
    if (chain_word(chain, string + python_of(chain)->layout.object_header) > strlen(text))
        return false;
    AUTO_FREE char *found = python_read_string(chain, string);
    return found && strcmp(found, text) == 0;
}

static uint64_t field(struct chain *chain, uint64_t object, int offset)
{
    return target_memory_word(chain->memory, object,
                              python_of(chain)->layout.object_header + offset);
}

uint64_t python_type_of(struct chain *chain, uint64_t object)
{
    return field(chain, object, OBJECT_TYPE);
}

/* The entries of a dictionary's keys. Each ends with its key and its value. */
struct entries {
    uint64_t first_key;
    uint64_t count;
    uint64_t size;
};

static struct entries entries_of(struct chain *chain, uint64_t keys)
{
    uint64_t shape = chain_word(chain, keys + 8);
    if (python_of(chain)->minor <= 10) {
        uint64_t index_width = shape <= UINT8_MAX ? 1 : shape <= UINT16_MAX ? 2 : 4;
        return (struct entries){keys + 40 + shape * index_width + 8, chain_word(chain, keys + 32),
                                24};
    }
    bool has_hashes = (shape >> 16 & 0xff) == 0;
    return (struct entries){keys + 32 + (1ULL << (shape >> 8 & 0x3f)) + (has_hashes ? 8 : 0),
                            chain_word(chain, keys + 24), has_hashes ? 24 : 16};
}

/* By `text`, or without one by `key`. Instances that share their keys have their own `values`. */
static uint64_t look_up(struct chain *chain, uint64_t keys, uint64_t values, uint64_t key,
                        const char *text)
{
    struct entries entries = keys ? entries_of(chain, keys) : (struct entries){0};
    for (uint64_t i = 0; i < MIN(entries.count, text ? MOST_ATTRIBUTES : MOST_KEYS); i++) {
        uint64_t place = entries.first_key + i * entries.size;
        uint64_t found = chain_word(chain, place);
        if (found && (text ? python_string_is(chain, found, text) : found == key))
            return chain_word(chain, values ? values + i * sizeof(uint64_t) : place + 8);
    }
    return 0;
}

static uint64_t look_up_in_dict(struct chain *chain, uint64_t dict, uint64_t key, const char *text)
{
    uint64_t values = field(chain, dict, DICT_VALUES);
    return look_up(chain, field(chain, dict, DICT_KEYS),
                   values && python_of(chain)->minor >= 13 ? values + VALUES_HEADER : values, key,
                   text);
}

uint64_t python_dict_item(struct chain *chain, uint64_t dict, uint64_t key)
{
    return look_up_in_dict(chain, dict, key, NULL);
}

/* From 3.11 an instance has a dictionary only once something has asked for one. */
uint64_t python_attribute(struct chain *chain, uint64_t object, const char *name)
{
    const struct python_binary *python = python_of(chain);
    uint64_t type = python_type_of(chain, object);
    int64_t dict_offset = python->minor <= 10        ? (int64_t)field(chain, type, TYPE_DICT_OFFSET)
                          : python->is_free_threaded ? -8
                                                     : -24;
    uint64_t dict = target_memory_word(chain->memory, object, dict_offset);
    bool is_tagged_as_values = python->minor == 12 && dict & 1;
    if (python->minor <= 10 || (dict && !is_tagged_as_values))
        return look_up_in_dict(chain, dict, 0, name);
    uint64_t values = python->minor == 11 ? chain_word(chain, object - 32)
                      : python->minor == 12
                          ? dict + 1
                          : object + field(chain, type, TYPE_SIZE) + VALUES_HEADER;
    int shared_keys = python->minor == 11 ? 856 : python->minor <= 14 ? 864 : 872;
    return look_up(chain, field(chain, type, shared_keys), values, 0, name);
}

uint64_t python_first_local(struct chain *chain, uint64_t frame)
{
    return chain_word(chain, frame + python_locals_offset(python_of(chain))) &
           ~PYTHON_REFERENCE_TAGS;
}
