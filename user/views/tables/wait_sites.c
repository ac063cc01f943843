#include "views/tables/wait_sites.h"

#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "profile/labels.h"
#include "runtimes/native_library.h"
#include "views/tables/own_place.h"

enum {
    START_FRAMES = 3,
    /* Further out, two rows would read the same on one line. */
    CALLERS_THAT_DIVIDE = 3,
    /* In percent of all waits, what callers need for a row of their own. */
    LEAST_BRANCH = 2,
};

/* Where the wait's own frames begin: past those of its waker, if it has them. */
static size_t first_own_frame(const struct frames *frames, const shown_stack *stack)
{
    for (size_t i = 0; i + 1 < stack->count; i++)
        if (stack->items[i].kind == FRAME_NOTE &&
            starts_with(frames_name(frames, stack->items[i].function), WAKER_PREFIX))
            return i + 1;
    return 0;
}

/* The call that the frame `at` makes, among those from `first` on. */
static struct wait_site site_at(const shown_stack *stack, size_t first, size_t at)
{
    const struct shown_frame *caller = &stack->items[at];
    return (struct wait_site){stack->items[at > first ? at - 1 : first].function, caller->function,
                              caller->file, caller->line};
}

static int compare_sites(const void *first, const void *second)
{
    const struct wait_site_total *left = first;
    const struct wait_site_total *right = second;
    return weight_compare(left->weight, right->weight)
               ?: memcmp(&left->site, &right->site, sizeof(left->site))
                      ?: COMPARE(left->last_sample, right->last_sample);
}

static double size_of(struct weight weight)
{
    return fabs((double)weight.value) + fabs((double)weight.base);
}

/* Who called the frame at `place`, and so on, up to `end`. */
static struct site_callers find_callers(const struct frames *frames, const shown_stack *stack,
                                        size_t place, size_t end)
{
    struct site_callers callers = {0};
    bool hides_library = !is_system_library(frames, &stack->items[place]);
    for (size_t at = place + 1; at < end && callers.count < MOST_SITE_CALLERS; at++) {
        /* The library's start of a thread tells nothing. */
        if (end - at <= START_FRAMES && is_system_library(frames, &stack->items[at]))
            break;
        uint32_t function = stack->items[at].function;
        if (!hides_library || !is_cxx_or_rust_library_function(frames_name(frames, function)))
            callers.functions[callers.count++] = function;
    }
    return callers;
}

/* Gives where the wait's own frames begin. */
static size_t expand_sample(const struct wait_sites *sites, uint32_t sample, shown_stack *stack)
{
    frames_expand(sites->frames, profile_sample(sites->view->profile, sample)->stack, stack);
    return first_own_frame(sites->frames, stack);
}

static struct site_callers own_callers(const struct frames *frames, const shown_stack *stack,
                                       size_t first)
{
    return find_callers(frames, stack, own_place(frames, stack, first, stack->count), stack->count);
}

static void add_to_row(struct wait_sites *sites, size_t index, uint32_t sample)
{
    struct wait_site_total *row = &sites->rows.items[index];
    sites->earlier_sample.items[sample] = TAKE(row->last_sample, sample);
    weight_add(&row->weight, view_weight(sites->view, sample));
}

struct branch {
    double size;
    size_t row;
};

struct member {
    uint32_t sample;
    uint32_t branch;
};

/*
 * A program may do all its waiting through one function of its own, so that a fight over a lock
 * would hide among idle workers. Heavy callers of that function get rows of their own.
 */
