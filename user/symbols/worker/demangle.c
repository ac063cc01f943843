#include "symbols/worker/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    /* libiberty refuses longer C++ names. What is cut off is most often the parameters. */
    LONGEST_CXX_SYMBOL = 1024,
    LONGEST_SYMBOL = sizeof(demangled_name) - sizeof("...@plt"),
};

struct attempt {
    char symbol[LONGEST_SYMBOL + 1];
    char *output;
    size_t length;
    bool has_succeeded;
    sigjmp_buf when_full;
};

static bool is_clone_word(const char *word, size_t length)
{
    static const char *const words[] = {"cold",        "part",   "isra",   "constprop",
                                        "lto_priv",    "llvm",   "__uniq", "localalias",
                                        "specialized", "__part", "eh",     "warm"};
    for (size_t i = 0; i < ARRAY_COUNT(words); i++)
        if (strlen(words[i]) == length && memcmp(words[i], word, length) == 0)
            return true;
    return false;
}

static size_t length_without_clone_suffixes(const char *symbol, size_t length)
{
    for (size_t end = length;;) {
        const char *dot = memrchr(symbol, '.', end);
        if (!dot || dot == symbol)
            return length;
        size_t word_length = symbol + end - (dot + 1);
        end = dot - symbol;
        if (is_clone_word(dot + 1, word_length))
            length = end;
        else if (!word_length || strspn(dot + 1, "0123456789") < word_length)
            return length;
    }
}

/* A few hundred bytes of back-references can stand for terabytes, so stop when full. */
static void append_piece(const char *piece, size_t length, void *context)
{
    struct attempt *attempt = context;
    size_t kept = MIN(length, LONGEST_SYMBOL - attempt->length);
    if (kept)
        memcpy(attempt->output + attempt->length, piece, kept);
    attempt->length += kept;
    if (kept < length)
        siglongjmp(attempt->when_full, 1);
}

static void try_demanglers(struct attempt *attempt)
{
    attempt->has_succeeded = true;
    if (sigsetjmp(attempt->when_full, 0)) {
        memcpy(attempt->output + attempt->length, "...", 3);
        attempt->length += 3;
        return;
    }
    /* Rust's legacy names are valid C++ names too, so Rust goes first. */
    if (rust_demangle_callback(attempt->symbol, DMGL_NO_OPTS, append_piece, attempt))
        return;
    attempt->length = 0;
    attempt->symbol[LONGEST_CXX_SYMBOL] = '\0';
    attempt->has_succeeded =
        cplus_demangle_v3_callback(attempt->symbol, DMGL_ANSI, append_piece, attempt);
}

/* D's demangler cannot be told to leave the parameters out. */
static size_t length_without_parameters(const char *name)
{
    const char *last = strrchr(name, ')');
    if (!last || strchr(last, '.'))
        return strlen(name);
    size_t length = last - name;
    for (int depth = 1; depth && length;) {
        length--;
        depth += (name[length] == ')') - (name[length] == '(');
    }
    return length && name[length - 1] != '!' ? length : strlen(name);
}

static size_t demangle_d(const char *symbol, demangled_name name)
{
    AUTO_FREE char *whole = dlang_demangle(symbol, DMGL_NO_OPTS);
    size_t length = whole ? MIN(length_without_parameters(whole), LONGEST_SYMBOL) : 0;
    if (length)
        memcpy(name, whole, length);
    return length;
}

/* Returns the length of the name that the first `length` bytes stand for, or 0. */
static size_t demangle_prefix(const char *symbol, size_t length, demangled_name name)
{
    struct attempt attempt;
    memcpy(attempt.symbol, symbol, length);
    attempt.symbol[length] = '\0';
    if (symbol[1] == 'D')
        return demangle_d(attempt.symbol, name);
    attempt.output = name;
    attempt.length = 0;
    try_demanglers(&attempt);
    return attempt.has_succeeded ? attempt.length : 0;
}

static const char *make_name(const char *symbol, bool demangles, demangled_name name)
{
    size_t length = strlen(symbol);
    bool is_stub = length > 4 && strcmp(symbol + length - 4, "@plt") == 0;
    length = length_without_clone_suffixes(symbol, is_stub ? length - 4 : length);
    length = MIN(length, LONGEST_SYMBOL);
    size_t demangled_length = demangles ? demangle_prefix(symbol, length, name) : 0;
    if (demangled_length)
        length = demangled_length;
    else
        snprintf(name, sizeof(demangled_name), "%.*s", (int)length, symbol);
    snprintf(name + length, sizeof(demangled_name) - length, "%s", is_stub ? "@plt" : "");
    return name;
}

const char *demangle(const char *symbol, demangled_name name)
{
    return make_name(symbol, is_mangled(symbol), name);
}

const char *drop_clone_suffixes(const char *symbol, demangled_name name)
{
    return make_name(symbol, false, name);
}
