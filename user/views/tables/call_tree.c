#include "views/tables/call_tree.h"

#include <sys/param.h>

#include "views/tiers.h"

enum {
    REPORTED_SHARE = 200, /* one in so many */
    MOST_REPORTED_NODES = 2000,
};

#define NO_GROUP UINT32_MAX

struct tree_place {
    struct frame_walk walk;
    uint32_t stack;
    uint32_t group;
};

/* A node that may yet be taken into the tree, with the cursors of the stacks that pass it. */
struct candidate {
    struct call_node node;
    int64_t size;
    uint32_t first;
    uint32_t count;
};

typedef VECTOR(struct candidate) candidate_vector;

struct builder {
    const struct frames *frames;
    const struct weight *weights;
    struct call_tree_limits limits;
    VECTOR(struct tree_place) cursors;
    candidate_vector heap; /* the heaviest is first */
    candidate_vector children;
    uint32_t *child_numbers; /* for each function, its place in `children` plus one */
    call_tree nodes;         /* parents before their children */
};

static void builder_deinit(struct builder *builder)
{
    vector_deinit(&builder->cursors);
    vector_deinit(&builder->heap);
    vector_deinit(&builder->children);
    vector_deinit(&builder->nodes);
    free(builder->child_numbers);
}

static bool goes_before(const struct candidate *left, const struct candidate *right)
{
    return left->size != right->size ? left->size > right->size : left->first < right->first;
}

static void heap_push(candidate_vector *heap, struct candidate candidate)
{
    size_t at = heap->count;
    vector_resize(heap, at + 1);
    for (; at && goes_before(&candidate, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = candidate;
}

static struct candidate heap_pop(candidate_vector *heap)
{
    struct candidate heaviest = heap->items[0];
    struct candidate last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child +=
            child + 1 < heap->count && goes_before(&heap->items[child + 1], &heap->items[child]);
        if (!goes_before(&heap->items[child], &last))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return heaviest;
}

/* Moves a stack's cursor one call deeper, and counts it for that child or for the parent itself. */
static void advance(struct builder *builder, struct tree_place *cursor, uint32_t parent_id)
{
    struct call_node *parent = &builder->nodes.items[parent_id];
    struct weight weight = builder->weights[cursor->stack];
    const struct shown_frame *frame = frames_walk_inward(builder->frames, &cursor->walk);
    cursor->group = NO_GROUP;
    if (!frame) {
        weight_add(&parent->own, weight);
        return;
    }
    uint32_t *number = &builder->child_numbers[frame->function];
    if (!*number) {
        struct call_node node = {
            parent_id,   parent->depth + 1,       frame->function,
            frame->kind, .binary = frame->binary, .tiers = frame_tier(frame->binary)};
        vector_push(&builder->children, (struct candidate){.node = node});
        *number = builder->children.count;
    }
    cursor->group = *number - 1;
    struct candidate *child = &builder->children.items[cursor->group];
    child->count++;
    value_add(&child->size, weight_size(weight));
    weight_add(&child->node.total, weight);
    if (child->node.binary != frame->binary && strcmp(child->node.binary, frame->binary) != 0) {
        child->node.binary = "";
        if (*child->node.tiers.text)
            tiers_add(&child->node.tiers, frame_tier(frame->binary));
    }
}

/* Puts each child's cursors together, and drops those of the stacks that have ended. */
static void regroup(struct builder *builder, const struct candidate *parent)
{
    struct tree_place *cursors = builder->cursors.items;
    AUTO_FREE struct tree_place *copy = must_calloc(parent->count, sizeof(*copy));
    memcpy(copy, cursors + parent->first, parent->count * sizeof(*copy));
    uint32_t next = parent->first;
    vector_for_each(child, &builder->children) {
        child->first = next;
        next += TAKE(child->count, 0);
    }
    for (const struct tree_place *cursor = copy; cursor < copy + parent->count; cursor++) {
        if (cursor->group == NO_GROUP)
            continue;
        struct candidate *child = &builder->children.items[cursor->group];
        cursors[child->first + child->count++] = *cursor;
    }
}

static void take(struct builder *builder, struct candidate candidate)
{
    vector_push(&builder->nodes, candidate.node);
    builder->children.count = 0;
    for (uint32_t i = 0; i < candidate.count; i++)
        advance(builder, &builder->cursors.items[candidate.first + i], builder->nodes.count - 1);
    if (builder->children.count == 1 && builder->children.items[0].count == candidate.count)
        builder->children.items[0].first = candidate.first;
    else if (builder->children.count)
        regroup(builder, &candidate);
    vector_for_each(child, &builder->children) {
        builder->child_numbers[child->node.function] = 0;
        if (child->size >= builder->limits.lightest && child->node.depth <= builder->limits.deepest)
            heap_push(&builder->heap, *child);
    }
}

/* Siblings were taken from the heaviest, so each only needs the room for its descendants. */
static void put_in_order(const call_tree *nodes, call_tree *tree)
{
    AUTO_FREE uint32_t *descendants = must_calloc(nodes->count, sizeof(*descendants));
    for (size_t id = nodes->count; id-- > 1;)
        descendants[nodes->items[id].parent] += descendants[id] + 1;
    AUTO_FREE uint32_t *places = must_calloc(nodes->count, sizeof(*places));
    AUTO_FREE uint32_t *used = must_calloc(nodes->count, sizeof(*used));
    vector_resize(tree, nodes->count);
    for (size_t id = 0; id < nodes->count; id++) {
        struct call_node node = nodes->items[id];
        if (id) {
            places[id] = places[node.parent] + 1 + used[node.parent];
            used[node.parent] += descendants[id] + 1;
        }
        node.parent = places[node.parent];
        tree->items[places[id]] = node;
    }
}

void call_tree_build(const struct frames *frames, const struct weight *weights,
                     struct call_tree_limits limits, call_tree *tree)
{
    CLEANUP(builder_deinit)
    struct builder builder = {
        .frames = frames,
        .weights = weights,
        .limits = limits,
        .child_numbers = must_calloc(frames_function_count(frames), sizeof(uint32_t)),
    };
    struct candidate root = {.node = {.kind = FRAME_NOTE, .binary = ""}};
    for (uint32_t id = 0; id < interner_count(&frames->profile->stacks); id++) {
        if (weight_is_zero(weights[id]))
            continue;
        vector_push(&builder.cursors,
                    (struct tree_place){frames_begin_walk(frames, id), .stack = id});
        weight_add(&root.node.total, weights[id]);
    }
    root.count = builder.cursors.count;
    take(&builder, root);
    while (builder.heap.count && builder.nodes.count <= limits.most_nodes)
        take(&builder, heap_pop(&builder.heap));
    put_in_order(&builder.nodes, tree);
}

void call_tree_for_report(const struct totals *totals, const struct table_choice *choice,
                          call_tree *tree)
{
    struct call_tree_limits limits = {
        .lightest = choice->rows ? 0 : weight_size(totals->sum) / REPORTED_SHARE,
        .most_nodes = choice->rows ?: MOST_REPORTED_NODES,
        .deepest = UINT32_MAX,
    };
    call_tree_build(&totals->frames, totals->stack_weights, limits, tree);
}
