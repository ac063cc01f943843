#include "history/tree.h"

static int compare_starts(const void *left_pointer, const void *right_pointer)
{
    const struct history_node *left = left_pointer;
    const struct history_node *right = right_pointer;
    return COMPARE(left->piece.time.start, right->piece.time.start);
}

static int compare_lengths(const void *left_pointer, const void *right_pointer)
{
    const struct history_node *left = *(struct history_node *const *)left_pointer;
    const struct history_node *right = *(struct history_node *const *)right_pointer;
    return COMPARE(stretch_length(left->piece.time), stretch_length(right->piece.time));
}

static bool can_adopt(const struct history_node *summary, const struct history_node *node)
{
    return !node->parent && stretch_contains(summary->orphaned, node->piece.time) &&
           (!node->piece.is_summary ||
            stretch_length(node->piece.time) < stretch_length(summary->piece.time));
}

static void adopt_parts(struct history_tree *tree, struct history_node *summary)
{
    struct history_node *nodes = tree->nodes.items;
    struct stretch time = summary->piece.time;
    size_t first = vector_count_up_to(&tree->nodes, piece.time.start, time.start - 1);
    size_t end = vector_count_up_to(&tree->nodes, piece.time.start, time.end - 1);
    struct stretch *left = &summary->orphaned;
    *left = time;
    for (size_t i = first; i < end; i++) {
        if (can_adopt(summary, &nodes[i]) && nodes[i].piece.time.start == left->start) {
            nodes[i].parent = summary;
            left->start = nodes[i].piece.time.end;
        }
    }
    for (size_t i = end; i-- > first;) {
        if (can_adopt(summary, &nodes[i]) && nodes[i].piece.time.end == left->end) {
            nodes[i].parent = summary;
            left->end = nodes[i].piece.time.start;
        }
    }
    /* What lies between two files that somebody deleted must not count twice. */
    if (stretch_length(*left) < stretch_length(time))
        for (size_t i = first; i < end; i++)
            if (can_adopt(summary, &nodes[i]))
                nodes[i].parent = summary;
}

void history_tree_init(struct history_tree *tree, const struct history *history)
{
    *tree = (struct history_tree){0};
    vector_for_each(piece, &history->pieces)
        vector_push(&tree->nodes, {.piece = *piece});
    vector_for_each(piece, &history->summaries)
        vector_push(&tree->nodes, {.piece = *piece});
    vector_sort(&tree->nodes, compare_starts);

    AUTO_VECTOR VECTOR(struct history_node *) summaries = {0};
    vector_for_each(node, &tree->nodes)
        if (node->piece.is_summary)
            vector_push(&summaries, node);
    vector_sort(&summaries, compare_lengths);
    vector_for_each(summary, &summaries)
        adopt_parts(tree, *summary);

    vector_for_each(node, &tree->nodes) {
        struct history_node **newest =
            node->parent ? &node->parent->newest_part : &tree->newest_root;
        node->older = TAKE(*newest, node);
    }
}

void history_tree_deinit(struct history_tree *tree)
{
    vector_deinit(&tree->nodes);
}

void history_tree_walk(const struct history_tree *tree, struct stretch range,
                       history_visitor *visit, void *context)
{
    for (const struct history_node *node = tree->newest_root; node;) {
        if (stretch_length(stretch_overlap(node->piece.time, range)) > 0 && visit(context, node) &&
            node->newest_part) {
            node = node->newest_part;
            continue;
        }
        while (!node->older && node->parent)
            node = node->parent;
        node = node->older;
    }
}
