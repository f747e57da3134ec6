#include "textflag.h"

#define SYS_write 64
#define SYS_rt_sigreturn 139

// The kernel passes the signal in R0, and puts every register back afterwards.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	MOVWU	R0, R0
	MOVD	$·pending(SB), R1
	ADD	R0<<2, R1
	MOVW	$1, R2
	STLRW	R2, (R1)
	MOVD	·bell(SB), R0
	MOVD	$·ring(SB), R1
	MOVD	$8, R2
	MOVD	$SYS_write, R8
	SVC
	RET

TEXT restorer<>(SB), NOSPLIT|NOFRAME, $0
	MOVD	$SYS_rt_sigreturn, R8
	SVC
	UNDEF

TEXT ·handlerCode(SB), NOSPLIT, $0-16
	MOVD	$handler<>(SB), R0
	MOVD	R0, handler+0(FP)
	MOVD	$restorer<>(SB), R0
	MOVD	R0, restorer+8(FP)
	RET
