// Package traces reads the file that TUTTI_TRACE names, and says where a program's time went.
package traces

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/runtime/trace"
)

const (
	maxBytes   = 256 << 20
	maxSeconds = 1e12 // keeps sums finite
)

// eachLine skips and counts the lines that were being written when their rank was killed.
func eachLine(r io.Reader, use func(trace.Line)) (cut int, _ error) {
	limited := &io.LimitedReader{R: transform.NewReader(r, unicode.BOMOverride(transform.Nop)), N: maxBytes + 1}
	lines, number := bufio.NewScanner(limited), 1
	for ; lines.Scan() && limited.N > 0; number++ {
		text := bytes.TrimSpace(lines.Bytes())
		if len(text) == 0 {
			continue
		}
		switch line, err := parseLine(text); {
		case err == nil:
			use(line)
		case unfinished(text):
			cut++
		default:
			return 0, fmt.Errorf("line %d is not a line of a trace: %w", number, err)
		}
	}
	if limited.N == 0 {
		return 0, fmt.Errorf("a trace may have at most %d MiB; record a shorter run", maxBytes>>20)
	}
	if err := lines.Err(); err != nil {
		return 0, fmt.Errorf("line %d is not a line of a trace: %w", number, err)
	}
	return cut, nil
}

func parseLine(text []byte) (l trace.Line, err error) {
	const unnamed = math.MaxInt8
	l.Collective = unnamed
	if err = json.Unmarshal(text, &l); err == nil {
		l.Transport, err = choice.ParseTransport(l.Transport)
	}
	if err != nil {
		return l, err
	} else if l.Collective == unnamed {
		return l, errors.New("it names no collective")
	}
	negative := func(s trace.Sample) bool { return slices.Min(s[:]) < 0 }
	if l.Ranks < 1 || l.Ranks > choice.MaxRanks || l.Bytes < 0 || l.Bytes > choice.MaxBytes || l.Calls < 0 ||
		min(l.Seconds, l.Wall) < 0 || max(l.Seconds, l.Wall) > maxSeconds || slices.ContainsFunc(l.Samples, negative) {
		return l, errors.New("a number is out of range")
	}
	return l, nil
}

func unfinished(text []byte) bool {
	return bytes.HasPrefix([]byte(trace.Prefix), text[:min(len(text), len(trace.Prefix))]) &&
		errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(any)), io.ErrUnexpectedEOF)
}
