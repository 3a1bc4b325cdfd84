package reports

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"golang.org/x/perf/benchfmt"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/results"
)

var update = flag.Bool("update", false, "write the golden files anew")

func example() results.Run {
	forced := openMPI
	forced.Setting = "algorithm=ring"
	run := newRun(1, results.Measured, timed(at(pattern.Barrier, 0), results.Tutti("flat,inline"), results.Winner, 0.2))
	for i, bytes := range []int{8, 4096, 1 << 20} {
		p, micros := at(pattern.AllReduce, bytes), []float64{0.25, 2, 400}[i]
		run.Series = append(run.Series,
			timed(p, ring, results.Winner, micros),
			timed(p, []results.Subject{results.Tutti("flat,push"), ring, results.Tutti("ring,push")}[i], results.Default, micros*[]float64{2, 1, 1.01}[i]),
			timed(p, results.Tutti("ring,two-sided"), results.Baseline, 3*micros),
			timed(p, openMPI, results.MPI, micros*[]float64{2, 0.8, 1.5}[i]),
			timed(p, forced, results.TunedMPI, micros*[]float64{1, 0.8, 1.2}[i]))
	}
	run.Series = append(run.Series, timed(at(pattern.Reduce, 8), results.Tutti("flat,push"), results.Winner, 0.5))
	return run
}

func render(t *testing.T, run results.Run, opts Options) string {
	t.Helper()
	var out strings.Builder
	if err := New([]results.Run{run}, Filter{}).Write(&out, opts); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestGoldenFiles(t *testing.T) {
	for format, file := range map[string]string{"table": "testdata/report.txt", "markdown": "testdata/report.md", "csv": "testdata/report.csv"} {
		got := render(t, example(), Options{Format: format})
		if *update {
			if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(file); err != nil || got != string(want) {
			t.Errorf("%s differs (%v); check it after go test -update. Got\n%s", file, err, got)
		}
	}
}

func widest(text string) (width int) {
	for line := range strings.Lines(text) {
		width = max(width, twwidth.Width(strings.TrimSuffix(line, "\n")))
	}
	return width
}

func TestTheTerminalReportFitsWhateverItHolds(t *testing.T) {
	run := example()
	run.Label, run.Notes = strings.Repeat("長い", 80), []string{strings.Repeat("word ", 60)}
	p := at(pattern.Exchange, 1<<30)
	p.Ranks, p.Hosts, p.Symmetric, p.Sync.In = 65536, 2048, true, 1
	run.Series = append(run.Series, timed(p, results.Tutti(strings.Repeat("radix=16,", 12)), results.Winner, 1e6))
	for i := range 9 {
		run.Series = append(run.Series, timed(p, results.Subject{Library: strings.Repeat(fmt.Sprint(i), 20*i+1)}, results.MPI, float64(111111*(i+1))))
	}
	text := render(t, run, Options{Format: "table"})
	if narrow, wide := widest(text), widest(render(t, run, Options{width: 132})); narrow > 80 || wide <= 100 || wide > 132 {
		t.Errorf("it takes %d of 80 columns, and %d of 132", narrow, wide)
	}
	if brief := render(t, run, Options{conclusions: true}); strings.Count(brief, "\n") > 25 || !strings.HasPrefix(text, brief) {
		t.Errorf("the conclusions are\n%s", brief)
	}
	for i := range 8 {
		if want := fmt.Sprint(111*(i+1), " ms"); !strings.Contains(text, want) && !strings.Contains(text, fmt.Sprint(111*(i+1)+1, " ms")) {
			t.Errorf("%s is missing", want)
		}
	}
	coloured := render(t, run, Options{Format: "table", Colour: true})
	if coloured == text || twwidth.Filter().ReplaceAllString(coloured, "") != text {
		t.Error("colour should add codes and change nothing else")
	}
}

func TestBenchstatReadsEverySample(t *testing.T) {
	reader := benchfmt.NewReader(strings.NewReader(render(t, example(), Options{Format: "bench"})), "report")
	samples := map[string][]float64{}
	for reader.Scan() {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok || result.GetConfig("origin") != "measured" {
			t.Fatalf("read %v", reader.Result())
		}
		samples[result.Name.String()] = append(samples[result.Name.String()], result.Values[0].OrigValue)
	}
	got := samples["Allreduce/by=Open_MPI_5.0/transport=shm/ranks=4/bytes=8"]
	if want := []float64{475, 490, 500, 500, 500, 510, 525}; !slices.Equal(got, want) || len(samples) != len(example().Series) {
		t.Errorf("got %v among %d benchmarks", got, len(samples))
	}
}

func TestSimulatedFiguresAreLabelledInEveryFormat(t *testing.T) {
	run := example()
	run.Origin = results.Simulated
	for _, format := range Formats {
		for _, plot := range Plots[:4] {
			if (format == "svg" || plot == Plots[0]) && !strings.Contains(render(t, run, Options{Format: format, Plot: plot}), "simulated") {
				t.Errorf("%s %s has no label", format, plot)
			}
		}
	}
}

func TestTheSummaryLabelsOversubscribedCases(t *testing.T) {
	run, p := example(), at(pattern.AllReduce, 8)
	p.Ranks = 64
	oversubscribed := timed(p, ring, results.Winner, 100)
	oversubscribed.Oversubscribed = true
	run.Series = append(run.Series, oversubscribed)
	text := render(t, run, Options{Format: "table", Summary: true})
	for _, want := range []string{"counting oversubscribed cases", "shm, 64 ranks, oversubscribed", "shm, 4 ranks  "} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from\n%s", want, text)
		}
	}
}

