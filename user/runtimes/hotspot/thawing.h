/* The JVM's routines that bring a virtual thread's frames back onto a carrier's stack. */
#pragma once

#include "runtimes/hotspot/walker.h"

/*
 * They make room for any amount, and run with some frozen frame's frame pointer, so their caller
 * has to be searched for. Gives the frame pointer of the carrier's entry, or 0.
 */
uint64_t jvm_find_entry_above(struct jvm *jvm, struct hotspot_walker *walker);
