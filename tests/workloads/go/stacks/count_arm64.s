#include "textflag.h"

TEXT ·countInFramePointer(SB), NOSPLIT, $16-8
	MOVD R29, R1
	MOVD rounds+0(FP), R29
again:
	SUBS $1, R29
	BNE  again
	MOVD R1, R29
	RET
