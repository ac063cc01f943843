/*
 * Finds the goroutines that wait on something that no live goroutine can reach.
 *
 * The search goes backwards, from the channels and locks that are waited on to whatever points at
 * them, one level for each pass over the heap. So it needs no copy of the heap, and its time does
 * not depend on the heap's shape. Every doubt acquits:
 *
 *  - Any word that looks like a pointer is one, in garbage too.
 *  - An object whose holders are not all known when the passes end is reachable.
 *  - What is out of reach gains no new holder. So one that is missed because its pointer moved
 *    during a pass gives itself away in another, and the memory that changes is read many times.
 *  - A pointer can be in a register alone, so the target's threads must move on between readings.
 *  - A goroutine that has run at any time during the search has not leaked.
 */
#pragma once

#include "runtimes/go/outside/goroutines.h"

/* Gives indexes in `goroutines`, which is a recent list. On failure it gives none. */
int go_leaks_find(struct go_program *process, const goroutine_vector *goroutines,
                  u32_vector *leaked, struct error *error);
