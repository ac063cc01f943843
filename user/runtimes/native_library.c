#include "runtimes/native_library.h"

#include "base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

bool is_system_call_helper(const char *name)
{
    return starts_with_any(name, PREFIXES("__syscall_c", "__internal_syscall_"));
}

bool is_c_library_function(const char *name)
{
    static const char *const whole_names[] = {
        "clock_nanosleep", "nanosleep",     "usleep",        "sleep",
        "fgets",           "fread",         "fwrite",        "fflush",
        "sem_wait",        "sem_timedwait", "sem_clockwait", "pthread_join",
        "pthread_once",    "clone",         "clone3",        "start_thread",
    };
    for (size_t i = 0; i < ARRAY_COUNT(whole_names); i++)
        if (strcmp(name, whole_names[i]) == 0)
            return true;
    return is_system_call_helper(name) ||
           starts_with_any(name, PREFIXES("pthread_mutex_", "pthread_cond_", "pthread_rwlock_",
                                          "pthread_barrier_", "__pthread_", "___pthread_", "__lll_",
                                          "__futex_", "do_futex_wait", "__new_sem_", "__condvar_",
                                          "__libc_", "_IO_", "__clone", "__timedwait",
                                          "__clock_nanosleep"));
}

/* C++ programs have such namespaces too. Rust's other modules neither wait nor allocate. */
static bool is_rust_module(const char *module)
{
    return starts_with_any(
        module,
        PREFIXES("alloc::", "any::", "array::", "bool::", "borrow::", "boxed::", "cell::", "char::",
                 "clone::", "cmp::", "collections::", "convert::", "default::", "error::Error",
                 "ffi::", "fmt::", "future::future::", "future::poll_fn::", "hash::", "hint::",
                 "intrinsics::", "iter::", "marker::", "mem::", "num::", "ops::", "option::",
                 "panic::", "panicking::", "pin::", "ptr::", "raw_vec::", "rc::", "result::",
                 "slice::", "str::", "string::", "sync::Arc", "sync::Weak", "sync::arcinner_",
                 "sync::atomic::", "task::raw_waker::", "task::poll::", "task::wake::", "tuple::",
                 "vec::"));
}

static bool is_library_path(const char *path)
{
    return starts_with_any(path,
                           PREFIXES("std::", "core::", "alloc::", "__gnu_cxx::", "absl::",
                                    "boost::", "hashbrown::", "parking_lot::", "parking_lot_core::",
                                    "lock_api::", "crossbeam_channel::", "crossbeam_utils::"));
}

/* A type with no path is built in, as u8 is, or stands for any, as T does. */
static bool is_library_type(const char *type)
{
    type += strspn(type, "<&*[(");
    type = after_prefix(type, "mut ")
               ?: after_prefix(type, "const ") ?: after_prefix(type, "dyn ") ?: type;
    return !starts_with(type + strspn(type, NAME_CHARACTERS), "::") || is_library_path(type);
}

/* In "<Type as Trait>::method", a program may have written it if either is the program's. */
static bool is_library_method(const char *name)
{
    const char *trait = NULL;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (*at == '<') - (*at == '>' && at[-1] != '-');
        if (depth == 0)
            return starts_with(at, ">::") && is_library_type(name) &&
                   (!trait || is_library_path(trait));
        if (depth == 1)
            trait = after_prefix(at, " as ") ?: trait;
    }
    return false;
}

bool is_cxx_or_rust_library_function(const char *name)
{
    if (name[0] == '<')
        return is_library_method(name);
    const char *module = after_prefix(name, "core::") ?: after_prefix(name, "alloc::");
    if (module)
        return is_rust_module(module);
    return is_library_path(name) ||
           starts_with_any(name, PREFIXES("operator new", "__gthread_", "__cxa_guard_",
                                          "execute_native_thread_routine", "__rust_", "__rdl_",
                                          "__rustc::"));
}

bool may_hold_closure(const char *name)
{
    static const char *const marks[] = {"::__rust_begin_short_backtrace", "{{vtable.shim}}",
                                        "{shim:vtable#", ">::_M_invoke", ">::_M_run"};
    for (size_t i = 0; i < ARRAY_COUNT(marks); i++)
        if (strstr(name, marks[i]))
            return true;
    return false;
}
