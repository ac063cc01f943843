#include "textflag.h"

TEXT ·countInFramePointer(SB), NOSPLIT, $16-8
	MOVQ rounds+0(FP), BP
again:
	DECQ BP
	JNZ  again
	RET
