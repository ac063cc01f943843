/* The names of Java threads, of which the kernel keeps only 15 bytes. */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* As a generator's `name_thread`. */
bool jvm_name_thread(struct jvm *jvm, pid_t thread, int64_t time,
                     char name[LONGEST_THREAD_NAME + 1]);

void java_threads_destroy(struct java_threads *threads);
