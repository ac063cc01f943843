/* Takes whatever a reader accepted through every transform and view. */
#pragma once

#include "profile/filter.h"
#include "profile/formats/pprof.h"
#include "profile/group.h"
#include "profile/merge.h"
#include "views/folded.h"
#include "views/graph/dot.h"
#include "views/llvm_sample.h"
#include "views/svg.h"
#include "views/tables/json_tables.h"
#include "views/text/report.h"
#include "views/trace.h"

static inline void show_view(const struct view *view, FILE *stream)
{
    CLEANUP(sources_destroy)
    struct sources *sources = sources_create(view->profile, &(struct source_options){0});
    text_write(view, &(struct text_options){.width = 60, .sources = sources}, stream);
    const struct table_choice calls = {.callers = "a", .has_tree = true};
    text_write(view,
               &(struct text_options){calls, .list = "a", .disassemble = "a", .sources = sources},
               stream);
    json_tables_write(view, &calls, stream);
    llvm_sample_write(view, sources, stream);
    dot_write(view, 3, stream);
    folded_write(view, stream);
    svg_write(view, stream);
}

/* What was accepted once must be accepted again when we have written it. */
static inline void check_round_trip(const struct profile *profile)
{
    AUTO_FREE char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    pprof_write(profile, &(struct pprof_write_options){.timestamps = true}, stream);
    fclose(stream);
    CLEANUP(profile_deinit) struct profile again;
    profile_init(&again);
    if (pprof_read((struct span){(uint8_t *)bytes, size}, &again, NULL) < 0)
        abort();
}

static inline void show_every_view(const struct profile *profile)
{
    check_round_trip(profile);
    CLEANUP(profile_deinit) struct profile cut;
    CLEANUP(profile_deinit) struct profile grouped;
    CLEANUP(profile_deinit) struct profile pair;
    profile_init(&cut);
    profile_init(&grouped);
    profile_init(&pair);
    profile_filter(&cut, profile, &(struct profile_filter){.from = 1000, .to = INT64_MAX / 2},
                   NULL);
    profile_group(&grouped, &cut, (const char *[]){LABEL_PROCESS, LABEL_TID}, 2);
    profile_merge(&cut, profile, NULL);
    profile_pair(&pair, &grouped, profile);

    AUTO_FCLOSE FILE *stream = fopen("/dev/null", "we");
    struct view view = view_of(profile);
    show_view(&view, stream);
    show_view(&(struct view){&pair, 0, true, profile->sample_types.count, true,
                             profile_sample_count(profile) % GRAIN_COUNT},
              stream);
    trace_write(&view, stream);
}
