#include "runtimes/generated/generator.h"

#define LIST(name) [RUNTIME_##name] = &name##_generator,

const struct generator *const generators[RUNTIME_COUNT] = {EACH_GENERATOR(LIST)};
