package coll

import (
	"fmt"

	"github.com/tutti-hpc/tutti/internal/runtime/kernel"
)

// Float16 holds the bits of an IEEE 754 binary16, which has 11 bits of precision and reaches 65504.
// Go's own conversions and operators see only those bits; use [NewFloat16] and [Float16.Float32].
//
// This package's operators work on its value. Each step of a reduction combines two in float32, and rounds
// to the nearest. Another package's 16-bit float is treated alike, if it is a uint16 with a Float32 method.
type Float16 uint16

// BFloat16 is like [Float16], for the upper half of a float32: it has 8 bits of precision and a float32's range.
type BFloat16 uint16

// NewFloat16 rounds to the nearest Float16, and of two to the even one.
func NewFloat16(f float32) Float16 { return Float16(kernel.RoundFloat16(f)) }

// NewBFloat16 rounds to the nearest BFloat16, and of two to the even one.
func NewBFloat16(f float32) BFloat16 { return BFloat16(kernel.RoundBFloat16(f)) }

// Float32 gives the exact value.
func (h Float16) Float32() float32 { return kernel.WidenFloat16(uint16(h)) }

// Float32 gives the exact value.
func (h BFloat16) Float32() float32 { return kernel.WidenBFloat16(uint16(h)) }

// String gives the value as a float32 prints.
func (h Float16) String() string { return fmt.Sprint(h.Float32()) }

// String gives the value as a float32 prints.
func (h BFloat16) String() string { return fmt.Sprint(h.Float32()) }
