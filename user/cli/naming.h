/* The options that say how addresses get their names, for the commands that share them. */
#pragma once

#include "cli/options.h"
#include "symbols/naming_options.h"

/* --symbols, --debug-dir, --debuginfod and --debuginfod-timeout. Start from all zeroes. */
struct option_group naming_option_group(struct naming_options *options);
void naming_options_deinit(struct naming_options *options);
