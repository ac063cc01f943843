/*
 * Holding a file open without having its descriptor.
 *
 * On a FUSE mount that does not answer, even close() hangs, and so does the exit of a process that
 * has the file open. An envelope is a socket with the descriptor waiting in its queue. bpfprof can
 * keep, pass on and close one without ever calling on the file system.
 */
#pragma once

/* Returns the envelope. The descriptor stays the caller's. */
int envelope_create(int descriptor);

/* For workers. Returns a descriptor of the file, and leaves the envelope as it was. */
int envelope_open(int envelope);
