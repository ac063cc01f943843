/* Walks a made-up thread through one file, whose rules and facts the fuzzer supplies. */
#pragma once

#include "made_up_thread.h"
#include "unwind/walker.h"

enum {
    WALKS = 8,
    FRAMES_LEFT = 16,
};

/* The context is a code_region. */
static inline enum stack_end find_the_region(void *context, uint64_t address,
                                             struct code_region *region)
{
    *region = *(struct code_region *)context;
    return address - STACK_ADDRESS < 1 << 20 ? STACK_NOT_CODE : STACK_GOES_ON;
}

static inline void walk_from_several_places(const struct code_reader *reader,
                                            struct code_region region, uint64_t start,
                                            uint64_t size)
{
    struct made_up_thread thread;
    made_up_thread_init(&thread, start, size);
    struct miss_record miss = {.position = thread.position};
    struct walk_request request = {&miss, &thread.snapshot, MAX_USER_FRAMES - FRAMES_LEFT, reader,
                                   .context = &region};
    struct walk_progress progress = {0};
    for (uint64_t i = 0; i < WALKS; i++) {
        miss.position.address = start + size * i / WALKS;
        walker_begin(&progress, &miss);
        if (walker_continue(&progress, &request) == STACK_GOES_ON ||
            progress.frames.count > FRAMES_LEFT)
            abort();
    }
    vector_deinit(&progress.frames);
}
