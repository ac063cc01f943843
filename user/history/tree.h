/*
 * Which summary holds which pieces.
 *
 * A summary is made of pieces that meet to the nanosecond, so names alone tell its parts. Pieces
 * that cover the same time because the clock was set back do not meet them, and stay apart.
 */
#pragma once

#include "history/history.h"

struct history_node {
    struct piece piece;
    struct history_node *parent;
    struct history_node *newest_part;
    struct history_node *older; /* the next part of its parent, or the next root */
    struct stretch orphaned;    /* of a summary: where its parts have been deleted */
};

struct history_tree {
    VECTOR(struct history_node) nodes; /* by start */
    struct history_node *newest_root;
};

void history_tree_init(struct history_tree *tree, const struct history *history);
void history_tree_deinit(struct history_tree *tree);

/*
 * Shows `visit` the roots that overlap `range`, newest first, and in the same way the parts of each
 * node for which it returns true.
 */
typedef bool history_visitor(void *context, const struct history_node *node);
void history_tree_walk(const struct history_tree *tree, struct stretch range,
                       history_visitor *visit, void *context);
