#include "history/thin.h"

#include <math.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/table.h"
#include "history/resample.h"
#include "profile/copy.h"
#include "profile/values.h"

enum {
    SEARCH_STEPS = 40,
    ITSELF = INT32_MAX,
};

/*
 * The samples form a tree, of which only the forks are stored. Depth 1 is a set of general labels,
 * and each level below is a frame. A sample hangs from the node of its whole stack.
 */
struct node {
    uint32_t parent;
    uint32_t sample; /* any that lies below it */
    uint32_t depth;  /* or ITSELF for the sample */
};

struct thinning {
    const struct profile *source;
    struct interner general_sets; /* of the source's labels */
    uint32_t *general_labels;     /* by label set */
    VECTOR(struct node) nodes;    /* the root is first */
    u32_vector upwards;           /* every node after all that lie below it */
    double *weights;
    bool *is_kept;
};

static void find_general_labels(struct thinning *thinning)
{
    const struct profile *source = thinning->source;
    AUTO_VECTOR VECTOR(struct profile_label) general = {0};
    vector_reserve(&general, 1);
    thinning->general_labels = must_calloc(interner_count(&source->label_sets), sizeof(uint32_t));
    for (uint32_t id = 0; id < interner_count(&source->label_sets); id++) {
        struct profile_labels labels = profile_labels(source, id);
        general.count = 0;
        for (size_t i = 0; i < labels.count; i++)
            if (exactness_keeps(EXACT_BY_PROCESS, profile_string(source, labels.items[i].key)))
                vector_push(&general, labels.items[i]);
        thinning->general_labels[id] = interner_add(&thinning->general_sets, general.items,
                                                    general.count * sizeof(*general.items));
    }
}

struct path {
    uint32_t labels;
    struct profile_stack stack;
};

static struct path path_of(const struct thinning *thinning, uint32_t id)
{
    const struct profile_sample *sample = profile_sample(thinning->source, id);
    return (struct path){thinning->general_labels[sample->labels],
                         profile_stack(thinning->source, sample->stack)};
}

/* -1 past the end. */
static int64_t step_at(struct path path, size_t depth)
{
    if (depth > path.stack.count)
        return -1;
    return depth ? path.stack.locations[path.stack.count - depth] : path.labels;
}

static uint32_t shared_depth(struct path left, struct path right)
{
    uint32_t depth = 0;
    while (depth <= left.stack.count && step_at(left, depth) == step_at(right, depth))
        depth++;
    return depth;
}

static int compare_paths(const void *left_id, const void *right_id, void *thinning)
{
    struct path left = path_of(thinning, *(const uint32_t *)left_id);
    struct path right = path_of(thinning, *(const uint32_t *)right_id);
    uint32_t depth = shared_depth(left, right);
    return COMPARE(step_at(left, depth), step_at(right, depth));
}

static uint32_t innermost(const u32_vector *open)
{
    return open->items[open->count - 1];
}

static void open_node(struct thinning *thinning, u32_vector *open, uint32_t sample, uint32_t depth)
{
    if (open->count && thinning->nodes.items[innermost(open)].depth >= depth)
        return;
    vector_push(open, thinning->nodes.count);
    vector_push(&thinning->nodes, {.sample = sample, .depth = depth});
}

static void close_nodes_below(struct thinning *thinning, u32_vector *open, uint32_t depth)
{
    while (thinning->nodes.items[innermost(open)].depth > depth) {
        uint32_t closed = open->items[--open->count];
        open_node(thinning, open, thinning->nodes.items[closed].sample, depth);
        thinning->nodes.items[closed].parent = innermost(open);
        vector_push(&thinning->upwards, closed);
    }
}

/* In sorted order, a path forks from the one before it, and never from an earlier one's end. */
static void build_tree(struct thinning *thinning)
{
    uint32_t count = profile_sample_count(thinning->source);
    AUTO_FREE uint32_t *sorted = must_calloc(count, sizeof(*sorted));
    for (uint32_t id = 0; id < count; id++)
        sorted[id] = id;
    qsort_r(sorted, count, sizeof(*sorted), compare_paths, thinning);

    AUTO_VECTOR u32_vector open = {0};
    open_node(thinning, &open, 0, 0);
    for (uint32_t i = 0; i < count; i++) {
        struct path path = path_of(thinning, sorted[i]);
        if (i)
            close_nodes_below(thinning, &open,
                              shared_depth(path, path_of(thinning, sorted[i - 1])));
        open_node(thinning, &open, sorted[i], path.stack.count + 1);
        open_node(thinning, &open, sorted[i], ITSELF);
    }
    close_nodes_below(thinning, &open, 0);
}

