/* Goes through every place where Go's collector would look for pointers. */
#include <sys/param.h>

#include "runtimes/go/leaks/search.h"

/* No page has this hash, as a hash is even. */
#define PAGE_CHANGES 1
#define HELD_BY_HEAP UINT32_MAX

enum {
    BYTES_AT_ONCE = 256 << 10,
    LARGEST_ROOT = 1 << 30,
    SPECIALS_AT_ONCE = 512,
    MOST_SPECIALS = 8 << 20,
    SPECIAL_CONTENTS_SIZE = 32,
    BUCKET_TYPE = 16,
    BUCKET_TYPE_MEMORY = 1,
    MOST_QUEUE_BLOCKS = 1 << 17,
    BARRIER_BUFFER_SIZE = 4096,
    SMALLEST_PROCESSOR = 8 << 10,
    LARGEST_PROCESSOR = 32 << 10,
};

static uint32_t find_holder(struct leak_search *search, uint64_t address)
{
    struct go_range object = go_spans_object_at(&search->spans, address);
    const struct table_entry *record = table_find(&search->records, object.start);
    return record ? record->value : leak_graph_add_object(&search->graph, object);
}

/* The buffer follows two words that point into it and at its end. Returns 0 if there is none. */
static uint64_t find_barrier_buffer(struct leak_search *search, struct go_range object)
{
    uint64_t words[LARGEST_PROCESSOR / sizeof(uint64_t)];
    size_t size = object.end - object.start;
    if (!remote_read(&search->process->memory, object.start, words, size))
        return 0;
    for (size_t i = 2; i * sizeof(*words) + BARRIER_BUFFER_SIZE <= size; i++) {
        uint64_t start = object.start + i * sizeof(*words);
        if (words[i - 1] == start + BARRIER_BUFFER_SIZE &&
            words[i - 2] - start <= BARRIER_BUFFER_SIZE)
            return start;
    }
    return 0;
}

/* Each of Go's processors logs and queues pointers for the collector, and never clears them. */
static bool is_collector_scratch(struct leak_search *search, uint64_t address)
{
    struct go_range object = go_spans_object_at(&search->spans, address);
    if (object.end - object.start < SMALLEST_PROCESSOR ||
        object.end - object.start > LARGEST_PROCESSOR)
        return false;
    if (!table_find(&search->barrier_buffers, object.start))
        table_insert(&search->barrier_buffers, object.start)->value =
            find_barrier_buffer(search, object);
    uint64_t buffer = table_find(&search->barrier_buffers, object.start)->value;
    return address < buffer + BARRIER_BUFFER_SIZE &&
           address + search->process->internals->heap.mark_queue_size + 2 * sizeof(uint64_t) >=
               buffer;
}

/*
 * A flag in a frame often overwrites the lowest byte of a dead pointer. What is left leads to no
 * lock and no pointer, as those are aligned. Just past an object's start, it may be a tag.
 */
static bool is_remnant_on_stack(uint64_t pointer, struct go_range object, uint32_t holder)
{
    return holder != HELD_BY_HEAP && holder != LEAK_ROOT && pointer % sizeof(uint32_t) &&
           pointer - object.start >= sizeof(uint64_t);
}

static void note_pointer(struct leak_search *search, uint64_t pointer, uint32_t holder,
                         uint64_t address)
{
    struct leak_graph *graph = &search->graph;
    struct go_range object = go_spans_object_at(&search->spans, pointer);
    uint32_t held = leak_graph_find_object(graph, object);
    if (!graph->nodes.items[held].is_reachable && !is_remnant_on_stack(pointer, object, holder) &&
        !(holder == HELD_BY_HEAP && is_collector_scratch(search, address)))
        leak_graph_add_edge(graph, holder == HELD_BY_HEAP ? find_holder(search, address) : holder,
                            held);
}

