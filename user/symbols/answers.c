#include "symbols/answers.h"

struct stored_answer {
    uint32_t first_frame;
    uint32_t frame_count : 31;
    uint32_t is_named : 1;
};

struct stored_frame {
    uint32_t name;
    uint32_t system_name;
    uint32_t file;
    uint32_t line;
    uint32_t start_line;
    uint32_t column : 30;
    uint32_t is_hidden : 1;
    uint32_t reveals_caller : 1;
};

void answers_deinit(struct answers *answers)
{
    interner_deinit(&answers->keys);
    interner_deinit(&answers->strings);
    table_deinit(&answers->demangled);
    vector_deinit(&answers->by_key);
    vector_deinit(&answers->frames);
}

static size_t interner_memory(const struct interner *interner)
{
    return interner->stored_bytes + interner->entries.count * sizeof(struct interned) +
           interner->slot_count * sizeof(*interner->slots);
}

size_t answers_memory(const struct answers *answers)
{
    return interner_memory(&answers->keys) + interner_memory(&answers->strings) +
           answers->by_key.count * sizeof(struct stored_answer) +
           answers->frames.count * sizeof(struct stored_frame) +
           answers->demangled.capacity * sizeof(struct table_entry);
}

static uint32_t add_demangled(struct answers *answers, uint32_t symbol, struct demangler *demangler)
{
    const struct table_entry *known = table_find(&answers->demangled, symbol);
    if (known)
        return known->value;
    uint32_t name = interner_add_text(
        &answers->strings, demangle(demangler, interner_data(&answers->strings, symbol)));
    table_insert(&answers->demangled, symbol)->value = name;
    return name;
}

void answers_put(struct answers *answers, uint64_t binary, uint64_t address,
                 const symbol_frames *frames, bool is_named, struct demangler *demangler)
{
    const uint64_t key[] = {binary, address};
    uint32_t id = interner_add(&answers->keys, key, sizeof(key));
    vector_resize(&answers->by_key, interner_count(&answers->keys));
    answers->by_key.items[id] =
        (struct stored_answer){answers->frames.count, frames->count, is_named};
    vector_for_each(frame, frames) {
        uint32_t symbol = interner_add_text(&answers->strings, frame->system_name);
        uint32_t name = frame->name[0] ? interner_add_text(&answers->strings, frame->name)
                                       : add_demangled(answers, symbol, demangler);
        vector_push(&answers->frames,
                    {name, symbol, interner_add_text(&answers->strings, frame->file), frame->line,
                     frame->start_line, frame->column, frame->is_hidden, frame->reveals_caller});
    }
}

static const struct stored_answer *find(const struct answers *answers, uint64_t binary,
                                        uint64_t address)
{
    const uint64_t key[] = {binary, address};
    uint32_t id;
    return interner_find(&answers->keys, key, sizeof(key), &id) ? &answers->by_key.items[id] : NULL;
}

bool answers_have(const struct answers *answers, uint64_t binary, uint64_t address)
{
    return find(answers, binary, address);
}

bool answers_get(const struct answers *answers, uint64_t binary, uint64_t address,
                 symbol_frames *frames)
{
    const struct stored_answer *answer = find(answers, binary, address);
    frames->count = 0;
    for (uint32_t i = 0; answer && i < answer->frame_count; i++) {
        const struct stored_frame *frame = &answers->frames.items[answer->first_frame + i];
        vector_push(frames, {
                                .name = interner_data(&answers->strings, frame->name),
                                .system_name = interner_data(&answers->strings, frame->system_name),
                                .file = interner_data(&answers->strings, frame->file),
                                .line = frame->line,
                                .column = frame->column,
                                .start_line = frame->start_line,
                                .is_hidden = frame->is_hidden,
                                .reveals_caller = frame->reveals_caller,
                            });
    }
    return answer && answer->is_named;
}
