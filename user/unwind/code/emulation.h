/*
 * Runs code forward on symbols instead of numbers, to see what it does to the stack on its way to
 * returning. The stack pointer, the frame pointer and the link register are followed. Of the other
 * registers it knows at most that they are as they were at the start, or hold the stack pointer.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum symbolic_base {
    BASE_UNKNOWN,
    BASE_SP, /* each as it was at the start */
    BASE_FP,
    BASE_LINK,
    BASE_SAVED_SP, /* the word at `saved_sp_place` */
    BASE_OTHER,    /* from here on, the other registers, by DWARF's numbers */
};

/* base + offset, or the word that was there at the start. */
struct symbolic {
    enum symbolic_base base;
    bool is_loaded;
    int64_t offset;
};

/* The last place where a followed register was stored. */
struct spill {
    struct symbolic place;
    struct symbolic value;
};

struct emulation {
    uint64_t address;
    struct symbolic sp;
    struct symbolic fp;
    struct symbolic link;
    struct spill fp_spill;
    struct spill link_spill;
    struct symbolic sp_at_call; /* of the last call passed */
    /* The rest is for assembly that aligns its stack, and keeps the old one where it likes. */
    uint16_t unwritten;      /* a bit for each other register; none unless the caller sets them */
    uint16_t sp_copy_holder; /* the bit of the one that has `sp_copy` */
    uint64_t clean_slots;    /* as `unwritten`, for the stack's words, modulo 64 */
    struct symbolic sp_copy;
    struct symbolic saved_sp_place;
};

enum instruction_effect {
    EFFECT_NONE,
    EFFECT_PADDING,
    EFFECT_CALL,
    EFFECT_BRANCH, /* to the target, or on */
    EFFECT_JUMP,
    EFFECT_RETURN, /* or a tail call */
    EFFECT_COMPUTED_JUMP,
    EFFECT_DEAD_END,
};

static inline struct symbolic symbolic_add(struct symbolic value, int64_t offset)
{
    if (value.is_loaded || value.base == BASE_UNKNOWN)
        return (struct symbolic){0};
    return (struct symbolic){value.base, false, value.offset + offset};
}

static inline bool symbolic_equal(struct symbolic left, struct symbolic right)
{
    return left.base != BASE_UNKNOWN && left.base == right.base &&
           left.is_loaded == right.is_loaded && left.offset == right.offset;
}

static inline struct symbolic emulation_load(const struct emulation *emulation,
                                             struct symbolic place)
{
    if (symbolic_equal(place, emulation->fp_spill.place))
        return emulation->fp_spill.value;
    if (symbolic_equal(place, emulation->link_spill.place))
        return emulation->link_spill.value;
    place = symbolic_add(place, 0);
    place.is_loaded = true;
    return place;
}

/* After an instruction that began with `earlier_sp`. A tail call may save the register anew. */
static inline void emulation_forget_popped(struct emulation *emulation, struct symbolic earlier_sp)
{
    struct symbolic sp = emulation->sp;
    if (sp.base == BASE_UNKNOWN || sp.is_loaded || sp.offset <= earlier_sp.offset)
        return;
    if (emulation->fp_spill.place.offset < sp.offset)
        emulation->fp_spill = (struct spill){0};
    if (emulation->link_spill.place.offset < sp.offset)
        emulation->link_spill = (struct spill){0};
}