/* `address` is that of the bytes, if they are HELD_BY_HEAP. Returns a hash of them. */
static uint64_t scan_bytes(struct leak_search *search, struct span bytes, uint32_t holder,
                           uint64_t address)
{
    uint64_t sum = 0;
    uint64_t sum_of_sums = 0;
    for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes.data + at, sizeof(word));
        sum += word;
        sum_of_sums += sum;
        if (leak_graph_may_hold(&search->graph, word) && word >> GO_PAGE_SHIFT)
            note_pointer(search, word, holder, address + at);
    }
    return (sum * 0x9e3779b97f4a7c15ULL + sum_of_sums) << 1;
}

static bool scan_root(struct leak_search *search, uint64_t start, uint64_t end)
{
    if (end - start > LARGEST_ROOT)
        return false;
    AUTO_FREE uint8_t *bytes = must_realloc(NULL, MIN(end - start, BYTES_AT_ONCE) + 1, 1);
    for (uint64_t size; start < end; start += size) {
        size = MIN(end - start, BYTES_AT_ONCE);
        if (!remote_read(&search->process->memory, start, bytes, size))
            return false;
        scan_bytes(search, (struct span){bytes, size}, LEAK_ROOT, 0);
    }
    return true;
}

bool leak_search_scan_variables(struct leak_search *search)
{
    vector_for_each(module, &search->process->modules) {
        const struct go_variables *variables = &module->file->internals.variables;
        for (size_t i = 0; i < ARRAY_COUNT(variables->with_pointers); i++) {
            struct go_range range = variables->with_pointers[i];
            if (!range.start || range.start % sizeof(uint64_t) ||
                !scan_root(search, range.start + module->bias, range.end + module->bias))
                return false;
        }
    }
    return true;
}

/* The heap profile marks the objects that it has sampled, which wakes nobody. */
static bool is_of_heap_profile(struct leak_search *search, uint64_t contents)
{
    return !go_spans_cover(&search->spans, contents) &&
           remote_word(&search->process->memory, contents + BUCKET_TYPE) == BUCKET_TYPE_MEMORY;
}

/* A finalizer, a clean-up or a weak pointer can hand its object, or what it holds, to live code. */
static void take_special(struct leak_search *search, uint64_t span_start, struct span special)
{
    const struct go_heap_fields *fields = &search->process->internals->heap;
    uint64_t address =
        span_start + span_number(special, fields->special_offset, fields->special_offset_size);
    uint32_t node =
        leak_graph_find_object(&search->graph, go_spans_object_at(&search->spans, address));
    if (node != LEAK_ROOT && !is_of_heap_profile(search, span_word(special, fields->special_size)))
        leak_graph_reach(&search->graph, node);
    scan_bytes(search, span_from(special, fields->special_size), LEAK_ROOT, 0);
}

static bool scan_specials(struct leak_search *search)
{
    AUTO_VECTOR VECTOR(struct go_span) lists = {0};
    vector_for_each(span, &search->spans.in_use)
        if (span->specials)
            vector_push(&lists, *span);
    for (size_t total = 0; lists.count;) {
        size_t count = MIN(lists.count, SPECIALS_AT_ONCE);
        struct go_span *last = lists.items + (lists.count -= count);
        remote_batch_clear(&search->batch);
        for (size_t i = 0; i < count; i++)
            remote_batch_add(&search->batch, last[i].specials,
                             search->process->internals->heap.special_size + SPECIAL_CONTENTS_SIZE);
        if ((total += count) > MOST_SPECIALS ||
            !remote_batch_read(&search->batch, &search->process->memory))
            return false;
        for (size_t i = 0; i < count; i++) {
            struct span special = remote_batch_piece(&search->batch, i);
            take_special(search, last[i].start, special);
            if ((last[i].specials = span_word(special, 0)))
                lists.items[lists.count++] = last[i];
        }
    }
    return true;
}

/*
 * Finalizers and clean-ups that are due wait in two lists of blocks outside the heap. Which of the
 * collector's variables head those is not known, so each is tried as both.
 */
