/* Java's own classes and objects. The collector may move an object at any moment. */
#pragma once

#include "runtimes/hotspot/jvm.h"

struct object_layout {
    bool has_narrow_references;
    bool has_coloured_references; /* generational ZGC's, with the address in the upper bits */
    uint32_t narrow_shift;
    uint64_t narrow_base;
    uint32_t array_length;
    uint32_t array_data; /* of bytes and of characters */
};

struct object_layout jvm_find_object_layout(const struct jvm *jvm);

/* One of the classes that the JVM itself relies on, as in "java/lang/Thread", or 0. */
uint64_t jvm_find_core_class(const struct jvm *jvm, const char *name);
/* Where a class's own field is in its objects, or 0. */
uint32_t jvm_find_field(const struct jvm *jvm, uint64_t class_address, const char *name);

/* The object that a field refers to, or 0. */
uint64_t jvm_read_reference(const struct jvm *jvm, const struct object_layout *layout,
                            uint64_t field);
/* The same for a slot outside the heap, which is never narrow. */
uint64_t jvm_read_root(const struct jvm *jvm, const struct object_layout *layout, uint64_t slot);
