#include "symbols/user_frames.h"

#include "symbols/file_symbols.h"

struct file_frame {
    uint64_t binary_order;
    uint32_t frame;
};

struct file_pass {
    const struct recording *recording;
    struct profile *profile;
    struct placement *placements;
    uint32_t *mappings; /* for each recorded one, the profile's ID plus 1 */
    symbol_frames frames;
};

static const struct recorded_frame *frame_of(const struct recording *recording, uint32_t frame)
{
    return interner_data(&recording->frames, frame);
}

static const struct recorded_mapping *mapping_of(const struct recording *recording, uint32_t frame)
{
    uint64_t index = frame_of(recording, frame)->mapping;
    return index < recording->mappings.count ? &recording->mappings.items[index] : NULL;
}

static uint32_t add_mapping(struct profile *profile, const struct recorded_mapping *mapping,
                            const char *path, unsigned flags)
{
    struct profile_mapping added = {mapping->start, mapping->end, mapping->file_offset,
                                    .flags = flags};
    added.file = profile_add_string(profile, path);
    added.build_id = profile_add_string(profile, mapping->binary ? mapping->binary->build_id : "");
    return profile_add_mapping(profile, &added);
}

static uint32_t file_mapping(struct file_pass *pass, const struct recorded_mapping *mapping,
                             unsigned flags)
{
    uint32_t *known = &pass->mappings[mapping - pass->recording->mappings.items];
    if (!*known)
        *known = 1 + add_mapping(pass->profile, mapping,
                                 interner_data(&pass->recording->strings, mapping->path), flags);
    return *known - 1;
}

/* Of several programs, the one whose own code is on the stacks of the most samples. */
static const struct recorded_mapping *find_main_mapping(const struct recording *recording)
{
    AUTO_FREE int64_t *by_stack = must_calloc(interner_count(&recording->stacks), sizeof(int64_t));
    for (uint32_t i = 0; i < interner_count(&recording->samples); i++) {
        const struct recorded_sample *sample = interner_data(&recording->samples, i);
        by_stack[sample->user_stack] += recording->values.items[i].count;
    }
    AUTO_FREE int64_t *by_mapping = must_calloc(recording->mappings.count, sizeof(int64_t));
    for (uint32_t stack = 0; stack < interner_count(&recording->stacks); stack++) {
        const uint32_t *frames = interner_data(&recording->stacks, stack);
        for (size_t i = interner_size(&recording->stacks, stack) / sizeof(*frames); i-- > 0;) {
            const struct recorded_mapping *mapping = mapping_of(recording, frames[i]);
            if (mapping && mapping->is_main) {
                by_mapping[mapping - recording->mappings.items] += by_stack[stack];
                break;
            }
        }
    }
    const struct recorded_mapping *best = NULL;
    const struct recorded_mapping *first = recording->mappings.items;
    vector_for_each(mapping, &recording->mappings)
        if (mapping->is_main && !mapping->is_generated &&
            (!best || by_mapping[mapping - first] > by_mapping[best - first]))
            best = mapping;
    return best;
}

static void place_without_file(struct file_pass *pass, uint32_t id)
{
    const struct recorded_frame *frame = frame_of(pass->recording, id);
    const struct recorded_mapping *mapping = mapping_of(pass->recording, id);
    const struct interner *strings = &pass->recording->strings;
    if (frame->mapping == RECORDED_NOTE) {
        pass->placements[id] = place_location(
            profile_add_named_location(pass->profile, interner_data(strings, frame->address)),
            true);
    } else if (!mapping) {
        pass->placements[id] =
            place_name(pass->profile, PROFILE_NO_MAPPING, frame->address, "[unknown]", false);
    } else {
        AUTO_FREE char *name = offset_name(interner_data(strings, mapping->path),
                                           frame->address - mapping->start + mapping->file_offset);
        pass->placements[id] =
            place_name(pass->profile, file_mapping(pass, mapping, MAPPING_HAS_FUNCTIONS),
                       frame->address, name, false);
    }
}

/* `first_mapping`, if given, is one of the binary's, and is added before the others. */
static void place_in_binary(struct file_pass *pass, struct symbolizer *symbolizer,
                            struct binary *binary, const struct file_frame *frames, size_t count,
                            const struct recorded_mapping *first_mapping)
{
    const struct recording *recording = pass->recording;
    AUTO_VECTOR u64_vector addresses = {0};
    for (size_t i = 0; i < count; i++)
        vector_push(&addresses, frame_of(recording, frames[i].frame)->address -
                                    mapping_of(recording, frames[i].frame)->bias);
    unsigned flags = symbolizer_resolve(symbolizer, binary, &addresses);
    if (first_mapping)
        file_mapping(pass, first_mapping, flags);
    for (size_t i = 0; i < addresses.count; i++) {
        uint32_t id = frames[i].frame;
        bool is_named = symbolizer_frames(symbolizer, binary, addresses.items[i], &pass->frames);
        pass->placements[id] =
            place_frames(pass->profile, file_mapping(pass, mapping_of(recording, id), flags),
                         frame_of(recording, id)->address, &pass->frames, is_named);
    }
}

