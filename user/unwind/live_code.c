#include "unwind/live_code.h"

#include "base/hash.h"

enum {
    KEPT_PAGES = 16,
    LONGEST_INSTRUCTION = 16,
    KEPT_PLACES = 4096,
    KEPT_PROCESSES = 1024,
    /* So many addresses must have had a frame pointer, for a few that had none. */
    ENOUGH_TO_TRUST = 256,
    TRUSTED_FOR_EACH_EXCEPTION = 16,
};

struct code_page {
    uint64_t address;
    uint64_t round;
    bool is_readable;
    uint8_t bytes[CODE_PAGE_SIZE];
};

struct habit {
    uint64_t process;
    uint64_t with_frame_pointer;
    uint64_t without;
};

struct live_code {
    struct code_pages source;
    uint64_t round;
    uint8_t joined[2 * LONGEST_INSTRUCTION];
    struct code_page pages[KEPT_PAGES];
    struct code_place places[KEPT_PLACES];
    struct habit habits[KEPT_PROCESSES];
};

struct live_code *live_code_create(void)
{
    return must_calloc(1, sizeof(struct live_code));
}

void live_code_destroy(struct live_code *code)
{
    free(code);
}

void live_code_begin(struct live_code *code, struct code_pages pages)
{
    code->source = pages;
    code->round++;
}

static struct span rest_of_page(struct live_code *code, uint64_t address)
{
    uint64_t start = address - address % CODE_PAGE_SIZE;
    struct code_page *page = &code->pages[address / CODE_PAGE_SIZE % KEPT_PAGES];
    if (page->round != code->round || page->address != start) {
        page->round = code->round;
        page->address = start;
        page->is_readable = code->source.read(code->source.context, start, page->bytes);
    }
    return span_from((struct span){page->is_readable ? page->bytes : NULL, CODE_PAGE_SIZE},
                     address - start);
}

static struct span bytes_at(void *context, uint64_t address)
{
    struct live_code *code = context;
    struct span first = rest_of_page(code, address);
    if (!first.data || first.size >= LONGEST_INSTRUCTION)
        return first;
    struct span second = rest_of_page(code, address + first.size);
    if (!second.data)
        return first;
    memcpy(code->joined, first.data, first.size);
    memcpy(code->joined + first.size, second.data, LONGEST_INSTRUCTION);
    return (struct span){code->joined, first.size + LONGEST_INSTRUCTION};
}

struct code_view live_code_view(struct live_code *code)
{
    return (struct code_view){bytes_at, code};
}

struct code_place *live_code_examine(struct live_code *code, uint64_t address, bool is_exact,
                                     uint64_t *approval)
{
    struct cursor next = cursor_at(bytes_at(code, address), 0);
    if (!next.bytes.data)
        return NULL;
    *approval = CODE_APPROVAL(address, cursor_u64(&next));
    uint64_t key = hash_combine(hash_combine(*approval, code->source.process), is_exact);
    struct code_place *place = &code->places[key % KEPT_PLACES];
    if (place->key != key)
        *place = (struct code_place){.key = key};
    /* Other code may have come that begins alike, and only a frame pointer would still be right. */
    if (!place->has_frame_pointer)
        place->frame = infer_generated_frame(live_code_view(code), address + !is_exact, !is_exact);
    return place;
}

static struct habit *habit_of(struct live_code *code)
{
    struct habit *habit = &code->habits[code->source.process % KEPT_PROCESSES];
    if (habit->process != code->source.process)
        *habit = (struct habit){.process = code->source.process};
    return habit;
}

void live_code_count(struct live_code *code, struct code_place *place, bool has_frame_pointer)
{
    struct habit *habit = habit_of(code);
    if (!place || !TAKE(place->is_counted, true))
        ++*(has_frame_pointer ? &habit->with_frame_pointer : &habit->without);
    if (place)
        place->has_frame_pointer = has_frame_pointer;
}

bool live_code_keeps_frame_pointers(struct live_code *code)
{
    const struct habit *habit = habit_of(code);
    return habit->with_frame_pointer >=
           ENOUGH_TO_TRUST + TRUSTED_FOR_EACH_EXCEPTION * habit->without;
}
