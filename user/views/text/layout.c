#include "views/text/layout.h"

#include <limits.h>
#include <stdarg.h>
#include <sys/param.h>

#include "views/amount.h"
#include "views/text/fit.h"

enum {
    AMOUNT_WIDTH = 9,
    SHARE_WIDTH = 7,
    HOT_PERCENT = 10,
    WARM_PERCENT = 2,
};

size_t page_room(const struct text_page *page)
{
    size_t width = page->options->width ? page->options->width : INT_MAX;
    return width > page->column ? width - page->column : 0;
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format,
                                                               va_list arguments)
{
    char *text;
    return vasprintf(&text, format, arguments) < 0 ? must_strdup("") : text;
}

void page_print(struct text_page *page, enum text_style style, const char *format, ...)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",  [STYLE_DIM] = "2",     [STYLE_HOT] = "31",
        [STYLE_WARM] = "33", [STYLE_BETTER] = "32", [STYLE_KERNEL] = "36",
    };
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *raw = format_list(format, arguments);
    va_end(arguments);
    AUTO_FREE char *text = fit_text(raw, page_room(page));
    if (page->options->color && style != STYLE_PLAIN)
        fprintf(page->stream, "\033[%sm%s\033[0m", codes[style], text);
    else
        fputs(text, page->stream);
    page->column += fit_width(text);
}

void page_paragraph(struct text_page *page, enum text_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = format_list(format, arguments);
    va_end(arguments);
    for (const char *rest = text; *rest; rest += *rest == ' ') {
        size_t length = strnlen(rest, page_room(page) + 1);
        if (length > page_room(page)) {
            const char *space = memrchr(rest, ' ', length);
            length = space && space > rest ? (size_t)(space - rest) : strcspn(rest, " ");
        }
        page_print(page, style, "%.*s", (int)length, rest);
        page_end_line(page);
        rest += length;
    }
}

void page_pad_to(struct text_page *page, size_t column)
{
    for (; page->column < column && page_room(page); page->column++)
        fputc(' ', page->stream);
}

void page_end_line(struct text_page *page)
{
    fputc('\n', page->stream);
    page->column = 0;
}

static enum text_style heat(const struct totals *totals, int64_t change)
{
    double percent = 100.0 * (double)llabs(change) / (double)(totals->whole ? totals->whole : 1);
    if (percent < WARM_PERCENT)
        return STYLE_PLAIN;
    if (totals->view.has_base)
        return change > 0 ? STYLE_HOT : STYLE_BETTER;
    return percent >= HOT_PERCENT ? STYLE_HOT : STYLE_WARM;
}

void page_weight(struct text_page *page, struct weight weight, bool highlight)
{
    const struct totals *totals = page->totals;
    struct unit unit = view_unit(&totals->view);
    int64_t change = weight_change(weight);
    bool has_base = totals->view.has_base;
    enum text_style style = highlight ? heat(totals, change) : STYLE_PLAIN;
    page_print(page, change ? style : STYLE_DIM, "%*s %*s ", AMOUNT_WIDTH + has_base,
               (has_base ? amount_of_change : amount_of)(unit, change).text, SHARE_WIDTH,
               (has_base ? amount_share_change : amount_share)(change, totals->whole).text);
}

void page_weight_heading(struct text_page *page, const char *name)
{
    bool has_base = page->totals->view.has_base;
    AUTO_FREE char *heading = must_format("%s%s", name,
                                          has_base && *name ? " +/-"
                                          : has_base        ? "+/-"
                                                            : "");
    page_print(page, STYLE_BOLD, "%*s %*s ", AMOUNT_WIDTH + has_base, heading, SHARE_WIDTH, "%");
}

void page_before_after(struct text_page *page, struct weight weight)
{
    struct unit unit = view_unit(&page->totals->view);
    if (page->totals->view.has_base)
        page_print(page, STYLE_PLAIN, "%*s %*s ", AMOUNT_WIDTH, amount_of(unit, weight.base).text,
                   AMOUNT_WIDTH, amount_of(unit, weight.value).text);
}

void page_before_after_heading(struct text_page *page)
{
    if (page->totals->view.has_base)
        page_print(page, STYLE_BOLD, "%*s %*s ", AMOUNT_WIDTH, "Before", AMOUNT_WIDTH, "After");
}

void page_function(struct text_page *page, uint32_t function, size_t width)
{
    const struct frames *frames = &page->totals->frames;
    enum frame_kind kind = frames_function(frames, function)->kind;
    AUTO_FREE char *name =
        (frames->grain == BY_FILE ? fit_path : fit_name)(frames_name(frames, function), width);
    page_print(page, kind == FRAME_KERNEL ? STYLE_KERNEL : STYLE_PLAIN, "%s", name);
    if (kind == FRAME_INLINED && fit_width(name) + strlen(INLINED_MARK) <= width)
        page_print(page, STYLE_DIM, INLINED_MARK);
}

void page_rest(struct text_page *page, struct weight weight, size_t count)
{
    if (!count)
        return;
    page_weight(page, weight, false);
    page_print(page, STYLE_DIM, " in %zu more (see -n)", count);
    page_end_line(page);
}

void page_section_title(struct text_page *page, const struct total *function)
{
    const struct totals *totals = page->totals;
    const struct shown_function *shown = frames_function(&totals->frames, function->function);
    struct amount (*spell)(struct unit, int64_t) =
        totals->view.has_base ? amount_of_change : amount_of;
    page_end_line(page);
    page_paragraph(page, STYLE_BOLD, "%s%s%s: own %s, total %s",
                   frames_name(&totals->frames, function->function),
                   shown->needs_binary ? " in " : "", shown->needs_binary ? shown->binary : "",
                   spell(view_unit(&totals->view), weight_change(function->own)).text,
                   spell(view_unit(&totals->view), weight_change(function->total)).text);
}

void page_end_matches(struct text_page *page, const char *pattern, size_t shown, size_t count)
{
    if (!shown || shown < count)
        page_end_line(page);
    if (!shown)
        page_paragraph(page, STYLE_PLAIN, "No function with samples matches '%s'.", pattern);
    else if (shown < count)
        page_paragraph(page, STYLE_DIM, "%zu more match (see -n).", count - shown);
}

void page_each_match(struct text_page *page, const char *pattern, section_writer *write,
                     const void *context)
{
    AUTO_VECTOR total_vector matches = {0};
    totals_matching(page->totals, pattern, &matches);
    size_t shown = MIN(matches.count, page->options->tables.rows ?: DEFAULT_FUNCTIONS);
    for (size_t i = 0; i < shown; i++) {
        page_section_title(page, &matches.items[i]);
        write(page, &matches.items[i], context);
    }
    page_end_matches(page, pattern, shown, matches.count);
}
