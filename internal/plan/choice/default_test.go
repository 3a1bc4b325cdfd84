package choice

import (
	"math"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

func TestEveryLineOfTheDefaultsIsRead(t *testing.T) {
	var text strings.Builder
	for _, c := range pattern.Collectives() {
		text.WriteString("\n[" + c.String() + "]\n")
		for _, e := range readDefaults(c) {
			text.WriteString(DefaultsLine(Entry{Case: Case{Transport: e.transport, Hosts: e.hosts, Ranks: e.hosts * e.perHost}, Rules: e.entry().Rules}) + "\n")
		}
	}
	if _, want, _ := strings.Cut(strings.ReplaceAll(defaultsText, "\r\n", "\n"), "\n"); text.String() != want {
		t.Error("defaults.txt does not read back as it is written; run go generate ./platforms")
	}
}

func TestNoDefaultMovesALongCallInTinySegments(t *testing.T) {
	for _, c := range pattern.Collectives() {
		for _, e := range readDefaults(c) {
			rules := e.entry().Rules
			if last := rules[len(rules)-1].Choice; last.Segment != 0 && last.Segment < 4<<10 {
				t.Errorf("%s on %s, %d hosts of %d ranks: %s", c, e.transport, e.hosts, e.perHost, last)
			}
		}
	}
}

func TestLog2IsWithinAUnit(t *testing.T) {
	for x := int64(1); x < math.MaxInt64/2; x += 1 + x/7 {
		if below := doubling*math.Log2(float64(x)) - float64(log2(x)); below < -1e-9 || below > 1.001 || log2(2*x) != log2(x)+doubling {
			t.Fatalf("log2(%d) is %d, and of twice that %d", x, log2(x), log2(2*x))
		}
	}
}

// BenchmarkDefault shows the cost of a program's first choice for a collective, and of each later one.
func BenchmarkDefault(b *testing.B) {
	at := allreduce("ofi", 40, 64, 4096)
	layout := layoutOf(at)
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			entries := readDefaults(at.Collective)
			entries[len(entries)/2].entry()
		}
	})
	b.Run("later", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			Default(at, layout)
		}
	})
}
