#include "runtimes/perl/release.h"

#include "runtimes/perl/ops.h"

/* Odd numbers are for development, and may change anything. */
enum {
    OLDEST = 36,
    NEWEST = 44,
};

/* One that is not there is empty. */
static struct cursor exported(const struct binary *binary, const char *name)
{
    struct address_range range;
    return cursor_at(interpreter_find_export(binary, name, &range)
                         ? binary_bytes_at(binary, range.start)
                         : (struct span){0},
                     0);
}

/* Gives what to add to the release's number if it is not supported, and otherwise NULL. */
static const char *find_lack(const struct binary *binary, unsigned version)
{
    struct cursor options = exported(binary, "PL_bincompat_options");
    if (version < OLDEST || version > NEWEST || version % 2)
        return "";
    return strstr(cursor_string(&options), " USE_ITHREADS") ? NULL : " (without threads)";
}

bool perl_describe(struct binary *binary, struct interpreter_binary *facts)
{
    struct address_range loop;
    if (!binary->is_64_bit || !interpreter_find_export(binary, "Perl_runops_standard", &loop))
        return false;
    struct cursor cursor = exported(binary, "PL_version");
    unsigned version = cursor_u8(&cursor);
    const char *lack = find_lack(binary, version);
    facts->runtime = RUNTIME_perl;
    if (lack) {
        snprintf(facts->release, sizeof(facts->release), "5.%u%s", version, lack);
        return true;
    }
    CLEANUP(perl_ops_deinit) struct perl_ops ops = perl_ops_read(binary);
    facts->perl =
        (struct perl_binary){perl_ops_find(&ops, "nextstate"), perl_ops_find(&ops, "entersub"),
                             perl_ops_find(&ops, "leavesub"), perl_ops_find(&ops, "return")};
    interpreter_describe(binary, RUNTIME_perl, loop, facts);
    interpreter_find_export(binary, "Perl_runops_debug", &facts->loop[MAX_LOOP_PARTS - 1]);
    /* In a callback an eval goes on in S_docatch, which has a loop of its own, and no symbol. */
    size_t entertry = perl_ops_find(&ops, "entertry");
    if (entertry)
        facts->reentry = interpreter_find_tail_call(binary, ops.handlers.items[entertry]);
    return true;
}
