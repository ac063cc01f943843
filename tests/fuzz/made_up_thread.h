/* A thread to unwind: all its registers point into its stack, and its stack into itself and code.
 */
#pragma once

#include "unwind/position.h"

#define STACK_ADDRESS 0x7ffc00000000ULL

struct made_up_thread {
    uint64_t stack[512];
    struct snapshot_piece piece;
    struct snapshot snapshot;
    struct walk_position position;
};

static inline void made_up_thread_init(struct made_up_thread *thread, uint64_t code,
                                       uint64_t code_size)
{
    *thread = (struct made_up_thread){.position = {.address = code, .is_exact = true}};
    for (size_t i = 0; i < ARRAY_COUNT(thread->stack); i++)
        thread->stack[i] = i % 4 ? code + i * 37 % code_size : STACK_ADDRESS + 8 * (i + 4);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        position_set(&thread->position, number, STACK_ADDRESS + 512 - 32 * number);
    thread->piece = (struct snapshot_piece){
        STACK_ADDRESS, {(const uint8_t *)thread->stack, sizeof(thread->stack)}};
    thread->snapshot.pieces.items = &thread->piece;
    thread->snapshot.pieces.count = 1;
}
