/* What each key of `top` does. */
#include <curses.h>
#include <sys/param.h>
#include <time.h>

#include "views/top/state.h"

#define CONTROL(letter) ((letter)&0x1f)

enum {
    KEY_ESCAPE = 27,
    KEY_RUBOUT = 127,
};

static const char *remember(struct top *top, const char *text)
{
    return interner_data(&top->place_texts, interner_add_text(&top->place_texts, text));
}

static void move_cursor(struct top *top, int direction, size_t steps)
{
    struct top_place *place = top_place(top);
    for (size_t at = place->cursor + direction; steps && at < top->rows.count; at += direction) {
        if (top->rows.items[at].type != ROW_HEADING) {
            place->cursor = at;
            steps--;
        }
    }
    /* At the top it shows whatever is hottest; elsewhere it must not slip while being read. */
    place->followed = place->cursor ? top->rows.items[place->cursor].key : 0;
}

static void rewind_cursor(struct top *top)
{
    struct top_place *place = top_place(top);
    place->cursor = place->scroll = place->followed = 0;
}

static void open_row(struct top *top)
{
    struct top_place *place = top_place(top);
    if (place->cursor >= top->rows.count || (place->list == TOP_ONE_FUNCTION && !place->cursor))
        return;
    const struct top_row *row = &top->rows.items[place->cursor];
    struct top_place next = {.scope = place->scope, .scope_name = place->scope_name};
    if (row->type == ROW_FUNCTION) {
        next.list = TOP_ONE_FUNCTION;
        next.function = remember(top, row->name);
        next.is_kernel = row->is_kernel;
        next.binary = row->needs_binary ? remember(top, row->detail) : NULL;
    } else if (row->type == ROW_TASK && !row->task) {
        AUTO_FREE char *scope = must_format("%s=%s", LABEL_SERVICE, row->name);
        next = (struct top_place){TOP_FUNCTIONS, .is_service = true, .scope = remember(top, scope),
                                  .scope_name = remember(top, row->name)};
    } else if (row->type == ROW_TASK) {
        const char *key = place->list == TOP_THREADS ? LABEL_TID : LABEL_PID;
        AUTO_FREE char *scope = must_format("%s=%lld", key, (long long)row->task);
        AUTO_FREE char *name = must_format("%s (%s %lld)", row->name, key, (long long)row->task);
        next.list = TOP_FUNCTIONS;
        next.scope = remember(top, scope);
        next.scope_name = remember(top, name);
    } else {
        return;
    }
    place->followed = row->key;
    vector_push(&top->places, next);
}

static void go_back(struct top *top)
{
    struct top_place *place = top_place(top);
    if (*place->filter)
        *place->filter = '\0';
    else if (top->places.count > 1)
        top->places.count--;
    else
        place->list = TOP_FUNCTIONS;
}

/* The key of the list that is already shown leads back to the functions. */
static void switch_list(struct top *top, enum top_list list)
{
    enum top_list shown = top_place(top)->list;
    list = list == (shown == TOP_PROCESSES ? TOP_SERVICES : shown) ? TOP_FUNCTIONS : list;
    while (top_place(top)->list == TOP_ONE_FUNCTION ||
           (list == TOP_SERVICES && top_place(top)->scope && !top_place(top)->is_service))
        top->places.count--;
    top_place(top)->list = list == TOP_SERVICES && top_place(top)->scope ? TOP_PROCESSES : list;
    *top_place(top)->filter = '\0';
    rewind_cursor(top);
}

static void ask_for_path(struct top *top)
{
    time_t now = time(NULL);
    struct tm fields;
    strftime(top->path, sizeof(top->path), "top-%Y%m%d-%H%M%S.pb.gz", localtime_r(&now, &fields));
    top->prompt = PROMPT_SAVE;
}

static void start_over(struct top *top)
{
    top_history_deinit(&top->history);
    top_history_init(&top->history);
    top->is_paused = false;
    top->needs_snapshot = true;
}

static void edit(char *text, int key)
{
    size_t length = strlen(text);
    if (key == KEY_BACKSPACE || key == KEY_RUBOUT || key == CONTROL('H')) {
        while (length > 0 && (text[--length] & 0xc0) == 0x80)
            continue;
    } else if (key == CONTROL('U') || key == KEY_ESCAPE) {
        length = 0;
    } else if (key >= ' ' && key <= 0xff && length + 1 < TOP_INPUT_SIZE) {
        text[length++] = (char)key;
    }
    text[length] = '\0';
}

static enum top_request answer_prompt(struct top *top, int key)
{
    bool is_saving = top->prompt == PROMPT_SAVE;
    if (key == '\n' || key == KEY_ESCAPE)
        top->prompt = PROMPT_NONE;
    if (is_saving) {
        edit(top->path, key);
        return key == '\n' && *top->path ? TOP_SAVE : TOP_CARRY_ON;
    }
    if (key != '\n') {
        edit(top_place(top)->filter, key);
        rewind_cursor(top);
        top->needs_rows = true;
    }
    return TOP_CARRY_ON;
}

static bool press_to_move(struct top *top, int key)
{
    const struct {
        int keys[2];
        int direction;
        size_t steps;
    } moves[] = {
        {{KEY_UP, 'k'}, -1, 1},
        {{KEY_DOWN, 'j'}, 1, 1},
        {{KEY_PPAGE, CONTROL('B')}, -1, top->page_size},
        {{KEY_NPAGE, CONTROL('F')}, 1, top->page_size},
        {{KEY_HOME, 'g'}, -1, SIZE_MAX},
        {{KEY_END, 'G'}, 1, SIZE_MAX},
    };
    for (size_t i = 0; i < ARRAY_COUNT(moves); i++) {
        if (key == moves[i].keys[0] || (key == moves[i].keys[1] && !top->prompt)) {
            move_cursor(top, moves[i].direction, moves[i].steps);
            return true;
        }
    }
    return false;
}

static void press_command(struct top *top, int key)
{
    switch (key) {
    case '\n':
    case KEY_RIGHT:
    case 'l':
        open_row(top);
        break;
    case KEY_ESCAPE:
    case KEY_LEFT:
    case KEY_BACKSPACE:
    case KEY_RUBOUT:
    case 'h':
        go_back(top);
        break;
    case 'p':
    case '\t':
    case 't':
        switch_list(top, key == 't' ? TOP_THREADS : TOP_SERVICES);
        break;
    case 's':
        top->order = (top->order + 1) % TOP_ORDER_COUNT;
        rewind_cursor(top);
        break;
    case ' ':
        top->is_paused = !top->is_paused;
        top->needs_snapshot |= !top->is_paused;
        break;
    case 'a':
        top->shows_everything = !top->shows_everything;
        top->needs_snapshot = true;
        break;
    case 'u':
        top->hides_kernel = !top->hides_kernel;
        break;
    case 'z':
        start_over(top);
        break;
    case '/':
        top->prompt = PROMPT_FILTER;
        break;
    case 'w':
        ask_for_path(top);
        break;
    case '?':
    case KEY_F(1):
        top->shows_help = true;
        break;
    default:
        return;
    }
    top->needs_rows = true;
}

enum top_request top_press(struct top *top, int key)
{
    key = key == KEY_ENTER || key == '\r' ? '\n' : key;
    if (key == CONTROL('C'))
        return TOP_QUIT;
    *top->message = '\0';
    if (TAKE(top->shows_help, false) || press_to_move(top, key))
        return TOP_CARRY_ON;
    if (top->prompt)
        return answer_prompt(top, key);
    if (key == 'q')
        return TOP_QUIT;
    press_command(top, key);
    return TOP_CARRY_ON;
}