// elements counts the tags of a page or, strictly, of an SVG file.
func elements(t *testing.T, text string, strict bool) map[string]int {
	t.Helper()
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict, decoder.AutoClose = strict, xml.HTMLAutoClose
	counts := map[string]int{}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return counts
		} else if err != nil {
			t.Fatal(err)
		}
		if start, ok := token.(xml.StartElement); ok {
			counts[start.Name.Local]++
			for _, attribute := range start.Attr {
				if attribute.Name.Local == "src" || attribute.Name.Local == "href" && !strings.HasPrefix(attribute.Value, "#") {
					t.Errorf("refers to %s", attribute.Value)
				}
			}
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "=1+1 <script>\"a\"</script> | [b](c) *d*\n# e\x1b[2J"
	const shown = "=1+1 <script>\"a\"</script> | [b](c) *d* # e [2J"
	run := example()
	run.Label, run.Platform.Name, run.Notes = text, text, []string{text}
	for i := range run.Series {
		if run.Series[i].Library != "" {
			run.Series[i].Subject = results.Subject{Library: text, Launch: text, Setting: text}
		}
	}

	// One summary, three maps, and a time and a speed-up plot of allreduce.
	if tags := elements(t, render(t, run, Options{Format: "html"}), false); tags["script"] != 0 || tags["svg"] != 6 {
		t.Errorf("the page has %v", tags)
	}
	for _, plot := range Plots[:4] {
		if tags := elements(t, render(t, run, Options{Format: "svg", Plot: plot}), true); tags["script"] != 0 || tags["svg"] != 1 {
			t.Errorf("the %s plot has %v", plot, tags)
		}
	}
	markdown := render(t, run, Options{Format: "markdown"})
	if !strings.Contains(markdown, `| \=1+1 &lt;script&gt;"a"&lt;/script&gt; \| \[b\](c) \*d\* \# e \[2J |`) || strings.Contains(markdown, "<") {
		t.Errorf("the Markdown is\n%s", markdown)
	}
	if terminal := render(t, run, Options{width: 100}); !strings.Contains(terminal, shown) || strings.Contains(terminal, "\x1b") {
		t.Errorf("the terminal gets\n%q", terminal)
	}
	records, err := csv.NewReader(strings.NewReader(render(t, run, Options{Format: "csv"}))).ReadAll()
	if err != nil || records[1][slices.Index(records[0], "label")] != "'"+shown {
		t.Errorf("the CSV is %q, %v", records, err)
	}
	var data reportData
	if err := json.Unmarshal([]byte(render(t, run, Options{Format: "json"})), &data); err != nil || data.Runs[0].Label != text {
		t.Errorf("the JSON is %+v, %v", data.Runs, err)
	}
}

func TestExtremeSamplesPrintInEveryFormat(t *testing.T) {
	run := example()
	for i, samples := range [][]float64{{1e-15, 1e9, 1e9}, {math.NaN()}, {0, -1, math.Inf(1), 1}, {1e-15, 1e-15, 1e9}} {
		run.Series[1+2*i].Samples = samples
	}
	for _, format := range Formats {
		text := render(t, run, Options{Format: format})
		if strings.Contains(text, "NaN") || strings.Contains(text, "Inf") || format == "html" && !strings.Contains(text, "Left out 4 of run 1") {
			t.Errorf("%s is\n%s", format, text)
		}
	}
}

func TestSparseRunsPrintInEveryFormat(t *testing.T) {
	for _, s := range example().Series[:6] {
		for _, format := range Formats {
			if text := render(t, newRun(1, results.Measured, s), Options{Format: format, Plot: "time"}); !strings.Contains(strings.ToLower(text), s.Collective.String()) {
				t.Errorf("%s of one %s series is\n%s", format, s.Role, text)
			}
		}
	}
}

func TestANarrowListKeepsFingerprintsWhole(t *testing.T) {
	platform := results.Platform{Name: "AMD EPYC 7763 64-Core Processor", Fingerprint: "0123456789abcdef"}
	list := List{{ID: 1, Origin: results.Measured, Goal: results.Throughput, Platform: platform, Label: "the nightly sweep"}}
	var text strings.Builder
	if err := list.Write(&text, Options{}); err != nil || !strings.Contains(text.String(), platform.Fingerprint) {
		t.Errorf("got %v and\n%s", err, &text)
	}
}
