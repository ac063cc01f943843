#include "views/top/screen.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <termios.h>

#include "base/file.h"
#include "base/text.h"
#include "views/top/draw.h"

enum {
    ESCAPE_DELAY_MILLISECONDS = 40,
    REDRAW_KEY = 'L' & 0x1f,
    MOST_HELD_BYTES = 1 << 20,
};

struct top_screen {
    SCREEN *curses;
    struct top_abilities abilities;
    int real_stderr;
    int held;
    off_t held_size;
};

/* A production host often has no terminfo entry for the newest terminals. */
static SCREEN *open_terminal(void)
{
    SCREEN *curses = newterm(NULL, stdout, stdin);
    if (curses && tigetstr("cup"))
        return curses;
    if (!curses)
        return newterm("xterm", stdout, stdin) ?: newterm("vt100", stdout, stdin);
    endwin();
    delscreen(curses);
    return NULL;
}

/* As a key, Ctrl-C quits `top` in every state, and a launched command does not hear of it first. */
static void make_interrupt_a_key(void)
{
    struct termios modes;
    if (tcgetattr(STDIN_FILENO, &modes) < 0)
        return;
    modes.c_cc[VINTR] = modes.c_cc[VQUIT] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    def_prog_mode();
}

int top_screen_create(struct top_screen **result, struct error *error)
{
    setlocale(LC_CTYPE, "");
    SCREEN *curses = open_terminal();
    if (!curses)
        return error_set(
            error, -ENOTTY,
            "cannot draw on a terminal of type '%s'; set TERM, or install ncurses-base",
            getenv("TERM") ?: "");
    struct top_screen *screen = must_calloc(1, sizeof(*screen));
    screen->curses = curses;
    const char *no_color = getenv("NO_COLOR");
    screen->abilities.color = has_colors() && !(no_color && *no_color);
    screen->abilities.unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    cbreak();
    noecho();
    make_interrupt_a_key();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MILLISECONDS);
    top_draw_prepare(screen->abilities);

    screen->real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    screen->held = screen->real_stderr < 0 ? -1 : memfd_create("messages", MFD_CLOEXEC);
    if (screen->held >= 0)
        dup2(screen->held, STDERR_FILENO);
    *result = screen;
    return 0;
}

void top_screen_destroy(struct top_screen **pointer)
{
    AUTO_FREE struct top_screen *screen = TAKE(*pointer, NULL);
    if (!screen)
        return;
    endwin();
    delscreen(screen->curses);
    if (screen->held >= 0) {
        dup2(screen->real_stderr, STDERR_FILENO);
        AUTO_VECTOR byte_vector messages = {0};
        lseek(screen->held, 0, SEEK_SET);
        file_read_all(screen->held, MOST_HELD_BYTES, &messages);
        file_write_all(STDERR_FILENO, messages.items, messages.count);
    }
    close_descriptor(&screen->held);
    close_descriptor(&screen->real_stderr);
}

int top_screen_next_key(struct top_screen *screen)
{
    (void)screen;
    int key = getch();
    for (; key == KEY_RESIZE || key == REDRAW_KEY; key = getch())
        clearok(curscr, TRUE);
    return key == ERR ? TOP_NO_KEY : key;
}

static void show_held_message(struct top_screen *screen, struct top *top)
{
    static const char prefix[] = "bpfprof: ";
    off_t size = lseek(screen->held, 0, SEEK_CUR);
    if (size <= screen->held_size)
        return;
    char text[sizeof(top->message)] = "";
    off_t start = MAX(screen->held_size, size - (off_t)sizeof(text));
    screen->held_size = size;
    if (pread(screen->held, text, size - start - 1, start) <= 0)
        return;
    const char *line = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    line += starts_with(line, prefix) ? strlen(prefix) : 0;
    snprintf(top->message, sizeof(top->message), "%s", line);
    /* A launched command writes here too, perhaps without end. */
    if (size > MOST_HELD_BYTES && ftruncate(screen->held, 0) == 0)
        screen->held_size = lseek(screen->held, 0, SEEK_SET);
}

void top_screen_draw(struct top_screen *screen, struct top *top)
{
    /* SIGWINCH may have gone to another thread, or be blocked. */
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        is_term_resized(size.ws_row, size.ws_col))
        resizeterm(size.ws_row, size.ws_col);
    show_held_message(screen, top);
    top_draw(top, screen->abilities);
}
