/* The libraries of C, C++ and Rust, by their functions' names: they end up inside programs. */
#pragma once

#include <stdbool.h>

/* What the C library calls on its way into a wait, and how it starts a thread. */
bool is_c_library_function(const char *name);

/* The one way in which musl, and glibc from 2.41, make a call that may block. Only they call it. */
bool is_system_call_helper(const char *name);

/* The standard library of C++ or Rust, or a well-known library of their locks and containers. */
bool is_cxx_or_rust_library_function(const char *name);

/* Of those, one that calls a closure. Without DWARF it stands for the closure that it inlined. */
bool may_hold_closure(const char *name);
