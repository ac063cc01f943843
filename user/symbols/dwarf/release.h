/* Frees units together with all that has been built on them. */
#pragma once

#include "symbols/dwarf/file.h"

/* These accept NULL. Units refer to those of related files, so forget them all at one time. */
void dwarf_file_forget_units(struct dwarf_file *file);
void dwarf_file_close(struct dwarf_file *file);
