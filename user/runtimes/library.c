#include "runtimes/library.h"

#include "base/text.h"
#include "runtimes/native_library.h"
#include "runtimes/runtime.h"

/* C, C++ and Rust, which have no runtime. */
static const struct library_names native = {
    .signs = {[MAY_AWAIT_WORK] =
                  "pthread_cond|sem_(clock|timed)?wait|pthread_(clock|timed)?join|[Cc]ond[Vv]ar|"
                  "[Pp]arker|std::thread::.*park|g_cond_wait|counting_semaphore",
              [TAKES_LOCK] = "parking_lot::raw_"},
};

bool library_has_compiled_function(const char *name)
{
    runtime_for_each(id, ALL_RUNTIMES)
        if (starts_with_any(name, runtimes[id]->library.compiled_functions))
            return true;
    return is_c_library_function(name) ||
           (is_cxx_or_rust_library_function(name) && !may_hold_closure(name));
}

static bool is_library_file(const char *path, const char *const *files)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (starts_with_any(slash + 1, files))
            return true;
    return starts_with_any(path, files);
}

bool library_has_script_function(const char *name, const char *path)
{
    runtime_for_each(id, ALL_RUNTIMES) {
        const struct library_names *library = &runtimes[id]->library;
        if (starts_with_any(name, library->functions) || is_library_file(path, library->files))
            return true;
    }
    return false;
}

static void add_choice(char **pattern, const char *choice)
{
    if (!choice)
        return;
    AUTO_FREE char *others = *pattern;
    *pattern = others ? must_format("%s|%s", others, choice) : must_strdup(choice);
}

char *library_sign_pattern(enum wait_sign sign)
{
    char *pattern = NULL;
    add_choice(&pattern, native.signs[sign]);
    runtime_for_each(id, ALL_RUNTIMES)
        add_choice(&pattern, runtimes[id]->library.signs[sign]);
    return pattern;
}
