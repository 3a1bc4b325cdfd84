//go:build generate

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// halves emits the loops of the 16-bit floats.
func halves() {
	for _, half := range []struct {
		name     string
		format   format
		infinity uint64
	}{{"Float16", float16, 0x7c00}, {"BFloat16", bfloat16, 0x7f80}} {
		formatReducer("sum"+half.name, half.format, single(VADDPS))
		formatReducer("product"+half.name, half.format, single(VMULPS))
		formatReducer("min"+half.name, withNaN(half.infinity), halfExtreme(VPMINSW))
		formatReducer("max"+half.name, withNaN(half.infinity), halfExtreme(VPMAXSW))
		scaler("scale"+half.name, scalar32, VMULPS, VDIVPS, half.format)
	}
}

func words(word uint64) Op { return broadcast(word * 0x0001000100010001) }

func float16() func(combiner, Op, Op) Op {
	const nearestEven = 0
	return func(combine combiner, y, x Op) Op {
		widen := func(operand Op, at int) Op {
			memory, narrow := operand.(Mem)
			if !narrow {
				return operand
			}
			floats := YMM()
			VCVTPH2PS(memory.Offset(at), floats)
			return floats
		}
		half := func(at int) (z Op, low Op) {
			floats, rounded := widen(x, at), YMM()
			combine(widen(y, at), floats, floats)
			VCVTPS2PH(Imm(nearestEven), floats, rounded.AsX())
			return rounded, rounded.AsX()
		}
		z, _ := half(0)
		_, high := half(vectorBytes / 2)
		VINSERTI128(Imm(1), high, z, z)
		return z
	}
}

// A NaN that comes of bfloat16s has no bits in its lower half, so rounding leaves it a NaN.
func bfloat16() func(combiner, Op, Op) Op {
	const oddWords = 0xaa
	upper, one := broadcast(0xffff0000ffff0000), words(1)
	widen := func(operand Op) (even, odd Op) {
		if !IsMem(operand) {
			return operand, operand
		}
		even, odd = YMM(), inRegister(operand)
		VPSLLD(Imm(16), odd, even)
		VPAND(upper, odd, odd)
		return even, odd
	}
	return func(combine combiner, y, x Op) Op {
		even, odd := widen(x)
		yEven, yOdd := widen(y)
		combine(yEven, even, even)
		combine(yOdd, odd, odd)
		kept, dropped, carry := YMM(), YMM(), YMM()
		VPSRLD(Imm(16), even, kept)
		VPBLENDW(Imm(oddWords), odd, kept, kept)
		VPSLLD(Imm(16), odd, dropped)
		VPBLENDW(Imm(oddWords), dropped, even, dropped)
		// The top bit of dropped says to round up. Taking 1 off where kept is even clears it in a tie.
		VPANDN(one, kept, carry)
		VPSUBUSW(carry, dropped, carry)
		VPSRLW(Imm(15), carry, carry)
		VPADDW(carry, kept, kept)
		return kept
	}
}

// withNaN compares 16-bit floats as integers, and sets all bits where either is a NaN.
func withNaN(infinity uint64) format {
	return func() func(combiner, Op, Op) Op {
		magnitude, infinite := words(0x7fff), words(infinity)
		return func(combine combiner, y, x Op) Op {
			y, z, nan, other := inRegister(y), inRegister(x), YMM(), YMM()
			VPAND(magnitude, z, nan)
			VPAND(magnitude, y, other)
			VPMAXSW(other, nan, nan)
			VPCMPGTW(infinite, nan, nan)
			combine(y, z, z)
			VPOR(nan, z, z)
			return z
		}
	}
}

// Floats are ordered as signed integers, but in reverse where both are negative.
func halfExtreme(pick func(...Op)) combiner {
	return func(y, x, z Op) {
		reversed, left, right := YMM(), YMM(), YMM()
		VPAND(y, x, reversed)
		VPSRAW(Imm(15), reversed, reversed)
		VPXOR(reversed, x, left)
		VPXOR(reversed, y, right)
		pick(right, left, z)
		VPXOR(reversed, z, z)
	}
}
