#include "runtimes/python/names.h"

#include <sys/param.h>

#include "bpf/runtimes/python/code.h"
#include "runtimes/python/objects.h"

/* Offsets in 3.9 and 3.10. */
enum {
    TUPLE_LENGTH = 16,
    TUPLE_ITEMS = 24,
    TYPE_FLAGS = 168,
    TYPE_DICT = 264,
    TYPE_CLASSES = 344,
    FIRST_FIELD = 16, /* of a cell, a classmethod or a property, whose setter comes next */
};

enum {
    MOST_CLASSES = 32,
    MOST_CELLS = 8,
    MOST_CANDIDATES = 48,
};

#define IS_A_METACLASS (1ULL << 31)

static const struct function_layout {
    int code;
    int closure;
    int qualified_name;
} function_layouts[] = {{16, 48, 104}, {48, 72, 40}};

char *python_name_thread(struct chain *chain, uint64_t frame)
{
    const struct python_binary *python = python_of(chain);
    uint64_t code = chain_word(chain, frame + python->layout.frame_code) & ~PYTHON_REFERENCE_TAGS;
    if (!python_string_is(chain, chain_word(chain, code + python->layout.code_name),
                          python->minor <= 10 ? "_bootstrap" : "Thread._bootstrap"))
        return NULL;
    uint64_t name = python_attribute(chain, python_first_local(chain, frame), "_name");
    return name ? python_read_string(chain, name) : NULL;
}

/* A class may hold a function inside a descriptor, or in the closure of a decorator's wrapper. */
static uint64_t find_function(struct chain *chain, const struct function_layout *layout,
                              uint64_t member, uint64_t code)
{
    struct target_memory *memory = chain->memory;
    AUTO_VECTOR u64_vector candidates = {0};
    vector_push(&candidates, member);
    for (size_t i = 0; i < MIN(candidates.count, MOST_CANDIDATES); i++) {
        uint64_t object = candidates.items[i];
        uint64_t its_code = target_memory_word(memory, object, layout->code);
        if (its_code == code && target_memory_word(memory, object, layout->qualified_name))
            return object;
        if (python_type_of(chain, its_code) != python_type_of(chain, code)) {
            for (int field = 0; i == 0 && field < 2; field++)
                vector_push(&candidates,
                            target_memory_word(memory, object, FIRST_FIELD + 8 * field));
            continue;
        }
        uint64_t closure = target_memory_word(memory, object, layout->closure);
        uint64_t count = MIN(target_memory_word(memory, closure, TUPLE_LENGTH), MOST_CELLS);
        for (uint64_t at = 0; at < count; at++) {
            uint64_t cell = chain_word(chain, closure + TUPLE_ITEMS + 8 * at);
            vector_push(&candidates, target_memory_word(memory, cell, FIRST_FIELD));
        }
    }
    return 0;
}

static uint64_t find_method(struct chain *chain, const struct function_layout *layout,
                            uint64_t type, uint64_t code, uint64_t name)
{
    uint64_t classes = target_memory_word(chain->memory, type, TYPE_CLASSES);
    uint64_t count = MIN(target_memory_word(chain->memory, classes, TUPLE_LENGTH), MOST_CLASSES);
    /* The last is `object`. */
    for (uint64_t i = 0; i + 1 < count; i++) {
        uint64_t class = chain_word(chain, classes + TUPLE_ITEMS + 8 * i);
        uint64_t member =
            python_dict_item(chain, target_memory_word(chain->memory, class, TYPE_DICT), name);
        uint64_t function = member ? find_function(chain, layout, member, code) : 0;
        if (function)
            return function;
    }
    return 0;
}

char *python_qualify(struct chain *chain, uint64_t frame, uint64_t code, uint64_t name)
{
    const struct function_layout *layout = &function_layouts[python_of(chain)->minor == 10];
    uint64_t self = python_first_local(chain, frame);
    uint64_t type = python_type_of(chain, self);
    uint64_t function = find_method(chain, layout, type, code, name);
    if (!function && target_memory_word(chain->memory, type, TYPE_FLAGS) & IS_A_METACLASS)
        function = find_method(chain, layout, self, code, name);
    if (!function)
        return NULL;
    AUTO_FREE char *qualified =
        python_read_string(chain, chain_word(chain, function + layout->qualified_name));
    const char *dot = qualified ? strrchr(qualified, '.') : NULL;
    return dot && python_string_is(chain, name, dot + 1) ? TAKE(qualified, NULL) : NULL;
}
