#include "views/amount.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"

struct step {
    const char *symbol;
    double size;
};

static const struct step time_steps[] = {
    {"ns", 1}, {"us", MICROSECOND}, {"ms", MILLISECOND}, {"s", SECOND}, {"h", 3600.0 * SECOND}, {0},
};

static const struct step byte_steps[] = {
    {"B", 1}, {"kB", 0x1p10}, {"MB", 0x1p20}, {"GB", 0x1p30}, {"TB", 0x1p40}, {"PB", 0x1p50}, {0},
};

struct amount amount_exact(struct unit unit, int64_t value)
{
    struct amount amount;
    int64_t one = unit.dimension == DIMENSION_FRACTION ? unit.scale : 1;
    int length = snprintf(amount.text, sizeof(amount.text), "%s%" PRId64,
                          value < 0 && value > -one ? "-" : "", value / one);
    if (value % one)
        amount.text[length++] = '.';
    for (int64_t rest = llabs(value % one); rest; rest = rest * 10 % one)
        amount.text[length++] = (char)('0' + rest * 10 / one);
    amount.text[length] = '\0';
    return amount;
}

struct amount amount_of(struct unit unit, int64_t value)
{
    if (unit.dimension == DIMENSION_OTHER || unit.dimension == DIMENSION_FRACTION || !value)
        return amount_exact(unit, value);
    struct amount amount;
    double size = (double)value * (double)unit.scale;
    const struct step *step = unit.dimension == DIMENSION_TIME ? time_steps : byte_steps;
    while (step[1].symbol && fabs(size) >= step[1].size)
        step++;
    double shown = size / step->size;
    int decimals = llround(fmod(shown, 1) * 100) % 100 ? 2 : 0;
    snprintf(amount.text, sizeof(amount.text), "%.*f%s", decimals, shown, step->symbol);
    return amount;
}

struct amount amount_of_time(int64_t nanoseconds)
{
    return amount_of((struct unit){DIMENSION_TIME, 1}, nanoseconds);
}

static struct amount with_sign(struct amount amount, int64_t change)
{
    if (change > 0) {
        memmove(amount.text + 1, amount.text, sizeof(amount.text) - 2);
        amount.text[0] = '+';
        amount.text[sizeof(amount.text) - 1] = '\0';
    }
    return amount;
}

struct amount amount_of_change(struct unit unit, int64_t change)
{
    return with_sign(amount_of(unit, change), change);
}

struct amount amount_share(int64_t part, int64_t whole)
{
    struct amount amount = {"-"};
    if (whole)
        snprintf(amount.text, sizeof(amount.text), "%.1f%%", 100.0 * (double)part / (double)whole);
    return amount;
}

struct amount amount_share_change(int64_t change, int64_t whole)
{
    return with_sign(amount_share(change, whole), whole ? change : 0);
}