static void divide_row(struct wait_sites *sites, size_t index, double least)
{
    struct wait_site_total whole = sites->rows.items[index];
    CLEANUP(interner_deinit) struct interner chains = {0};
    AUTO_VECTOR VECTOR(struct branch) branches = {0};
    AUTO_VECTOR VECTOR(struct member) members = {0};
    AUTO_VECTOR shown_stack stack = {0};
    for (uint32_t id = whole.last_sample; id != UINT32_MAX; id = sites->earlier_sample.items[id]) {
        size_t first = expand_sample(sites, id, &stack);
        struct site_callers callers = own_callers(sites->frames, &stack, first);
        uint32_t branch = interner_add(&chains, callers.functions,
                                       MIN(callers.count, CALLERS_THAT_DIVIDE) * sizeof(uint32_t));
        vector_resize(&branches, interner_count(&chains));
        branches.items[branch].size += size_of(view_weight(sites->view, id));
        vector_push(&members, {id, branch});
    }
    const struct wait_site_total empty = {whole.site, whole.reason, .last_sample = UINT32_MAX};
    sites->rows.items[index] = empty;
    vector_for_each(branch, &branches) {
        branch->row = branch->size < least ? index : sites->rows.count;
        if (branch->row != index)
            vector_push(&sites->rows, empty);
    }
    for (size_t i = members.count; i-- > 0;)
        add_to_row(sites, branches.items[members.items[i].branch].row, members.items[i].sample);
}

static void divide_rows(struct wait_sites *sites)
{
    double least = 0;
    vector_for_each(row, &sites->rows)
        least += size_of(row->weight) * LEAST_BRANCH / 100;
    for (size_t i = sites->rows.count; least > 0 && i-- > 0;) {
        if (size_of(sites->rows.items[i].weight) > least)
            divide_row(sites, i, least);
        if (sites->rows.items[i].last_sample == UINT32_MAX)
            vector_remove(&sites->rows, i, 1);
    }
}

void wait_sites_init(struct wait_sites *sites, const struct view *view, const struct frames *frames)
{
    const struct profile *profile = view->profile;
    *sites = (struct wait_sites){.view = view, .frames = frames};
    if (view->grain != BY_FUNCTION || !labels_have_key(profile, LABEL_WAIT))
        return;
    vector_resize(&sites->earlier_sample, profile_sample_count(profile));
    CLEANUP(interner_deinit) struct interner keys = {0};
    CLEANUP(interner_deinit) struct interner wakers = {0};
    AUTO_VECTOR shown_stack stack = {0};
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_sample *sample = profile_sample(profile, id);
        struct {
            struct wait_site site;
            uint32_t reason;
            uint32_t waker;
        } key = {.reason = label_string(profile, sample->labels, LABEL_WAIT)};
        if (!key.reason || !profile_stack(profile, sample->stack).count)
            continue;
        size_t first = expand_sample(sites, id, &stack);
        key.site = site_at(&stack, first, own_place(frames, &stack, first, stack.count));
        const char *waker = label_text(profile, sample->labels, LABEL_WAKER);
        const char *thread = strstr(waker, WAKER_THREAD_MARK);
        key.waker = interner_add(&wakers, waker, thread ? (size_t)(thread - waker) : strlen(waker));
        uint32_t index = interner_add(&keys, &key, sizeof(key));
        if (index == sites->rows.count)
            vector_push(&sites->rows, {key.site, key.reason, .last_sample = UINT32_MAX});
        add_to_row(sites, index, id);
    }
    divide_rows(sites);
    vector_sort(&sites->rows, compare_sites);
}

void wait_sites_deinit(struct wait_sites *sites)
{
    vector_deinit(&sites->rows);
    vector_deinit(&sites->earlier_sample);
}

/* Weights by any key of a fixed size, and the heaviest so far. */
struct tally {
    struct interner keys;
    VECTOR(double) weights;
    uint32_t leader;
};

static void tally_add(struct tally *tally, const void *key, size_t size, double weight)
{
    uint32_t id = interner_add(&tally->keys, key, size);
    vector_resize(&tally->weights, interner_count(&tally->keys));
    if ((tally->weights.items[id] += weight) > tally->weights.items[tally->leader])
        tally->leader = id;
}

