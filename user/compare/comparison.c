#include "compare/comparison.h"

#include <math.h>
#include <sys/param.h>

#include "compare/noise.h"
#include "compare/unnamed.h"
#include "profile/copy.h"

/*
 * The chance that noise passes for a rise. The total and the few large functions, which can fail a
 * build, have less than 1% between them. Small ones are many, so each gets far less.
 */
#define CHANCE_FOR_TOTAL 0.006
#define CHANCE_FOR_LARGE 0.001
#define CHANCE_FOR_SMALL 0.0001
#define LARGE_SHARE 0.05
#define ROUNDING 1e-9 /* relative */

/* A function's own or total cost. */
struct cost {
    double in_run;
    struct spread amounts[SIDE_COUNT];
    struct spread shares[SIDE_COUNT];
};

struct tally {
    struct cost own;
    struct cost total;
    uint32_t counted_sample; /* plus one, so that recursion counts once */
    uint32_t depth;          /* plus one */
};

struct tallies {
    struct tally *functions;
    struct spread whole[SIDE_COUNT];
    double sample_size; /* the mean value of one sample, or 0 if that is not known */
};

static void rename_program(struct profile_copier *copier, const char *path)
{
    uint32_t old_path = profile_mapping(copier->from, 0)->file;
    copier->strings[old_path] = 1 + profile_add_string(copier->to, path);
    copier->mappings[0] = 0; /* so that it is copied again */
}

/*
 * In one profile a function has one ID. Each side has a column, so that a function which moved to
 * another file is not taken for two. A sample's time is its run's index, to keep runs apart.
 */
static void gather_stacks(const struct runs *runs, struct profile *all)
{
    const struct profile *last = &runs->items.items[runs->items.count - 1].profile;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        profile_add_sample_type(all, values_type(last, runs->column),
                                profile_string(last, last->sample_types.items[runs->column].unit));
    uint32_t no_labels = profile_add_labels(all, NULL, 0);
    vector_for_each(run, &runs->items) {
        CLEANUP(copier_deinit) struct profile_copier copier;
        copier_init(&copier, all, &run->profile);
        if (program_was_renamed(&run->profile, last))
            rename_program(&copier, profile_string(last, profile_mapping(last, 0)->file));
        for (uint32_t id = 0; id < profile_sample_count(&run->profile); id++) {
            uint32_t stack = copy_stack(&copier, profile_sample(&run->profile, id)->stack);
            int64_t values[SIDE_COUNT] = {0};
            values[run->side] = profile_values(&run->profile, id)[runs->column];
            profile_add_sample(
                all, (struct profile_sample){stack, no_labels, run - runs->items.items}, values);
        }
    }
}

static double sample_size(const struct run *run, size_t column)
{
    const struct profile *profile = &run->profile;
    struct unit unit = values_unit(profile, column);
    size_t counted;
    if (values_find_column(profile, "samples", &counted, NULL) == 0 ||
        values_find_column(profile, "waits", &counted, NULL) == 0) {
        /* Counts with fractions are measurements of some other kind. */
        int64_t count = values_total(profile, counted);
        return count > 0 && unit.dimension != DIMENSION_FRACTION
                   ? (double)values_total(profile, column) / (double)count
                   : 0;
    }
    bool has_period = profile->period_type.unit == profile->sample_types.items[column].unit;
    return has_period ? (double)profile->period : 0;
}

static void tally_stack(struct tally *tallies, const shown_stack *stack, uint32_t sample,
                        double value)
{
    if (stack->count)
        tallies[stack->items[0].function].own.in_run += value;
    for (size_t i = 0; i < stack->count; i++) {
        struct tally *tally = &tallies[stack->items[i].function];
        if (TAKE(tally->counted_sample, sample + 1) != sample + 1)
            tally->total.in_run += value;
        tally->depth = MIN(tally->depth ?: UINT32_MAX, stack->count - i);
    }
}

static void end_run(struct cost *cost, enum side side, double whole)
{
    spread_add(&cost->amounts[side], cost->in_run);
    spread_add(&cost->shares[side], whole > 0 ? cost->in_run / whole : 0);
    cost->in_run = 0;
}

