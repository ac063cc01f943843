/*
 * Reads the objects in V8's heap, and lets user space run the code that it shares with BPF.
 * An object is passed as its reference. Reading a field of anything else gives 0, so that a path of
 * fields needs one check.
 */
#pragma once

#include "runtimes/v8/engine.h"

struct v8_walker {
    const struct v8_process *vm;
    struct target_memory *memory;
    struct v8_memo *memo;
    struct walk_position *at; /* these two only for steps */
    struct snapshot *snapshot;
};

static inline uint64_t v8_stack(struct v8_walker *walker, uint64_t address)
{
    uint64_t value;
    return snapshot_read(walker->snapshot, address, &value) ? value : 0;
}

static inline void v8_read(struct v8_walker *walker, uint64_t address, void *bytes, size_t size)
{
    target_memory_peek(walker->memory, address, bytes, size);
}

static inline uint32_t v8_type_in_map(struct v8_walker *walker, uint64_t map);
static inline void v8_note_function(struct v8_walker *walker);

#include "bpf/runtimes/v8/steps.h"

static inline uint32_t v8_type_in_map(struct v8_walker *walker, uint64_t map)
{
    return v8_read_type(walker, map);
}

static inline void v8_note_function(struct v8_walker *walker)
{
    struct v8_memo *memo = walker->memo;
    memo->shared = v8_word(walker, memo->closure - 1 + walker->vm->shared_offset);
    memo->identity = v8_identify(walker, memo->shared);
}

enum {
    V8_ARRAY_LENGTH = 8,
    V8_ARRAY_DATA = 16,
    V8_STRING_TYPE_LIMIT = 128,
};

static inline uint64_t v8_field(const struct v8_engine *engine, uint64_t object, uint64_t offset)
{
    uint64_t word = 0;
    if (v8_is_reference(object))
        target_memory_peek(engine->memory, object - 1 + offset, &word, sizeof(word));
    return word;
}

static inline int32_t v8_integer(const struct v8_engine *engine, uint64_t object, uint64_t offset)
{
    return (int32_t)(v8_field(engine, object, offset) >> 32);
}

uint32_t v8_type(const struct v8_engine *engine, uint64_t object);

static inline bool v8_is_a(const struct v8_engine *engine, uint64_t object, enum v8_constant type)
{
    return v8_type(engine, object) == engine->facts.constants[type];
}

/* A weak reference comes back as an ordinary one. */
uint64_t v8_element(const struct v8_engine *engine, uint64_t array, uint64_t index);

/* What a collection leaves in a dead array's place has a size where that had its length. */
bool v8_holds_bytes(const struct v8_engine *engine, uint64_t array);

/* An array of bytes, which lies in `copy` afterwards. None if too long, dead or unreadable. */
struct span v8_bytes(const struct v8_engine *engine, uint64_t array, uint64_t header_size,
                     byte_vector *copy);

uint32_t v8_string_length(const struct v8_engine *engine, uint64_t string);

typedef void v8_text_visitor(const uint16_t *units, size_t count, void *context);

/*
 * Visits up to `limit` UTF-16 units in order. False if it is no string, or not all could be read.
 * Without a visitor, it only checks that all its pieces are there.
 */
bool v8_visit_string(const struct v8_engine *engine, uint64_t string, size_t limit,
                     v8_text_visitor *visit, void *context);

/* As UTF-8, cut if it is very long, for the caller to free. NULL as for the function above. */
char *v8_string(const struct v8_engine *engine, uint64_t string);
