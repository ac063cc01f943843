#include "views/top/draw.h"

#include <curses.h>
#include <math.h>
#include <stdarg.h>
#include <sys/param.h>

#include "base/clock.h"
#include "views/amount.h"
#include "views/text/fit.h"

enum {
    HEADER_LINES = 3,
    FOOTER_LINES = 2,
    BAR_WIDTH = 10,
    WIDEST_DETAIL = 28,
    /* The widths from which there is room for more. */
    WIDTH_FOR_DETAIL = 70,
    WIDTH_FOR_TREND = 80,
    WIDTH_FOR_BAR = 110,
    LEVELS = 8,
};

struct painter {
    struct top *top;
    struct top_abilities abilities;
    bool is_selected;
    int name_width;
    int detail_width;
};

static const char *const help[] = {
    "Up, Down, j, k    move; also Page Up, Page Down, Home and End",
    "Enter, Right      open a function's callers, callees and lines,",
    "                  or the functions of one service, process or thread",
    "Esc, Left         clear the filter, or go back",
    "p, Tab            list services, or within one its processes",
    "t                 list threads",
    "/                 filter by name or binary: text or a regular expression",
    "s                 sort by own time, total time or name",
    "u                 count time in the kernel for the user code that caused it",
    "Space             pause the display; sampling goes on",
    "a                 show all that was gathered, or only the last few seconds",
    "z                 forget what was gathered",
    "w                 save it as .pb.gz, .html, .svg, .txt or .folded",
    "q                 quit",
    "",
    "Own is time in a function itself, and Total includes what it calls.",
    "Trend is own time in each recent interval, with the newest at the right.",
};

void top_draw_prepare(struct top_abilities abilities)
{
    if (!abilities.color)
        return;
    start_color();
    short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    for (short color = COLOR_RED; color <= COLOR_WHITE; color++)
        init_pair(color, color, background);
}

static attr_t colored(const struct painter *painter, int color)
{
    return painter->abilities.color ? COLOR_PAIR(color) : A_NORMAL;
}

static int room(void)
{
    return MAX(COLS - 1 - getcurx(stdscr), 0);
}

__attribute__((format(printf, 3, 4))) static void put(const struct painter *painter, attr_t style,
                                                      const char *format, ...)
{
    char raw[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof(raw), format, arguments);
    va_end(arguments);
    for (char *at = raw; *at && !painter->abilities.unicode; at++)
        *at = *at & 0x80 ? '?' : *at;
    AUTO_FREE char *text = fit_text(raw, room());
    attrset(painter->is_selected ? A_REVERSE : style);
    addstr(text);
}

static void pad_to(const struct painter *painter, attr_t style, int column)
{
    put(painter, style, "%*s", MAX(MIN(column, COLS - 1) - getcurx(stdscr), 0), "");
}

/* One column of a small chart. Anything above zero is visible. */
static void put_level(const struct painter *painter, double value, double peak)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const marks[] = {" ", "_", ".", ".", ":", ":", "|", "|"};
    int level = value > 0 ? (int)fmax(fmin(round(value / peak * (LEVELS - 1)), LEVELS - 1), 1) : 0;
    put(painter, colored(painter, COLOR_GREEN), "%s",
        (painter->abilities.unicode ? blocks : marks)[level]);
}

