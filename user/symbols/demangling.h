/* Has the worker demangle, so that a name that hangs or crashes the demangler costs only itself. */
#pragma once

#include "symbols/name_cache.h"
#include "symbols/naming_link.h"

/* Gives names to the cache's new symbols. After three accidents the rest stay mangled. */
void demangle_new_symbols(struct naming_link *link, struct name_cache *cache);