static void tally_runs(const struct comparison *comparison, struct tallies *tallies)
{
    const struct runs *runs = comparison->runs;
    const struct profile *all = &comparison->all;
    AUTO_VECTOR shown_stack stack = {0};
    uint32_t id = 0;
    vector_for_each(run, &runs->items) {
        double sum = 0;
        for (; id < profile_sample_count(all) &&
               profile_sample(all, id)->time == run - runs->items.items;
             id++) {
            double value = (double)profile_values(all, id)[run->side] * run->weight;
            frames_expand(&comparison->frames, profile_sample(all, id)->stack, &stack);
            tally_stack(tallies->functions, &stack, id, value);
            sum += value;
        }
        spread_add(&tallies->whole[run->side], sum);
        tallies->sample_size +=
            fabs(sample_size(run, runs->column) * run->weight) / (double)runs->items.count;
        for (uint32_t i = 0; i < frames_function_count(&comparison->frames); i++) {
            end_run(&tallies->functions[i].own, run->side, sum);
            end_run(&tallies->functions[i].total, run->side, sum);
        }
    }
}

static double middle(const struct spread *sides)
{
    return fabs(sides[BEFORE].mean + sides[AFTER].mean) / 2;
}

/*
 * A clock's samples vary in where they fall, but hardly in their number. Where the runs cannot
 * tell how that varies, it is taken to be random too.
 */
static double sampling_variance(const struct runs *runs, const struct tallies *tallies, double cost)
{
    double whole = middle(tallies->whole);
    bool is_total_known = runs->items.count >= NOISE_FEWEST_RUNS || runs->is_normalized;
    double elsewhere = is_total_known && whole > 0 ? fmax(1 - cost / whole, 0) : 1;
    return tallies->sample_size * fmax(cost * elsewhere, tallies->sample_size / 4);
}

static struct change measure(const struct runs *runs, const struct tallies *tallies,
                             const struct spread *sides, struct noise_limits limits)
{
    double variance = sampling_variance(runs, tallies, middle(sides));
    double rounding = middle(sides) * ROUNDING;
    return (struct change){
        sides[BEFORE].mean, sides[AFTER].mean,
        fmax(noise_between(&sides[BEFORE], &sides[AFTER], variance, limits), rounding)};
}

/*
 * A busy host slows a whole run, which leaves shares as they were. So a share that clearly moved
 * settles a change of the amount, provided that the total moved the same way.
 */
static struct change measure_cost(const struct comparison *comparison,
                                  const struct tallies *tallies, const struct cost *cost,
                                  const struct noise_limits *limits_by_size)
{
    double whole = middle(tallies->whole);
    double amount = middle(cost->amounts);
    struct noise_limits limits = limits_by_size[2 * amount >= LARGE_SHARE * whole];
    struct change change = measure(comparison->runs, tallies, cost->amounts, limits);
    if (whole <= 0)
        return change;
    double variance = sampling_variance(comparison->runs, tallies, amount) / (whole * whole);
    struct change share = {
        cost->shares[BEFORE].mean, cost->shares[AFTER].mean,
        fmax(noise_between(&cost->shares[BEFORE], &cost->shares[AFTER], variance, limits),
             ROUNDING)};
    if (!change_is_noise(share) && change_size(share) * change_size(change) > 0 &&
        change_size(share) * change_size(comparison->total) > 0)
        change.noise = fmin(change.noise, share.noise * whole);
    return change;
}

static void measure_functions(struct comparison *comparison, const struct tallies *tallies)
{
    size_t run_count = comparison->runs->items.count;
    const struct noise_limits limits[] = {noise_limits(CHANCE_FOR_SMALL, run_count),
                                          noise_limits(CHANCE_FOR_LARGE, run_count)};
    for (uint32_t id = 0; id < frames_function_count(&comparison->frames); id++) {
        const struct tally *tally = &tallies->functions[id];
        struct function_change row = {
            .function = id,
            .depth = tally->depth,
            .own = measure_cost(comparison, tallies, &tally->own, limits),
            .total = measure_cost(comparison, tallies, &tally->total, limits),
        };
        if (row.total.before != 0 || row.total.after != 0)
            vector_push(&comparison->functions, row);
    }
}

static double sure_size(struct change change)
{
    return change_is_noise(change) ? 0 : change_size(change);
}

/*
 * The most that any function's total can really have moved in a direction, which is 1 or -1: as far
 * as the whole did, or as others made room for.
 */
static double room_to_move(const struct comparison *comparison, double direction)
{
    double room = 0;
    vector_for_each(row, &comparison->functions) {
        room += fmax(direction * sure_size(row->own), 0);
        if (comparison->runs->is_normalized)
            room += fmax(-direction * sure_size(row->total), 0);
    }
    return fmax(room, direction * sure_size(comparison->total));
}

/*
 * A function is to blame for its own cost. It is to blame for its callees' in so far as it outgrew
 * the whole: a new caller is, and `main` is not.
 */
