/* Java's own classes and objects. The collector may move an object at any moment. */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* Fills in how objects refer to each other, and the layouts of arrays and of stack chunks. */
void jvm_find_object_layouts(struct jvm *jvm);

/* One of the classes that the JVM itself relies on, as in "java/lang/Thread", or 0. */
uint64_t jvm_find_core_class(const struct jvm *jvm, const char *name);
/* Where a class's own field is in its objects, or 0. */
uint32_t jvm_find_field(const struct jvm *jvm, uint64_t class_address, const char *name);

/* The object that a field refers to, or 0. */
uint64_t jvm_read_reference(const struct jvm *jvm, uint64_t field);
/* The same for a slot outside the heap, which is never narrow. */
uint64_t jvm_read_root(const struct jvm *jvm, uint64_t slot);
