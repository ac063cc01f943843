# An object named *_assets.o embeds the pages' files (see user/views/html/assets.h).
ASSET_FILES := $(shell find user -name '*.js' -o -name '*.css' -o -name '*.html')
ASSET_OBJECTS := $(patsubst %.c,%.o,$(filter %_assets.c,$(SOURCES)))

$(foreach flavour,/ /sanitized/ /fuzz/,$(addprefix $(BUILD)$(flavour),$(ASSET_OBJECTS))): $(ASSET_FILES)

# ccache does not see what the assembler includes, and would hand out an old page.
%_assets.o: export CCACHE_DISABLE := 1
