//go:build !race && !purego

#include "textflag.h"

// The assembler lacks these instructions. Each sets register d from register n, and m if it has one.
// Those with two forms take the lower four 16-bit lanes, or with HIGH the upper four.
#define FADD   0x4e20d400
#define FMUL   0x6e20dc00
#define FDIV   0x6e20fc00
#define FMIN   0x4ea0f400
#define FMAX   0x4e20f400
#define FCVTL  0x0e217800
#define FCVTN  0x0e216800
#define SHLL   0x2e613800
#define ADDHN  0x0e604000
#define HIGH   0x40000000
#define VECTOR(op, m, n, d) WORD $((op) | (m)<<16 | (n)<<5 | (d))

// WIDEN makes floats of register n, in n+1 and n+2.
#define WIDEN(op, n) \
	VECTOR(op, 0, n, n+1); \
	VECTOR(op|HIGH, 0, n, n+2)

// These round V1 and V2 into V0.
#define ROUND_FLOAT16 \
	VECTOR(FCVTN, 0, 1, 0); \
	VECTOR(FCVTN|HIGH, 0, 2, 0)

// It adds 0x7fff and the lowest bit that is kept. A NaN has no bits in its lower half, and so stays one.
#define ROUND_BFLOAT16 \
	VSHL  $15, V1.S4, V16.S4; \
	VSHL  $15, V2.S4, V17.S4; \
	VUSRA $31, V16.S4, V1.S4; \
	VUSRA $31, V17.S4, V2.S4; \
	VECTOR(ADDHN, 31, 1, 0); \
	VECTOR(ADDHN|HIGH, 31, 2, 0)

#define BELOW_HALF \
	MOVD $0x7fff, R4; \
	VDUP R4, V31.S4

// STEP combines the next 16 bytes at R1 with the floats in V4 and V5, and stores them at R0.
#define STEP(widen, op, round) \
	VLD1.P 16(R1), [V0.H8]; \
	WIDEN(widen, 0); \
	VECTOR(op, 4, 1, 1); \
	VECTOR(op, 5, 2, 2); \
	round; \
	VST1.P [V0.H8], 16(R0); \
	SUBS   $16, R3

#define REDUCE(widen, op, round) \
	MOVD   dst+0(FP), R0; \
	MOVD   a+8(FP), R1; \
	MOVD   b+16(FP), R2; \
	MOVD   bytes+24(FP), R3; \
	BELOW_HALF; \
next: \
	VLD1.P 16(R2), [V3.H8]; \
	WIDEN(widen, 3); \
	STEP(widen, op, round); \
	BGT    next; \
	RET

#define SCALE(widen, round) \
	MOVD   dst+0(FP), R0; \
	MOVD   src+8(FP), R1; \
	MOVD   bytes+16(FP), R3; \
	FMOVD  by+24(FP), F3; \
	MOVBU  divide+32(FP), R2; \
	FCVTDS F3, F3; \
	VDUP   V3.S[0], V4.S4; \
	VDUP   V3.S[0], V5.S4; \
	BELOW_HALF; \
	CBNZ   R2, quotients; \
products: \
	STEP(widen, FMUL, round); \
	BGT    products; \
	RET; \
quotients: \
	STEP(widen, FDIV, round); \
	BGT    quotients; \
	RET

TEXT ·sumFloat16(SB), NOSPLIT, $0-33
	REDUCE(FCVTL, FADD, ROUND_FLOAT16)

TEXT ·productFloat16(SB), NOSPLIT, $0-33
	REDUCE(FCVTL, FMUL, ROUND_FLOAT16)

TEXT ·minFloat16(SB), NOSPLIT, $0-33
	REDUCE(FCVTL, FMIN, ROUND_FLOAT16)

TEXT ·maxFloat16(SB), NOSPLIT, $0-33
	REDUCE(FCVTL, FMAX, ROUND_FLOAT16)

TEXT ·scaleFloat16(SB), NOSPLIT, $0-33
	SCALE(FCVTL, ROUND_FLOAT16)

TEXT ·sumBFloat16(SB), NOSPLIT, $0-33
	REDUCE(SHLL, FADD, ROUND_BFLOAT16)

TEXT ·productBFloat16(SB), NOSPLIT, $0-33
	REDUCE(SHLL, FMUL, ROUND_BFLOAT16)

TEXT ·minBFloat16(SB), NOSPLIT, $0-33
	REDUCE(SHLL, FMIN, ROUND_BFLOAT16)

TEXT ·maxBFloat16(SB), NOSPLIT, $0-33
	REDUCE(SHLL, FMAX, ROUND_BFLOAT16)

TEXT ·scaleBFloat16(SB), NOSPLIT, $0-33
	SCALE(SHLL, ROUND_BFLOAT16)
