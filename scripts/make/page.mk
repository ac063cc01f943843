# An object named *_assets.o embeds files from the folders below user/*/ (see user/views/assets.h).
ASSET_FILES := $(wildcard $(addprefix user/*/*/*.,js css html))
ASSET_OBJECTS := $(patsubst %.c,%.o,$(wildcard user/*/*_assets.c))

$(foreach flavour,/ /sanitized/ /fuzz/,$(addprefix $(BUILD)$(flavour),$(ASSET_OBJECTS))): $(ASSET_FILES)