/* Copies out the heaviest key and frees the tally. Returns that key's weight. */
static double tally_finish(struct tally *tally, void *key)
{
    double weight = tally->weights.count ? tally->weights.items[tally->leader] : 0;
    if (tally->weights.count)
        memcpy(key, interner_data(&tally->keys, tally->leader),
               interner_size(&tally->keys, tally->leader));
    interner_deinit(&tally->keys);
    vector_deinit(&tally->weights);
    return weight;
}

/* Of one caller, of two, and so on. */
typedef struct tally caller_tallies[MOST_SITE_CALLERS];

static void tally_callers(caller_tallies tallies, struct site_callers callers, double weight)
{
    for (size_t i = 0; i < callers.count; i++)
        tally_add(&tallies[i], callers.functions, (i + 1) * sizeof(uint32_t), weight);
}

static struct site_callers finish_callers(caller_tallies tallies, double total)
{
    struct site_callers common = {0};
    for (size_t i = 0; i < MOST_SITE_CALLERS; i++) {
        struct site_callers heaviest = {.count = i + 1};
        if (tally_finish(&tallies[i], heaviest.functions) > total / 2)
            common = heaviest;
    }
    return common;
}

struct story_tallies {
    caller_tallies callers;
    caller_tallies waker_callers;
    struct tally objects;
    struct tally wakers;
    struct tally waker_sites;
    double total;
};

static void tally_sample(const struct wait_sites *sites, uint32_t id, shown_stack *stack,
                         struct story_tallies *tallies)
{
    const struct profile *profile = sites->view->profile;
    double weight = size_of(view_weight(sites->view, id));
    tallies->total += weight;
    uint32_t labels = profile_sample(profile, id)->labels;
    uint32_t object = label_string(profile, labels, LABEL_WAIT_OBJECT);
    uint32_t waker = label_string(profile, labels, LABEL_WAKER);
    if (object)
        tally_add(&tallies->objects, &object, sizeof(object), weight);
    if (waker)
        tally_add(&tallies->wakers, &waker, sizeof(waker), weight);

    size_t first = expand_sample(sites, id, stack);
    tally_callers(tallies->callers, own_callers(sites->frames, stack, first), weight);
    size_t first_user = frames_in_kernel(&(shown_stack){stack->items, first, 0});
    if (first_user + 1 < first && stack->items[first_user].kind != FRAME_NOTE) {
        size_t place = own_place(sites->frames, stack, 0, first - 1);
        struct wait_site site = site_at(stack, 0, place);
        tally_add(&tallies->waker_sites, &site, sizeof(site), weight);
        tally_callers(tallies->waker_callers, find_callers(sites->frames, stack, place, first - 1),
                      weight);
    }
}

/* A label that most of the row lacks would misdescribe it. */
static struct leading_value finish_values(struct tally *tally, double total)
{
    struct leading_value value = {.others = MAX(tally->weights.count, 1) - 1};
    double labelled = 0;
    vector_for_each(weight, &tally->weights)
        labelled += *weight;
    tally_finish(tally, &value.text);
    return labelled > total / 2 ? value : (struct leading_value){0};
}

struct wait_story wait_sites_story(const struct wait_sites *sites,
                                   const struct wait_site_total *row)
{
    struct story_tallies tallies = {0};
    AUTO_VECTOR shown_stack stack = {0};
    for (uint32_t id = row->last_sample; id != UINT32_MAX; id = sites->earlier_sample.items[id])
        tally_sample(sites, id, &stack, &tallies);
    struct wait_story story = {.object = finish_values(&tallies.objects, tallies.total),
                               .waker = finish_values(&tallies.wakers, tallies.total)};
    story.has_waker_site = tally_finish(&tallies.waker_sites, &story.waker_site) > 0;
    story.callers = finish_callers(tallies.callers, tallies.total);
    story.waker_callers = finish_callers(tallies.waker_callers, tallies.total);
    return story;
}
