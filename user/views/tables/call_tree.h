/*
 * The heaviest part of the tree of calls. Only nodes that will be shown are made, so a million
 * different stacks cost a cursor each, and not a node for each of their frames.
 */
#pragma once

#include "views/frames.h"
#include "views/tables/choice.h"
#include "views/totals.h"

struct call_node {
    uint32_t parent;
    uint32_t depth; /* 0 for the root, which stands for all stacks and has no function */
    uint32_t function;
    enum frame_kind kind;
    const char *binary; /* "" if its frames are in several, as a method's tiers are */
    struct frame_tier tiers;
    struct weight own;
    struct weight total;
};

/* Each node is followed by its descendants, and siblings go from the heaviest. */
typedef VECTOR(struct call_node) call_tree;

/* With a base, a node is as heavy as the larger sides of its stacks. */
struct call_tree_limits {
    int64_t lightest;
    size_t most_nodes;
    uint32_t deepest;
};

/* `weights` has one for each stack, and `tree` starts empty. */
void call_tree_build(const struct frames *frames, const struct weight *weights,
                     struct call_tree_limits limits, call_tree *tree);

/* For a report: as many calls as it has rows, or else those of at least 0.5%. */
void call_tree_for_report(const struct totals *totals, const struct table_choice *choice,
                          call_tree *tree);
