#include "symbols/dwarf/form.h"

#include <dwarf.h>

int form_size(uint32_t form, struct dwarf_format format)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return format.address_size;
    case DW_FORM_ref_addr:
        return format.version == 2 ? format.address_size : format.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return format.offset_size;
    default:
        return FORM_SIZE_VARIES;
    }
}

static uint64_t read_varying(struct cursor *cursor, uint32_t form)
{
    switch (form) {
    case DW_FORM_sdata:
        return cursor_sleb(cursor);
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return cursor_uleb(cursor);
    case DW_FORM_block1:
        return cursor_bytes(cursor, cursor_u8(cursor)).size;
    case DW_FORM_block2:
        return cursor_bytes(cursor, cursor_u16(cursor)).size;
    case DW_FORM_block4:
        return cursor_bytes(cursor, cursor_u32(cursor)).size;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return cursor_bytes(cursor, cursor_uleb(cursor)).size;
    default:
        cursor_fail(cursor);
        return 0;
    }
}

struct dwarf_value form_read(struct cursor *cursor, uint32_t form, struct dwarf_format format)
{
    struct dwarf_value value = {.form = form == DW_FORM_indirect ? cursor_uleb(cursor) : form};
    int size = form_size(value.form, format);
    if (size != FORM_SIZE_VARIES)
        value.number = cursor_unsigned(cursor, size);
    else if (value.form == DW_FORM_string)
        value.text = cursor_string(cursor);
    else
        value.number = read_varying(cursor, value.form);
    return value;
}