/* Keeps each node that gathers this weight. Returns their count, with the root. */
static size_t choose_nodes(struct thinning *thinning, double least_weight)
{
    size_t column = values_default_column(thinning->source);
    size_t kept = 1;
    memset(thinning->weights, 0, thinning->nodes.count * sizeof(*thinning->weights));
    vector_for_each(id, &thinning->upwards) {
        const struct node *node = &thinning->nodes.items[*id];
        double weight = node->depth == ITSELF
                            ? fabs((double)profile_values(thinning->source, node->sample)[column])
                            : thinning->weights[*id];
        /* Most rare samples weigh the same, and only some of them need to go. */
        double tie_breaker = 1 + (double)(hash_combine(1, *id) >> 40) / 0x1p34;
        thinning->is_kept[*id] = weight * tie_breaker >= least_weight;
        if (thinning->is_kept[*id])
            kept++;
        else
            thinning->weights[node->parent] += weight;
    }
    return kept;
}

static void choose_most_nodes(struct thinning *thinning, size_t most)
{
    double low = 0.5;
    double high = 0x1p70;
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double middle = sqrt(low * high);
        *(choose_nodes(thinning, middle) <= most ? &high : &low) = middle;
    }
    choose_nodes(thinning, high);
}

static uint32_t copy_general_labels(const struct thinning *thinning, struct profile_copier *copier,
                                    uint32_t id)
{
    AUTO_VECTOR VECTOR(struct profile_label) labels = {0};
    vector_append(&labels, interner_data(&thinning->general_sets, id),
                  interner_size(&thinning->general_sets, id) / sizeof(*labels.items));
    vector_for_each(label, &labels) {
        label->key = copy_string(copier, label->key);
        label->text = copy_string(copier, label->text);
        label->unit = copy_string(copier, label->unit);
    }
    return profile_add_labels(copier->to, labels.items, labels.count);
}

static struct profile_sample copy_node(const struct thinning *thinning,
                                       struct profile_copier *copier, const struct node *node)
{
    if (node->depth == ITSELF) {
        struct profile_sample sample = copy_sample(copier, node->sample);
        return (struct profile_sample){sample.stack, sample.labels, .time = 0};
    }
    struct path path = path_of(thinning, node->sample);
    AUTO_VECTOR u32_vector locations = {0};
    for (uint32_t depth = node->depth; depth-- > 1;)
        vector_push(&locations, copy_location(copier, step_at(path, depth)));
    if (!locations.count)
        vector_push(&locations, profile_add_named_location(copier->to, THIN_REST));
    return (struct profile_sample){
        .stack = profile_add_stack(copier->to, locations.items, locations.count),
        .labels = node->depth ? copy_general_labels(thinning, copier, path.labels)
                              : profile_add_labels(copier->to, NULL, 0)};
}

static void copy_chosen(const struct thinning *thinning, struct profile_copier *copier)
{
    const struct node *nodes = thinning->nodes.items;
    CLEANUP(table_deinit) struct table copied = {0}; /* node to its stack and labels */
    for (uint32_t id = 0; id < thinning->nodes.count; id++) {
        if (nodes[id].depth != ITSELF)
            continue;
        uint32_t kept = id;
        while (kept && !thinning->is_kept[kept])
            kept = nodes[kept].parent;
        if (!table_find(&copied, kept)) {
            struct profile_sample sample = copy_node(thinning, copier, &nodes[kept]);
            table_insert(&copied, kept)->value = (uint64_t)sample.stack << 32 | sample.labels;
        }
        uint64_t both = table_find(&copied, kept)->value;
        profile_add_sample(copier->to, (struct profile_sample){both >> 32, (uint32_t)both, 0},
                           profile_values(thinning->source, nodes[id].sample));
    }
}

void profile_thin(struct profile *result, const struct profile *source, size_t most_samples)
{
    struct thinning thinning = {.source = source};
    find_general_labels(&thinning);
    build_tree(&thinning);
    thinning.weights = must_calloc(thinning.nodes.count, sizeof(*thinning.weights));
    thinning.is_kept = must_calloc(thinning.nodes.count, sizeof(*thinning.is_kept));
    choose_most_nodes(&thinning, MAX(most_samples, 1));

    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, result, source);
    copy_header(&copier);
    copy_chosen(&thinning, &copier);

    interner_deinit(&thinning.general_sets);
    free(thinning.general_labels);
    vector_deinit(&thinning.nodes);
    vector_deinit(&thinning.upwards);
    free(thinning.weights);
    free(thinning.is_kept);
}
