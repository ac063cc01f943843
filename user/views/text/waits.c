/*
 * Where threads wait. Every wait ends in the scheduler, so own time says nothing about them; what
 * tells them apart is the place where the program called the library that then blocked.
 */
#include <sys/param.h>

#include "views/text/layout.h"

enum {
    DEFAULT_SITES = 10
};

struct site {
    uint32_t reason; /* a string of the profile */
    uint32_t callee;
    uint32_t caller; /* the same as `callee` if the stack shows none */
    uint32_t file;
    uint32_t line;
};

struct site_total {
    struct site site;
    struct weight weight;
};

typedef VECTOR(struct site_total) site_totals;

static bool is_waiting_code(const struct frames *frames, const struct shown_frame *frame)
{
    static const char *const binaries[] = {"libc.",   "libc-",     "libpthread",
                                           "ld-musl", "libstdc++", "[vdso]"};
    static const char *const packages[] = {"runtime.", "runtime/", "syscall.", "internal/",
                                           "std::"};
    for (size_t i = 0; i < ARRAY_COUNT(binaries); i++)
        if (strncmp(frame->binary, binaries[i], strlen(binaries[i])) == 0)
            return true;
    for (size_t i = 0; i < ARRAY_COUNT(packages); i++)
        if (strncmp(frames_name(frames, frame->function), packages[i], strlen(packages[i])) == 0)
            return true;
    return false;
}

static struct site find_site(const struct frames *frames, const shown_stack *stack)
{
    size_t count = stack->count;
    while (count > 1 && stack->items[count - 1].kind == FRAME_NOTE)
        count--;
    size_t first_user = frames_in_kernel(stack);
    size_t at = first_user;
    while (at < count && is_waiting_code(frames, &stack->items[at]))
        at++;
    /* A kernel thread, a runtime's own thread, or a program with the library linked in. */
    if (at == count || at == first_user)
        at = MIN(first_user + 1, count - 1);
    const struct shown_frame *caller = &stack->items[at];
    return (struct site){0, stack->items[at ? at - 1 : 0].function, caller->function, caller->file,
                         caller->line};
}

static int compare_sites(const void *first, const void *second)
{
    const struct site_total *left = first;
    const struct site_total *right = second;
    int order = weight_compare(left->weight, right->weight);
    return order ? order : memcmp(&left->site, &right->site, sizeof(left->site));
}

static void count_sites(const struct totals *totals, site_totals *rows)
{
    const struct profile *profile = totals->view.profile;
    CLEANUP(interner_deinit) struct interner sites = {0};
    AUTO_VECTOR shown_stack stack = {0};
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_sample *sample = profile_sample(profile, id);
        const struct profile_label *wait = profile_find_label(profile, sample->labels, LABEL_WAIT);
        if (!wait || !profile_stack(profile, sample->stack).count)
            continue;
        frames_expand(&totals->frames, sample->stack, &stack);
        struct site site = find_site(&totals->frames, &stack);
        site.reason = wait->text;
        uint32_t row = interner_add(&sites, &site, sizeof(site));
        vector_resize(rows, interner_count(&sites));
        rows->items[row].site = site;
        weight_add(&rows->items[row].weight, view_weight(&totals->view, id));
    }
    vector_sort(rows, compare_sites);
}

static void write_site(struct text_page *page, const struct site_total *row)
{
    const struct profile *profile = page->totals->view.profile;
    const struct site *site = &row->site;
    page_weight(page, row->weight, true);
    page_print(page, STYLE_PLAIN, " %-8s ", profile_string(profile, site->reason));
    page_function(page, site->caller, page_room(page) * 3 / 5);
    if (site->line)
        page_print(page, STYLE_DIM, " %s:%u", basename(profile_string(profile, site->file)),
                   site->line);
    if (site->callee != site->caller) {
        page_print(page, STYLE_DIM, " > ");
        page_function(page, site->callee, page_room(page));
    }
    page_end_line(page);
}

void text_write_wait_sites(struct text_page *page)
{
    AUTO_VECTOR site_totals rows = {0};
    count_sites(page->totals, &rows);
    if (!rows.count)
        return;
    page_end_line(page);
    page_weight_heading(page, "Total");
    page_print(page, STYLE_BOLD, " %-8s %s", "Wait", "Called from");
    page_end_line(page);
    for (size_t i = 0; i < MIN(rows.count, page->options->rows ?: DEFAULT_SITES); i++)
        write_site(page, &rows.items[i]);
}
