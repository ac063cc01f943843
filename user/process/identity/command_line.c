#include "process/identity/command_line.h"

#include <sys/param.h>

#include "process/target_reader.h"

enum {
    /* Java's main class comes after a class path, which can take half of this. */
    LONGEST_COMMAND_LINE = 256 * 1024
};

static bool append_memory(pid_t task, uint64_t start, uint64_t end, byte_vector *bytes)
{
    for (uint64_t at = start; at < end;) {
        uint8_t page[TARGET_PAGE_SIZE];
        size_t offset = at % TARGET_PAGE_SIZE;
        size_t size = MIN(end - at, TARGET_PAGE_SIZE - offset);
        if (!live_targets.read_page(&live_targets, task, at - offset, page))
            return false;
        vector_append(bytes, page + offset, size);
        at += size;
    }
    return true;
}

static bool read_through(pid_t task, byte_vector *arguments)
{
    uint64_t bounds[4]; /* the start and end of the arguments, then of the environment */
    arguments->count = 0;
    if (!procfs_read_stat(task, STAT_ARGUMENTS_START, bounds, ARRAY_COUNT(bounds)) ||
        bounds[1] <= bounds[0])
        return false;
    uint64_t end = bounds[0] + MIN(bounds[1] - bounds[0], LONGEST_COMMAND_LINE);
    if (!append_memory(task, bounds[0], end, arguments) || !arguments->count)
        return false;
    /* A long title runs on into the environment. What follows its NUL is not ours to keep. */
    if (arguments->items[arguments->count - 1] && end == bounds[2]) {
        append_memory(task, end, MIN(bounds[3], end + TARGET_PAGE_SIZE), arguments);
        arguments->count = strnlen((const char *)arguments->items, arguments->count);
        vector_push(arguments, 0);
    }
    return true;
}

bool command_line_read(pid_t pid, byte_vector *arguments)
{
    if (read_through(pid, arguments))
        return true;
    char program[PATH_MAX];
    pid_t task = procfs_find_live_thread(pid, program);
    return task && task != pid && read_through(task, arguments);
}

char *command_line_text(struct span arguments)
{
    while (arguments.size && strchr(" ", arguments.data[arguments.size - 1]))
        arguments.size--;
    char *text = must_calloc(arguments.size + 1, 1);
    for (size_t i = 0; i < arguments.size; i++)
        text[i] = (char)(arguments.data[i] ?: ' ');
    return text;
}