static bool scan_queues(struct leak_search *search)
{
    static const struct go_range shapes[] = {{0, 4096}, {16, 512}}; /* a link's offset; a size */
    struct go_program *process = search->process;
    for (size_t i = 0; i < GO_MAX_QUEUE_HEADS * ARRAY_COUNT(shapes); i++) {
        struct go_range shape = shapes[i % ARRAY_COUNT(shapes)];
        CLEANUP(table_deinit) struct table seen = {0};
        uint64_t block = go_program_variable(
            process, process->internals->variables.queue_heads[i / ARRAY_COUNT(shapes)]);
        while (block && block % sizeof(uint64_t) == 0 && !go_spans_cover(&search->spans, block) &&
               !table_insert(&seen, block)->value++ &&
               scan_root(search, block, block + shape.end)) {
            if (seen.count > MOST_QUEUE_BLOCKS)
                return false;
            block = remote_word(&process->memory, block + shape.start);
        }
    }
    return true;
}

bool leak_search_scan_finalizers(struct leak_search *search)
{
    return scan_specials(search) && scan_queues(search);
}

static bool has_changed(const struct leak_search *search, size_t index)
{
    return index >= search->first->count ||
           !go_goroutine_is_unchanged(&search->first->items[index], &search->latest.items[index]);
}

/* Where one that runs has got to is not known, and what it has left behind may be all there is. */
static void scan_stack(void *context, uint32_t index, struct span stack)
{
    struct leak_search *search = context;
    const struct goroutine *goroutine = &search->latest.items[index];
    if (stack.size)
        scan_bytes(search, stack, leak_search_node_of(search, index), 0);
    if (goroutine->sp + stack.size != goroutine->stack_high)
        scan_root(search, stack.size ? goroutine->sp : goroutine->stack_low, goroutine->stack_high);
}

void leak_search_scan_stacks(struct leak_search *search, bool only_changed)
{
    /* Those that are no suspects go first, as they often acquit all the rest. */
    for (int of_suspects = 0; of_suspects <= 1 && search->graph.suspect_count; of_suspects++) {
        AUTO_VECTOR u32_vector chosen = {0};
        for (uint32_t i = 0; i < search->latest.count; i++)
            if (search->latest.items[i].state != GO_DEAD &&
                (leak_search_node_of(search, i) != LEAK_ROOT) == of_suspects &&
                (!only_changed || has_changed(search, i)))
                vector_push(&chosen, i);
        go_goroutines_copy_stacks(search->process, &search->latest, &chosen, scan_stack, search);
    }
}

static bool scan_batch_of_pages(struct leak_search *search)
{
    struct remote_batch *batch = &search->batch;
    if (!remote_batch_read(batch, &search->process->memory))
        return false;
    for (size_t i = 0; i < batch->pieces.count; i++) {
        struct span piece = remote_batch_piece(batch, i);
        for (size_t at = 0; at < piece.size; at += GO_PAGE_SIZE) {
            uint64_t address = batch->pieces.items[i].address + at;
            uint64_t hash =
                scan_bytes(search, span_slice(piece, at, GO_PAGE_SIZE), HELD_BY_HEAP, address);
            struct table_entry *page = table_insert(&search->pages, address);
            page->value = search->graph.pass == 1 || page->value == hash ? hash : PAGE_CHANGES;
        }
    }
    remote_batch_clear(batch);
    return true;
}

static void add_page(struct remote_batch *batch, uint64_t address)
{
    struct remote_piece *last =
        batch->pieces.count ? &batch->pieces.items[batch->pieces.count - 1] : NULL;
    if (!last || last->address + last->size != address) {
        remote_batch_add(batch, address, GO_PAGE_SIZE);
        return;
    }
    last->size += GO_PAGE_SIZE;
    batch->size += GO_PAGE_SIZE;
}

bool leak_search_scan_heap(struct leak_search *search, bool only_changed)
{
    remote_batch_clear(&search->batch);
    vector_for_each(span, &search->spans.in_use) {
        for (uint64_t at = span->start; span->has_pointers && at < span->end; at += GO_PAGE_SIZE) {
            const struct table_entry *page = only_changed ? table_find(&search->pages, at) : NULL;
            if (!page || page->value == PAGE_CHANGES)
                add_page(&search->batch, at);
            if (search->batch.size >= BYTES_AT_ONCE && !scan_batch_of_pages(search))
                return false;
            if (!search->graph.suspect_count)
                return true;
        }
    }
    return scan_batch_of_pages(search);
}
