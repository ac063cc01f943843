/* A comparison as text and as JSON. */
#pragma once

#include "compare/comparison.h"
#include "views/text/report.h"

struct comparison_report {
    const struct comparison *comparison;
    enum comparison_order order;
    bool has_limit;
    double limit; /* see comparison_exceeds */
};

int comparison_write_text(const struct comparison_report *report,
                          const struct text_options *options, FILE *stream);
/* `rows` is 0 for all. */
int comparison_write_json(const struct comparison_report *report, unsigned rows, FILE *stream);

/* One sentence on whether the limit was kept. The caller frees it. */
char *comparison_verdict(const struct comparison_report *report);

/* The runs' comments that bear on the result, each once. `notes` starts empty. */
void comparison_notes(const struct comparison *comparison, struct interner *notes);
