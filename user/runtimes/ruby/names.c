#include "runtimes/ruby/names.h"

#include <ctype.h>
#include <sys/param.h>

#include "bpf/runtimes/ruby/objects.h"

/* In 3.2 a class has an array of variables, and a shape that names the last and leads on. */
enum {
    CLASS_VARIABLES = 32,
    MACHINE_WORDS = 256,
    SHAPE_OF_A_VARIABLE = 1,
    MOST_VARIABLES = 256,
};

struct shape {
    uint64_t children;
    uint64_t id;
    uint32_t variable_count;
    uint32_t capacity;
    uint8_t type;
    uint32_t parent;
};

char *ruby_read_string(struct chain *chain, uint64_t string)
{
    struct address_range bytes = ruby_keep_string(chain, string);
    char text[RUBY_MAX_TEXT + 1] = "";
    return bytes.start && chain_read(chain, bytes.start, text, bytes.end - bytes.start)
               ? must_strdup(text)
               : NULL;
}

/* The IDs of the variables that programs cannot see are those of local variables. */
static bool is_hidden_variable(struct chain *chain, uint64_t id, const char *name)
{
    AUTO_FREE char *found = id & 0xe ? NULL : ruby_read_string(chain, ruby_keep_id(chain, id));
    return found && strcmp(found, name) == 0;
}

static uint64_t variable_in_table(struct chain *chain, uint64_t class, const char *name)
{
    __u64 count;
    uint64_t entry = ruby_keep_variables(chain, class, &count);
    for (count = MIN(count, MOST_VARIABLES); count; count--, entry += RUBY_TABLE_ENTRY_SIZE)
        if (is_hidden_variable(chain, chain_word(chain, entry + RUBY_ENTRY_KEY), name))
            return chain_word(chain, entry + RUBY_ENTRY_VALUE);
    return 0;
}

/* Its offset depends on the C library. The machine points to the list, and then to its first. */
static uint64_t find_shapes(struct chain *chain)
{
    uint64_t machine = chain_word(chain, chain->interpreter.bias + ruby_of(chain)->machine);
    uint64_t words[MACHINE_WORDS];
    chain_read(chain, machine, words, sizeof(words));
    for (size_t i = 0; i + 1 < MACHINE_WORDS; i++) {
        struct shape root;
        if (words[i] && words[i] == words[i + 1] &&
            chain_read(chain, words[i], &root, sizeof(root)) && !root.id && !root.type &&
            root.parent == UINT32_MAX)
            return words[i];
    }
    return 0;
}

static uint64_t variable_by_shape(struct chain *chain, uint64_t class, const char *name)
{
    uint64_t shapes = find_shapes(chain);
    struct shape shape = {.parent = chain_word(chain, class) >> 32};
    for (int i = 0; shapes && i < MOST_VARIABLES && shape.parent != UINT32_MAX; i++) {
        if (!chain_read(chain, shapes + shape.parent * sizeof(shape), &shape, sizeof(shape)))
            break;
        if (shape.type == SHAPE_OF_A_VARIABLE && is_hidden_variable(chain, shape.id, name))
            return target_memory_word(chain->memory, chain_word(chain, class + CLASS_VARIABLES),
                                      (shape.variable_count - 1LL) * 8);
    }
    return 0;
}

static uint64_t field_of(struct chain *chain, uint64_t class, uint8_t offset, const char *variable)
{
    if (offset)
        return chain_word(chain, class + offset);
    return (ruby_of(chain)->release == 31 ? variable_in_table : variable_by_shape)(chain, class,
                                                                                   variable);
}

static bool is_class_or_module(uint64_t flags)
{
    return RUBY_TYPE(flags) == RUBY_CLASS || RUBY_TYPE(flags) == RUBY_MODULE;
}

/* Such as "<main>" and "<class:Cart>", but not "<=>". */
static bool is_outside_methods(const char *label)
{
    return label[0] == '<' && isalpha((unsigned char)label[1]);
}

char *ruby_qualify(struct chain *chain, uint64_t owner, const char *label, const char *method)
{
    const struct ruby_layout *layout = &ruby_of(chain)->layout;
    if (!owner)
        return must_strdup(label);
    uint64_t flags = chain_word(chain, owner);
    if (!is_class_or_module(flags))
        return NULL;
    bool is_singleton = ruby_is_singleton(chain, flags);
    if (is_singleton)
        owner = field_of(chain, owner, layout->class_attached, "__attached__");
    AUTO_FREE char *path =
        is_class_or_module(chain_word(chain, owner))
            ? ruby_read_string(chain, field_of(chain, owner, layout->class_path, "__classpath__"))
            : NULL;
    int prefix = (int)strlen(label) - (int)strlen(method);
    /* A class inside one that has no name has that one's address in its path. */
    if (!path || *path == '#' || prefix < 0 || strcmp(label + prefix, method) != 0 ||
        is_outside_methods(method))
        return must_strdup(label);
    return must_format("%.*s%s%c%s", prefix, label, path, is_singleton ? '.' : '#', method);
}
