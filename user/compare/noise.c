#include "compare/noise.h"

#include <math.h>

enum {
    BISECTIONS = 40
};

void spread_add(struct spread *spread, double value)
{
    double distance = value - spread->mean;
    spread->mean += distance / (double)++spread->count;
    spread->squares += distance * (value - spread->mean);
}

/*
 * The chance that Student's t lies within ±limit, which is a finite series. With a `freedom` of 0,
 * it is that of the normal distribution.
 */
static double chance_within(double limit, size_t freedom)
{
    if (!freedom)
        return erf(limit / M_SQRT2);
    double angle = atan(limit / sqrt((double)freedom));
    double cosine = cos(angle);
    double term = freedom % 2 ? cosine : 1;
    double sum = 0;
    for (size_t power = freedom % 2; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

static double find_limit(double chance, size_t freedom)
{
    double low = 0;
    double high = 1 / chance; /* beyond the limit for even one degree of freedom */
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        if (chance_within(middle, freedom) < 1 - 2 * chance)
            low = middle;
        else
            high = middle;
    }
    return low;
}

struct noise_limits noise_limits(double chance, size_t run_count)
{
    size_t freedom = run_count < NOISE_FEWEST_RUNS ? 0 : run_count - 2;
    return (struct noise_limits){find_limit(chance, freedom), find_limit(chance, 0)};
}

double noise_between(const struct spread *before, const struct spread *after,
                     double sampling_variance, struct noise_limits limits)
{
    size_t freedom = before->count + after->count - 2;
    double variance = freedom ? (before->squares + after->squares) / (double)freedom : 0;
    double of_means = 1.0 / (double)before->count + 1.0 / (double)after->count;
    return fmax(limits.of_runs * sqrt(variance * of_means),
                limits.of_sampling * sqrt(sampling_variance * of_means));
}
