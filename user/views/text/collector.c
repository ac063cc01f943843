/* The text report's lines on what Go's collector costs. */
#include <inttypes.h>
#include <sys/param.h>

#include "profile/collector_log.h"
#include "views/amount.h"
#include "views/text/layout.h"

/* A stack with functions of several counts for the last of them. */
enum collector_work {
    NOT_COLLECTING,
    IN_BACKGROUND,
    ASSISTING,
    PAUSING,
    WORK_COUNT,
};

static enum collector_work work_of(const char *function)
{
    static const struct {
        const char *name;
        enum collector_work work;
    } functions[] = {
        {"runtime.gcBgMarkWorker", IN_BACKGROUND}, {"runtime.bgsweep", IN_BACKGROUND},
        {"runtime.bgscavenge", IN_BACKGROUND},     {"runtime.gcAssistAlloc", ASSISTING},
        {"runtime.deductSweepCredit", ASSISTING},  {"runtime.gcStart", PAUSING},
        {"runtime.gcMarkDone", PAUSING},
    };
    for (size_t i = 0; i < ARRAY_COUNT(functions); i++)
        if (strcmp(function, functions[i].name) == 0)
            return functions[i].work;
    return NOT_COLLECTING;
}

static void add_up_work(const struct totals *totals, int64_t sums[WORK_COUNT])
{
    const struct profile *profile = totals->view.profile;
    AUTO_FREE uint8_t *works = must_calloc(interner_count(&profile->locations), 1);
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct profile_location *location = profile_location(profile, id);
        for (size_t i = 0; i < location->line_count && !works[id]; i++)
            works[id] = work_of(profile_string(
                profile, profile_function(profile, location->lines[i].function)->name));
    }
    for (uint32_t id = 0; id < interner_count(&profile->stacks); id++) {
        struct profile_stack stack = profile_stack(profile, id);
        uint8_t work = NOT_COLLECTING;
        for (size_t i = 0; i < stack.count; i++)
            work = MAX(work, works[stack.locations[i]]);
        value_add(&sums[work], totals->stack_weights[id].value);
    }
}

static void write_shares(struct text_page *page)
{
    const struct totals *totals = page->totals;
    int64_t sums[WORK_COUNT] = {0};
    add_up_work(totals, sums);
    int64_t all = 0;
    for (int work = IN_BACKGROUND; work < WORK_COUNT; work++)
        value_add(&all, sums[work]);
    if (all)
        page_paragraph(page, STYLE_PLAIN,
                       "Go's collector takes %s of the CPU time: %s in the background, %s in "
                       "assists, %s in pauses",
                       amount_share(all, totals->whole).text,
                       amount_share(sums[IN_BACKGROUND], totals->whole).text,
                       amount_share(sums[ASSISTING], totals->whole).text,
                       amount_share(sums[PAUSING], totals->whole).text);
}

static void write_cycles(struct text_page *page)
{
    CLEANUP(collector_log_deinit) struct collector_log log = {0};
    struct collector_totals sum = {0};
    for (size_t comment = 0; collector_log_next(page->totals->view.profile, &comment, &log);) {
        value_add(&sum.cycles, log.totals.cycles);
        value_add(&sum.pause_time, log.totals.pause_time);
        sum.longest_pause = MAX(sum.longest_pause, log.totals.longest_pause);
    }
    if (sum.cycles)
        page_paragraph(page, STYLE_PLAIN,
                       "%" PRId64 " collection%s stopped the world for %s in all, and one for %s",
                       sum.cycles, sum.cycles == 1 ? "" : "s", amount_of_time(sum.pause_time).text,
                       amount_of_time(sum.longest_pause).text);
}

void text_write_collector(struct text_page *page)
{
    const struct view *view = &page->totals->view;
    if (view->has_base)
        return;
    if (strcmp(values_type(view->profile, view->column), "cpu") == 0)
        write_shares(page);
    write_cycles(page);
}