static int compare_file_frames(const void *left_pointer, const void *right_pointer)
{
    const struct file_frame *left = left_pointer;
    const struct file_frame *right = right_pointer;
    return left->binary_order != right->binary_order
               ? COMPARE(left->binary_order, right->binary_order)
               : COMPARE(left->frame, right->frame);
}

static size_t run_length(const struct file_frame *frames, size_t count, uint64_t binary_order)
{
    size_t length = 0;
    while (length < count && frames[length].binary_order == binary_order)
        length++;
    return length;
}

void place_file_frames(struct symbolizer *symbolizer, const struct recording *recording,
                       struct profile *profile, struct placement *placements)
{
    AUTO_FREE uint32_t *mappings = must_calloc(recording->mappings.count, sizeof(*mappings));
    struct file_pass pass = {recording, profile, placements, .mappings = mappings};
    const struct recorded_mapping *main_mapping = find_main_mapping(recording);
    struct binary *main_binary = main_mapping ? main_mapping->binary : NULL;
    if (main_mapping && !main_binary)
        file_mapping(&pass, main_mapping, MAPPING_HAS_FUNCTIONS);

    AUTO_VECTOR VECTOR(struct file_frame) frames = {0};
    AUTO_VECTOR u32_vector without_file = {0};
    vector_reserve(&frames, interner_count(&recording->frames));
    for (uint32_t id = 0; id < interner_count(&recording->frames); id++) {
        const struct recorded_mapping *mapping = mapping_of(recording, id);
        if (mapping && mapping->binary)
            vector_push(&frames, {mapping->binary == main_binary ? 0 : mapping->binary->id, id});
        else if (mapping ? !mapping->is_generated
                         : frame_of(recording, id)->mapping != RECORDED_KERNEL)
            vector_push(&without_file, id);
    }
    vector_sort(&frames, compare_file_frames);

    size_t done = run_length(frames.items, frames.count, 0);
    if (main_binary)
        place_in_binary(&pass, symbolizer, main_binary, frames.items, done, main_mapping);
    while (done < frames.count) {
        const struct file_frame *first = &frames.items[done];
        size_t count = run_length(first, frames.count - done, first->binary_order);
        place_in_binary(&pass, symbolizer, mapping_of(recording, first->frame)->binary, first,
                        count, NULL);
        done += count;
    }
    vector_for_each(id, &without_file)
        place_without_file(&pass, *id);
    vector_deinit(&pass.frames);
}

uint32_t generating_process(const struct recording *recording, uint32_t frame)
{
    const struct recorded_mapping *mapping = mapping_of(recording, frame);
    return mapping && mapping->is_generated && !mapping->binary ? mapping->process : NO_PROCESS;
}

void generated_frames_deinit(struct generated_frames *generated)
{
    if (generated->open_symbols)
        jit_symbols_close(generated->cache, TAKE(generated->open_symbols, NULL));
    table_deinit(&generated->placed);
}

static struct jit_symbols *symbols_of_process(struct generated_frames *generated, uint32_t index)
{
    const struct recording *recording = generated->recording;
    if (!generated->cache || index >= recording->processes.count)
        return NULL;
    if (!generated->open_symbols || generated->open_process != index) {
        generated_frames_deinit(generated);
        const struct recorded_process *process = &recording->processes.items[index];
        generated->open_process = index;
        generated->open_symbols = jit_symbols_open(
            generated->cache, process, interner_data(&recording->strings, process->jitdump_path));
    }
    return generated->open_symbols;
}

struct placement place_generated_frame(struct generated_frames *generated, uint32_t frame,
                                       int64_t time)
{
    const struct recorded_mapping *mapping = mapping_of(generated->recording, frame);
    uint64_t address = frame_of(generated->recording, frame)->address;
    struct jit_symbols *symbols = symbols_of_process(generated, mapping->process);
    uint64_t key =
        (uint64_t)frame << 32 | (symbols ? jit_symbols_version(symbols, address, time) : 0);
    const struct table_entry *known = table_find(&generated->placed, key);
    if (known)
        return place_location(known->value >> 1, known->value & 1);

    AUTO_FREE char *bare_name = offset_name(MAPPING_JIT, address);
    struct symbol_frame found = {.name = bare_name, .system_name = "", .file = ""};
    struct symbol_frame named;
    bool is_named = symbols && jit_symbols_lookup(symbols, address, time, &named);
    unsigned flags = MAPPING_HAS_FUNCTIONS;
    if (symbols && jit_symbols_have_lines(symbols))
        flags |= MAPPING_HAS_FILENAMES | MAPPING_HAS_LINE_NUMBERS;
    struct placement placement = place_frames(
        generated->profile, add_mapping(generated->profile, mapping, MAPPING_JIT, flags), address,
        &(symbol_frames){is_named ? &named : &found, 1, 1}, is_named);
    table_insert(&generated->placed, key)->value = (uint64_t)placement.location << 1 | is_named;
    return placement;
}
