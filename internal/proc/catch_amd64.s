#include "textflag.h"

#define SYS_write 1
#define SYS_rt_sigreturn 15

// The kernel passes the signal in DI, and puts every register back afterwards.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	MOVL	DI, DI
	LEAQ	·pending(SB), AX
	MOVL	$1, (AX)(DI*4)
	MOVQ	·bell(SB), DI
	LEAQ	·ring(SB), SI
	MOVL	$8, DX
	MOVL	$SYS_write, AX
	SYSCALL
	RET

TEXT restorer<>(SB), NOSPLIT|NOFRAME, $0
	MOVL	$SYS_rt_sigreturn, AX
	SYSCALL
	INT	$3

TEXT ·handlerCode(SB), NOSPLIT, $0-16
	LEAQ	handler<>(SB), AX
	MOVQ	AX, handler+0(FP)
	LEAQ	restorer<>(SB), AX
	MOVQ	AX, restorer+8(FP)
	RET
