/* Tells CPython's code objects apart, and copies what names them. */
#pragma once

#include "bpf/runtimes/chain_tools.h"

#define PYTHON_PRINTED_WORDS 8
#define PYTHON_REFERENCE_TAGS 3ULL

/* From the end of an object's header. */
#define PYTHON_LENGTH 0
#define PYTHON_STRING_STATE 16
#define PYTHON_BYTES_DATA 16

/* In the form of a string. */
#define PYTHON_STRING_WIDTH 7
#define PYTHON_STRING_IS_COMPACT 8
#define PYTHON_STRING_IS_ASCII 16

PORTABLE const struct python_binary *python_of(const struct chain *chain)
{
    return &chain->interpreter.binary.python;
}

PORTABLE __u32 python_string_form(struct chain *chain, __u64 string)
{
    const struct python_binary *python = python_of(chain);
    __u64 state = chain_word(chain, string + python->layout.object_header + PYTHON_STRING_STATE);
    return state >> (python->is_free_threaded ? 8 : 2) & 0x1f;
}

PORTABLE __u32 python_locals_offset(const struct python_binary *python)
{
    return python->minor == 9 ? 360 : python->minor == 10 ? 352 : python->layout.frame_size;
}

PORTABLE __u64 python_field(const __u8 *block, __u8 offset)
{
    return *(const __u64 *)(block + (offset & 0xf8));
}

PORTABLE __u32 python_int_field(const __u8 *block, __u8 offset)
{
    return *(const __u32 *)(block + (offset & 0xfc));
}

/* A hash of the length and the start of a string or bytes, whose data is at word `first`. */
PORTABLE __u64 python_fingerprint(struct chain *chain, __u64 object, int first)
{
    __u64 *words = chain->cursor.python.text;
    chain_read(chain, object + 16, words, (first + PYTHON_PRINTED_WORDS) * sizeof(__u64));
    __u64 left = words[0];
    __u64 print = left;
    for (int i = 0; i < PYTHON_PRINTED_WORDS; i++, left -= 8) {
        if (left < 8)
            return mix(print, words[first + i] & ((1ULL << 8 * left) - 1));
        print = mix(print, words[first + i]);
    }
    return print;
}

/* Of all of a string, to 3.11: paths may differ only at their ends. */
PORTABLE __u64 python_string_print(struct chain *chain, __u64 string)
{
    const struct python_layout *layout = &python_of(chain)->layout;
    __u64 *words = chain->cursor.python.text;
    __u64 print = python_fingerprint(chain, string, 4);
    __u64 form = words[PYTHON_STRING_STATE / 8] >> 2;
    __u64 size = words[0] * (form & PYTHON_STRING_WIDTH);
    int is_ascii = (form & PYTHON_STRING_IS_ASCII) != 0;
    if (!(form & PYTHON_STRING_IS_COMPACT) || (is_ascii && size <= PYTHON_PRINTED_WORDS * 8ULL))
        return print;
    size = size < PYTHON_MAX_TEXT ? size : PYTHON_MAX_TEXT - 1;
    OPAQUE(size);
    size %= PYTHON_MAX_TEXT;
    words[size / 8] = 0;
    chain_read(chain, string + (is_ascii ? layout->ascii_header : layout->unicode_header), words,
               size);
    print = size;
    for (int i = 0; i < PYTHON_MAX_TEXT / 8; i++, size -= 8) {
        print = mix(print, words[i]);
        OPAQUE(size); /* or the two bounds become one, which old verifiers cannot follow */
        if (size < 8)
            break;
    }
    return print;
}

/* Leaves the object in the cursor's `code`, and sets its `identity`. */
PORTABLE int python_read_code(struct chain *chain, __u64 address)
{
    const struct python_layout *layout = &python_of(chain)->layout;
    struct python_cursor *cursor = &chain->cursor.python;
    if (!chain_read(chain, address, cursor->code, layout->code_size))
        return 0;
    __u64 name = python_field(cursor->code, layout->code_name);
    __u64 identity =
        mix(mix(address, name), python_int_field(cursor->code, layout->code_first_line));
    if (layout->code_version) {
        identity = mix(identity, python_int_field(cursor->code, layout->code_version));
    } else {
        /* When a function is freed, the next takes its place, and its strings' places too. */
        __u64 file = python_field(cursor->code, layout->code_file);
        if (file != cursor->file)
            cursor->file_print = python_string_print(chain, file);
        cursor->file = file;
        identity = mix(mix(identity, cursor->file_print), python_fingerprint(chain, name, 4));
        identity = mix(
            identity, python_fingerprint(chain, python_field(cursor->code, layout->code_lines), 2));
    }
    cursor->code_address = address;
    cursor->identity = identity;
    return 1;
}

/* The fingerprint may have read past its end, so that much more goes with it. */
PORTABLE void python_copy_object(struct chain *chain, __u64 object, __u64 width, __u64 most)
{
    const struct python_layout *layout = &python_of(chain)->layout;
    __u64 length = chain_word(chain, object + layout->object_header + PYTHON_LENGTH);
    chain_copy(chain, object,
               layout->unicode_header + (length < most ? length : most) * width +
                   PYTHON_PRINTED_WORDS * sizeof(__u64));
}

PORTABLE void python_copy_string(struct chain *chain, __u64 string)
{
    python_copy_object(chain, string, python_string_form(chain, string) & PYTHON_STRING_WIDTH,
                       PYTHON_MAX_TEXT);
}

PORTABLE void python_copy_code(struct chain *chain)
{
    const struct python_layout *layout = &python_of(chain)->layout;
    const struct python_cursor *cursor = &chain->cursor.python;
    chain_copy(chain, cursor->code_address, layout->code_size);
    python_copy_string(chain, python_field(cursor->code, layout->code_name));
    python_copy_string(chain, python_field(cursor->code, layout->code_file));
    python_copy_object(chain, python_field(cursor->code, layout->code_lines), 1, 32 * 1024);
}

/* Before 3.11 a method is named through its frame, its first argument, and then its live class. */
PORTABLE void python_copy_frame(struct chain *chain, __u64 frame)
{
    __u32 locals = python_locals_offset(python_of(chain));
    __u64 self = chain_word(chain, frame + locals);
    chain_copy(chain, frame, locals + sizeof(self));
    if (self)
        chain_copy(chain, self, python_of(chain)->layout.object_header);
    chain->is_urgent = 1;
}
