/*
 * Tells PHP's functions apart, and copies what names them. They go by their names and not by their
 * addresses, since each closure is a copy, and without OPcache each request compiles them anew.
 */
#pragma once

#include "bpf/runtimes/chain_tools.h"

/* Longer names and paths are cut. */
#define PHP_MAX_TEXT 1024
#define PHP_CLASS_NAME 8
/* In an identity that was made of addresses. */
#define PHP_BY_ADDRESS 1ULL

enum php_function_type {
    PHP_BUILTIN = 1,
    PHP_USER_CODE = 2,
    PHP_EVAL_CODE = 4,
};

PORTABLE const struct php_layout *php_layout_of(const struct chain *chain)
{
    return &chain->interpreter.binary.php.layout;
}

PORTABLE __u64 php_field(const union php_function *function, __u8 offset)
{
    return *(const __u64 *)(function->bytes + (offset & 0xf8));
}

PORTABLE __u32 php_int_field(const union php_function *function, __u8 offset)
{
    return *(const __u32 *)(function->bytes + (offset & 0xfc));
}

/* Into the cursor's `function`. Fails if no function is there. */
PORTABLE int php_read_function(struct chain *chain, __u64 address)
{
    const struct php_layout *layout = php_layout_of(chain);
    union php_function *function = &chain->cursor.php.function;
    /* A builtin is the shorter kind, and may end its mapping. */
    if (!chain_read(chain, address, function, layout->first_line + sizeof(__u32)))
        return chain_read(chain, address, function, layout->handler + sizeof(__u64)) &&
               function->type == PHP_BUILTIN;
    return function->type == PHP_BUILTIN || function->type == PHP_USER_CODE ||
           function->type == PHP_EVAL_CODE;
}

PORTABLE __u64 php_file_of(const struct chain *chain)
{
    const union php_function *function = &chain->cursor.php.function;
    return function->type == PHP_BUILTIN ? 0 : php_field(function, php_layout_of(chain)->file);
}

PORTABLE __u32 php_first_line_of(const struct chain *chain)
{
    const union php_function *function = &chain->cursor.php.function;
    return function->type == PHP_BUILTIN
               ? 0
               : php_int_field(function, php_layout_of(chain)->first_line);
}

PORTABLE __u64 php_class_name(struct chain *chain, __u64 class)
{
    return class ? chain_word(chain, class + PHP_CLASS_NAME) : 0;
}

/* PHP's own hash is the same for "Ez" and "FY", so the end of the text counts too. */
PORTABLE __u64 php_fingerprint(struct chain *chain, __u64 address)
{
    struct php_cursor *cursor = &chain->cursor.php;
    if (!address)
        return 0;
    __builtin_memset(cursor->text, 0, sizeof(cursor->text));
    int is_read = chain_read(chain, address, &cursor->string, sizeof(cursor->string));
    __u64 length = cursor->string.length < PHP_MAX_TEXT ? cursor->string.length : PHP_MAX_TEXT;
    __u64 size = length < sizeof(cursor->text) ? length : sizeof(cursor->text);
    __u64 tail = address + sizeof(cursor->string) + length - size;
    OPAQUE(size);
    if (!is_read || size > sizeof(cursor->text) || !chain_read(chain, tail, cursor->text, size))
        cursor->has_unread_text = 1;
    __u64 print = mix(cursor->string.hash, length);
    for (int i = 0; i < 8; i++)
        print = mix(print, cursor->text[i]);
    return print;
}

/*
 * For a function whose names BPF cannot read. They are then in OPcache's shared memory, in pages
 * that this process has not touched, and stay there until OPcache restarts.
 */
PORTABLE __u64 php_identify_by_address(struct chain *chain)
{
    const union php_function *function = &chain->cursor.php.function;
    return mix(mix(function->name, function->class),
               mix(php_file_of(chain), php_first_line_of(chain))) |
           PHP_BY_ADDRESS;
}

/* Of the cursor's `function`. */
PORTABLE __u64 php_identify(struct chain *chain)
{
    struct php_cursor *cursor = &chain->cursor.php;
    __u64 file = php_file_of(chain);
    __u64 class = cursor->function.class;
    cursor->has_unread_text = 0;
    if (file != cursor->file.address)
        cursor->file = (struct php_print){file, php_fingerprint(chain, file)};
    if (class != cursor->class.address) {
        __u64 name = php_class_name(chain, class);
        cursor->has_unread_text |= class && !name;
        cursor->class = (struct php_print){class, php_fingerprint(chain, name)};
    }
    __u64 identity = mix(mix(php_fingerprint(chain, cursor->function.name), cursor->class.hash),
                         mix(cursor->file.hash, php_first_line_of(chain)));
    if (!cursor->has_unread_text)
        return identity & ~PHP_BY_ADDRESS;
    cursor->file = cursor->class = (struct php_print){0};
    return php_identify_by_address(chain);
}

PORTABLE void php_copy_string(struct chain *chain, __u64 address)
{
    if (!address)
        return;
    __u64 length = chain_word(chain, address + __builtin_offsetof(struct php_string, length));
    chain_copy(chain, address,
               sizeof(struct php_string) + (length < PHP_MAX_TEXT ? length : PHP_MAX_TEXT));
}

PORTABLE void php_copy_function(struct chain *chain, __u64 address)
{
    const union php_function *function = &chain->cursor.php.function;
    chain_copy(chain, address, php_layout_of(chain)->first_line + sizeof(__u32));
    php_copy_string(chain, function->name);
    php_copy_string(chain, php_file_of(chain));
    if (function->class)
        chain_copy(chain, function->class + PHP_CLASS_NAME, sizeof(__u64));
    php_copy_string(chain, php_class_name(chain, function->class));
}