static void put_bar(const struct painter *painter, attr_t style, double own, double total)
{
    static const char *const parts[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    for (int cell = 0; cell < BAR_WIDTH; cell++) {
        int eighths = (int)fmin(round((own * BAR_WIDTH - cell) * LEVELS), LEVELS);
        if (eighths > 0 && painter->abilities.unicode)
            put(painter, style, "%s", parts[eighths]);
        else if (eighths >= LEVELS / 2)
            put(painter, style, "#");
        else if (total * BAR_WIDTH - cell >= 0.5)
            put(painter, A_DIM, "%s", painter->abilities.unicode ? "·" : ".");
        else
            put(painter, A_NORMAL, " ");
    }
    put(painter, A_NORMAL, " ");
}

static double load_of(const struct top *top, int64_t value)
{
    return top->summary.duration > 0 ? (double)value / (double)top->summary.duration : 0;
}

static void draw_title(const struct painter *painter)
{
    const struct top *top = painter->top;
    move(0, 0);
    put(painter, A_BOLD, "bpfprof top ");
    if (top->is_paused || top->has_ended) {
        put(painter, A_REVERSE | colored(painter, COLOR_YELLOW),
            top->has_ended ? " ENDED " : " PAUSED ");
        put(painter, A_NORMAL, " ");
    }
    put(painter, A_NORMAL, " %s", top->target);
    if (top_place(top)->scope)
        put(painter, A_BOLD, " > %s", top_place(top)->scope_name);

    double peak = 0;
    int count = MIN(room() - (int)strlen("  peak 100.00 "), TOP_REMEMBERED_LOADS);
    if (count < TOP_RECENT_INTERVALS)
        return;
    const double *loads = top->summary.loads + TOP_REMEMBERED_LOADS - count;
    for (int i = 0; i < count; i++)
        peak = fmax(peak, loads[i]);
    pad_to(painter, A_NORMAL, COLS - 1 - count - snprintf(NULL, 0, " peak %.2f", peak));
    for (int i = 0; i < count; i++)
        put_level(painter, loads[i], peak);
    put(painter, A_DIM, " peak %.2f", peak);
}

static void draw_summary(const struct painter *painter)
{
    const struct top *top = painter->top;
    const struct top_summary *summary = &top->summary;
    move(1, 0);
    put(painter, A_NORMAL, "%s %.*fs: ", top->shows_everything ? "All" : "Last",
        summary->duration < 3 * SECOND, (double)summary->duration / SECOND);
    put(painter, A_BOLD, "%.2f %s", load_of(top, summary->total), top->is_cpu ? "CPUs" : "threads");
    put(painter, A_NORMAL, ", %lld samples", (long long)summary->samples);
    if (summary->total)
        put(painter,
            summary->incomplete * 20 > summary->total ? colored(painter, COLOR_YELLOW) : A_NORMAL,
            ", %s whole stacks",
            amount_share(summary->total - summary->incomplete, summary->total).text);
    if (top->lost)
        put(painter, colored(painter, COLOR_RED), ", %llu lost in all",
            (unsigned long long)top->lost);
    if (top->hides_kernel)
        put(painter, A_NORMAL, ", kernel in callers");
    if (*top_place(top)->filter)
        put(painter, A_BOLD | colored(painter, COLOR_YELLOW), "  /%s", top_place(top)->filter);
}

static bool lists_tasks(const struct top *top)
{
    return top_place(top)->list != TOP_FUNCTIONS && top_place(top)->list != TOP_ONE_FUNCTION;
}

static bool shows_trend(const struct top *top)
{
    return COLS >= WIDTH_FOR_TREND && !top->shows_everything;
}

/* Names get what they need first, and the details follow them closely. */
static void divide_room(struct painter *painter)
{
    const struct top *top = painter->top;
    size_t first = top_place(top)->scroll;
    size_t names = WIDEST_DETAIL;
    size_t details = strlen("Process");
    for (size_t i = first; i < MIN(top->rows.count, first + top->page_size); i++) {
        const struct top_row *row = &top->rows.items[i];
        names = MAX(names,
                    fit_width(row->name) + (row->kind == FRAME_INLINED ? strlen(INLINED_MARK) : 0));
        details = row->type == ROW_LINE ? details : MAX(details, fit_width(row->detail));
    }
    int reserved =
        COLS < WIDTH_FOR_DETAIL ? 0 : 2 + MIN((int)details, MIN(WIDEST_DETAIL, COLS / 6));
    /* Rounded up, so that the column does not jump with every update. */
    painter->name_width = MAX(MIN((int)roundup(names, 16), room() - reserved), 0);
    painter->detail_width = reserved ? MAX(room() - painter->name_width - 2, 0) : 0;
}

static void draw_headings(struct painter *painter)
{
    static const char *const names[][3] = {
        [TOP_FUNCTIONS] = {"Total", "Function", "Binary"},
        [TOP_SERVICES] = {"PID", "Service", "Cgroup"},
        [TOP_PROCESSES] = {"PID", "Process", "Cgroup"},
        [TOP_THREADS] = {"TID", "Thread", "Process"},
        [TOP_ONE_FUNCTION] = {"Total", "Function", "Binary"},
    };
    const struct top *top = painter->top;
    const char *const *name = names[top_place(top)->list];
    enum top_order order = lists_tasks(top) && top->order == TOP_BY_TOTAL ? TOP_BY_OWN : top->order;
    order = top_place(top)->list == TOP_ONE_FUNCTION ? TOP_BY_TOTAL : order;
    attr_t style = A_BOLD | A_UNDERLINE;
    move(2, 0);
    put(painter, style, "%5s%c %7s%c%6s  ", lists_tasks(top) ? "Share" : "Own",
        order == TOP_BY_OWN ? '*' : ' ', name[0], order == TOP_BY_TOTAL ? '*' : ' ',
        top->is_cpu ? "CPUs" : "Thrds");
    put(painter, style, "%*s", COLS >= WIDTH_FOR_BAR ? BAR_WIDTH + 1 : 0, "");
    if (shows_trend(top))
        put(painter, style, "%-*s ", TOP_RECENT_INTERVALS, "Trend");
    divide_room(painter);
    int start = getcurx(stdscr);
    put(painter, style, "%s%s", name[1], order == TOP_BY_NAME ? "*" : "");
    pad_to(painter, style, start + painter->name_width + 2);
    if (painter->detail_width)
        put(painter, style, "%s", name[2]);
    pad_to(painter, style, COLS);
}

static void draw_figures(const struct painter *painter, const struct top_row *row)
{
    const struct top *top = painter->top;
    int64_t whole = MAX(top->summary.total, 1);
    double own = (double)row->own / (double)whole;
    attr_t heat = own >= 0.1    ? colored(painter, COLOR_RED)
                  : own >= 0.02 ? colored(painter, COLOR_YELLOW)
                                : A_NORMAL;
    put(painter, row->own ? heat : A_DIM, "%6s ",
        row->has_own ? amount_share(row->own, whole).text : "");
    if (row->type == ROW_TASK && !row->task)
        put(painter, A_DIM,
            row->process_count < 10    ? "%u procs "
            : row->process_count < 100 ? "%u PIDs "
                                       : "%6ux ",
            row->process_count);
    else if (row->type == ROW_TASK)
        put(painter, A_NORMAL, "%7lld ", (long long)row->task);
    else
        put(painter, A_NORMAL, "%7s ", amount_share(row->total, whole).text);
    put(painter, A_NORMAL, "%6.2f  ", load_of(top, row->total));
    if (COLS >= WIDTH_FOR_BAR)
        put_bar(painter, heat, own, (double)row->total / (double)whole);
    if (!shows_trend(top))
        return;
    /* A sample or two of a rare function must not look like a spike. */
    double peak = (double)whole / TOP_RECENT_INTERVALS / 10;
    for (int i = 0; i < TOP_RECENT_INTERVALS; i++)
        peak = fmax(peak, (double)row->trend[i]);
    for (int i = 0; i < TOP_RECENT_INTERVALS; i++)
        put_level(painter, (double)row->trend[i], peak);
    put(painter, A_NORMAL, " ");
}

static void draw_row(const struct painter *painter, const struct top_row *row)
{
    if (row->type == ROW_HEADING) {
        put(painter, *row->name == '(' ? A_DIM : A_BOLD, "%s", row->name);
        return;
    }
    draw_figures(painter, row);
    if (row->type == ROW_LINE) {
        put(painter, A_DIM, "%s  ", row->name);
        AUTO_FREE char *source = fit_source(row->detail, room());
        put(painter, A_NORMAL, "%s", source);
    } else {
        int start = getcurx(stdscr);
        AUTO_FREE char *name = fit_name(row->name, painter->name_width);
        put(painter, row->kind == FRAME_KERNEL ? colored(painter, COLOR_CYAN) : A_NORMAL, "%s",
            name);
        if (row->kind == FRAME_INLINED &&
            (int)(fit_width(name) + strlen(INLINED_MARK)) <= painter->name_width)
            put(painter, A_DIM, INLINED_MARK);
        pad_to(painter, A_NORMAL, start + painter->name_width + 2);
        AUTO_FREE char *detail =
            (row->type == ROW_TASK ? fit_path : fit_text)(row->detail, painter->detail_width);
        put(painter, A_DIM, "%s", detail);
    }
    pad_to(painter, A_NORMAL, COLS);
}

static const char *why_empty(const struct top *top)
{
    if (!top->snapshot_interval)
        return "Sampling...";
    if (!top->summary.samples)
        return top->is_cpu
                   ? "No samples: the target is idle. To see what it waits for, use --mode wall."
                   : "No samples.";
    if (top_place(top)->list == TOP_ONE_FUNCTION)
        return "This function has no samples now. Press a for all that was gathered.";
    return "Nothing matches the filter. Esc clears it.";
}

static void draw_rows(struct painter *painter)
{
    const struct top *top = painter->top;
    const struct top_place *place = top_place(top);
    for (size_t i = 0; i < top->page_size && place->scroll + i < top->rows.count; i++) {
        move(HEADER_LINES + (int)i, 0);
        painter->is_selected = place->scroll + i == place->cursor;
        draw_row(painter, &top->rows.items[place->scroll + i]);
    }
    painter->is_selected = false;
    if (!top->rows.count && move(HEADER_LINES, 0) == OK)
        put(painter, A_NORMAL, "%s", why_empty(top));
}

/* A message, or else the selected row's name at the full width of the screen. */
static void draw_status(const struct painter *painter)
{
    const struct top *top = painter->top;
    const struct top_place *place = top_place(top);
    move(LINES - 2, 0);
    if (*top->message) {
        put(painter, A_BOLD | colored(painter, COLOR_YELLOW), "%s", top->message);
    } else if (place->cursor < top->rows.count) {
        put(painter, A_DIM, "%zu/%zu  ", place->cursor + 1, top->rows.count);
        AUTO_FREE char *name = fit_name(top->rows.items[place->cursor].name, room());
        put(painter, A_DIM, "%s", name);
    }
}

static void draw_keys(const struct painter *painter)
{
    static const char *const keys[][2] = {
        {"?", "help"},   {"q", "quit"},      {"Enter", "open"},  {"/", "filter"},
        {"s", "sort"},   {"p", "processes"}, {"Space", "pause"}, {"w", "save"},
        {"Esc", "back"}, {"t", "threads"},   {"a", "all"},       {"z", "zero"},
    };
    const struct top *top = painter->top;
    move(LINES - 1, 0);
    if (top->prompt) {
        put(painter, A_BOLD, top->prompt == PROMPT_SAVE ? "Save as: " : "Filter: ");
        AUTO_FREE char *input =
            fit_path(top->prompt == PROMPT_SAVE ? top->path : top_place(top)->filter, room());
        put(painter, A_NORMAL, "%s", input);
        return;
    }
    for (size_t i = 0;
         i < ARRAY_COUNT(keys) && (int)(strlen(keys[i][0]) + strlen(keys[i][1]) + 2) < room();
         i++) {
        put(painter, A_BOLD | colored(painter, COLOR_CYAN), "%s%s", i ? "  " : "", keys[i][0]);
        put(painter, A_NORMAL, " %s", keys[i][1]);
    }
}

static void draw_help(const struct painter *painter)
{
    for (int i = 0; i < (int)ARRAY_COUNT(help) && move(HEADER_LINES + i, 1) == OK; i++)
        put(painter, A_NORMAL, "%s", help[i]);
}

static void scroll_to_cursor(struct top *top)
{
    struct top_place *place = top_place(top);
    top->page_size = MAX(LINES - HEADER_LINES - FOOTER_LINES, 1);
    place->scroll = MIN(place->scroll, top->rows.count - MIN(top->rows.count, top->page_size));
    place->scroll = MIN(place->scroll, place->cursor);
    if (place->cursor >= place->scroll + top->page_size)
        place->scroll = place->cursor + 1 - top->page_size;
}

void top_draw(struct top *top, struct top_abilities abilities)
{
    struct painter painter = {.top = top, .abilities = abilities};
    scroll_to_cursor(top);
    erase();
    draw_title(&painter);
    if (LINES > HEADER_LINES + FOOTER_LINES) {
        draw_summary(&painter);
        if (top->shows_help) {
            draw_help(&painter);
        } else {
            draw_headings(&painter);
            draw_rows(&painter);
            draw_status(&painter);
            draw_keys(&painter);
        }
    }
    curs_set(top->prompt != PROMPT_NONE);
    refresh();
}
