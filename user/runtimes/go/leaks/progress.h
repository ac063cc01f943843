#pragma once

#include "runtimes/go/outside/goroutines.h"

/*
 * Waits until no pointer can still be in the register where it was when `goroutines` were listed.
 * A goroutine that was running must have stopped, which puts its registers on its stack, and any
 * thread that was waiting for a CPU must have had one. Fails if that takes too long.
 */
bool go_await_progress(struct go_program *process, const goroutine_vector *goroutines);