static void assign_blame(struct comparison *comparison)
{
    const double rooms[] = {room_to_move(comparison, -1), room_to_move(comparison, 1)};
    struct change whole = comparison->total;
    double growth = whole.before > 0 ? change_size(whole) / whole.before : 0;
    vector_for_each(row, &comparison->functions) {
        double size = sure_size(row->total);
        double direction = copysign(1, size);
        /* A new wrapper gains all that it calls, although nothing became slower. */
        double room = rooms[size > 0];
        double doubt = whole.noise + row->total.noise;
        bool is_wrapper = fabs(size) > fmax(room, direction * change_size(whole)) + doubt;
        row->effect = is_wrapper ? direction * room : size;
        double excess = fabs(row->effect) - row->total.before * fmax(direction * growth, 0);
        /* A new caller must outrank the callee to which it brings the same time. */
        row->blame = fmax(fabs(sure_size(row->own)), excess > row->total.noise ? 2 * excess : 0);
    }
}

static bool is_noise(const struct function_change *row)
{
    return change_is_noise(row->own) && change_is_noise(row->total);
}

static int compare_sizes(struct change left, struct change right)
{
    return COMPARE(fabs(change_size(right)), fabs(change_size(left)));
}

static int compare_causes(const void *first, const void *second)
{
    const struct function_change *left = first;
    const struct function_change *right = second;
    int order = COMPARE(is_noise(left), is_noise(right));
    order = order ?: COMPARE(right->blame, left->blame);
    /* The rest decides ties. Rises come before falls. */
    order = order ?: COMPARE(right->effect > 0, left->effect > 0);
    /* Of a new chain of calls, the outermost is the one that somebody added. */
    if (!order && left->blame > 0 && left->total.before == 0 && right->total.before == 0)
        order = COMPARE(left->depth, right->depth);
    order = order ?: compare_sizes(left->own, right->own);
    order = order ?: compare_sizes(left->total, right->total);
    return order ?: COMPARE(right->depth, left->depth) ?: COMPARE(left->function, right->function);
}

static int compare_own(const void *first, const void *second)
{
    const struct function_change *left = first;
    const struct function_change *right = second;
    return compare_sizes(left->own, right->own) ?: compare_causes(first, second);
}

static int compare_totals(const void *first, const void *second)
{
    const struct function_change *left = first;
    const struct function_change *right = second;
    return compare_sizes(left->total, right->total) ?: compare_causes(first, second);
}

function_change_vector comparison_rows(const struct comparison *comparison,
                                       enum comparison_order order)
{
    function_change_vector rows = {0};
    vector_for_each(row, &comparison->functions)
        vector_push(&rows, *row);
    if (order != ORDER_BY_CAUSE)
        vector_sort(&rows, order == ORDER_BY_OWN ? compare_own : compare_totals);
    return rows;
}

void comparison_init(struct comparison *comparison, const struct runs *runs, struct view choices)
{
    *comparison = (struct comparison){.runs = runs};
    profile_init(&comparison->all);
    gather_stacks(runs, &comparison->all);
    choices.profile = &comparison->all;
    frames_init_for_view(&comparison->frames, &choices);
    AUTO_FREE struct tally *functions =
        must_calloc(frames_function_count(&comparison->frames), sizeof(*functions));
    struct tallies tallies = {.functions = functions};
    tally_runs(comparison, &tallies);
    comparison->total =
        measure(runs, &tallies, tallies.whole, noise_limits(CHANCE_FOR_TOTAL, runs->items.count));
    measure_functions(comparison, &tallies);
    assign_blame(comparison);
    vector_sort(&comparison->functions, compare_causes);
}

void comparison_deinit(struct comparison *comparison)
{
    frames_deinit(&comparison->frames);
    profile_deinit(&comparison->all);
    vector_deinit(&comparison->functions);
}

double change_rise(struct change change)
{
    return fmax(sure_size(change), 0);
}

double function_rise(const struct function_change *function)
{
    return fmax(change_rise(function->own), function->effect);
}

bool comparison_exceeds(const struct comparison *comparison, double rise, double limit)
{
    /* A rise of exactly the limit passes, however it was rounded. */
    return rise > limit * fabs(comparison->total.before) * (1 + ROUNDING);
}

const struct function_change *comparison_find_regression(const struct comparison *comparison,
                                                         double limit)
{
    vector_for_each(row, &comparison->functions)
        if (comparison_exceeds(comparison, function_rise(row), limit))
            return row;
    return NULL;
}

bool comparison_has_regression(const struct comparison *comparison, double limit)
{
    return comparison_exceeds(comparison, change_rise(comparison->total), limit) ||
           comparison_find_regression(comparison, limit);
}
