#include "views/tiers.h"

static bool has_tier(const struct frame_tier *tiers, const char *tier)
{
    struct frame_tier copy = *tiers;
    for (char *rest = copy.text; rest;)
        if (strcmp(strsep(&rest, "+"), tier) == 0)
            return true;
    return false;
}

bool tiers_add(struct frame_tier *tiers, struct frame_tier tier)
{
    if (*tier.text && has_tier(tiers, tier.text))
        return true;
    struct frame_tier old = TAKE(*tiers, (struct frame_tier){0});
    if (!*old.text || !*tier.text || strlen(old.text) + 1 + strlen(tier.text) >= sizeof(old.text))
        return false;
    char *end = tiers->text;
    const char *pending = tier.text;
    for (char *rest = old.text; rest || pending;) {
        bool is_next = pending && (!rest || strcmp(pending, rest) < 0);
        if (end != tiers->text)
            *end++ = '+';
        end = stpcpy(end, is_next ? TAKE(pending, NULL) : strsep(&rest, "+"));
    }
    return true;
}
