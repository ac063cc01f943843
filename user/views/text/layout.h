/* What the parts of the text report share: the columns of figures, styles and the page's width. */
#pragma once

#include "views/text/report.h"
#include "views/totals.h"

enum {
    DEFAULT_FUNCTIONS = 40
};

enum text_style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_BETTER,
    STYLE_KERNEL,
};

struct text_page {
    FILE *stream;
    const struct text_options *options;
    const struct totals *totals;
    size_t column; /* where the next text on this line goes */
};

/* The columns left on this line. */
size_t page_room(const struct text_page *page);

/* Makes the text printable, and cuts it at the page's edge. */
__attribute__((format(printf, 3, 4))) void page_print(struct text_page *page, enum text_style style,
                                                      const char *format, ...);
/* The same as whole lines, broken between words. */
__attribute__((format(printf, 3, 4))) void
page_paragraph(struct text_page *page, enum text_style style, const char *format, ...);
void page_pad_to(struct text_page *page, size_t column);
void page_end_line(struct text_page *page);

/* An amount and its share; with a base, their changes. */
void page_weight(struct text_page *page, struct weight weight, bool highlight);
void page_weight_heading(struct text_page *page, const char *name);
/* Prints nothing without a base. */
void page_before_after(struct text_page *page, struct weight weight);
void page_before_after_heading(struct text_page *page);

/* Shortened to `width` columns, and marked if it is inlined. */
void page_function(struct text_page *page, uint32_t function, size_t width);

/* The last row of a table, for those that were left out, if any were. */
void page_rest(struct text_page *page, struct weight weight, size_t count);

void page_section_title(struct text_page *page, const struct total *function);
/* After the sections of a pattern's matches: says so if there were none, or more. */
void page_end_matches(struct text_page *page, const char *pattern, size_t shown, size_t count);

typedef void section_writer(struct text_page *page, const struct total *function,
                            const void *context);
/* A titled section for each of the heaviest functions that match. */
void page_each_match(struct text_page *page, const char *pattern, section_writer *write,
                     const void *context);

void text_write_collector(struct text_page *page);
void text_write_leaks(struct text_page *page);
void text_write_labels(struct text_page *page);
void text_write_stacks(struct text_page *page);
void text_write_cycles(struct text_page *page);
void text_write_waits(struct text_page *page);
void text_write_listing(struct text_page *page);
void text_write_callers(struct text_page *page);
void text_write_tree(struct text_page *page);
void text_write_disassembly(struct text_page *page);
