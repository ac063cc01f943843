#include "runtimes/runtime.h"

#define LIST(name) &name##_runtime,

const struct runtime *const runtimes[RUNTIME_COUNT] = {EACH_RUNTIME(LIST)};
