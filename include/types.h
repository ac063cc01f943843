#pragma once

#ifdef __bpf__
#include "kernel.h"
#else
#include <linux/types.h>
#endif
