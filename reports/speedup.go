package reports

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/results"
)

// alarmAlpha is the significance level of a regression or a broken guideline. It is stricter than
// stats.Alpha, since one among hundreds of points raises the alarm.
const alarmAlpha = 0.005

// pair sets a figure against another at the same point.
type pair struct {
	at           *row
	rival        contender
	ours, theirs *figure
}

func (d pair) speedup() float64 { return d.theirs.Median / d.ours.Median }

// ratio pairs the samples where they were taken in the same rounds, as the tuner does.
func (d pair) ratio() stats.Ratio {
	switch {
	case d.same():
		return stats.Ratio{DF: 1}
	case d.ours.run == d.theirs.run && d.ours.run.Origin != results.Imported && d.ours.N == d.theirs.N:
		return stats.Paired(d.ours.times(), d.theirs.times())
	}
	return stats.Unpaired(d.ours.times(), d.theirs.times())
}

// times repeats a lone simulated or imported time, so that it counts as having no spread.
func (f *figure) times() []float64 {
	if f.N == 1 && f.run.Origin != results.Measured && f.run.Origin != results.Learned {
		return slices.Repeat(f.Samples, 2)
	}
	return f.Samples
}

func (d pair) lost() bool { return d.ratio().Verdict(stats.Margin, stats.Alpha) == stats.Slower }

func (d pair) won() bool { return d.ratio().Verdict(stats.Margin, stats.Alpha) == stats.Faster }

func withinNoise(r stats.Ratio) bool {
	verdict := r.Verdict(stats.Margin, stats.Alpha)
	return verdict == stats.Within || verdict == stats.Unknown
}

// same reports whether one run timed one choice in two roles.
func (d pair) same() bool { return d.ours.run == d.theirs.run && d.ours.Subject == d.theirs.Subject }

// reversed gives the speed-ups of theirs over ours.
func reversed(pairs []pair) (all []pair) {
	for _, d := range pairs {
		all = append(all, pair{d.at, d.rival, d.theirs, d.ours})
	}
	return all
}

// score sums up some pairs.
type score struct {
	Speedup float64 `json:"speedup"` // the geometric mean
	Least   float64 `json:"least"`
	Most    float64 `json:"most"`
	Faster  int     `json:"faster"`
	Level   int     `json:"level"`
	Slower  int     `json:"slower"`

	WithinNoise bool `json:"within_noise"`
}

// scoreOf needs at least one pair.
func scoreOf(pairs []pair) (s score) {
	speedups := make([]float64, len(pairs))
	ratios := make([]stats.Ratio, len(pairs))
	for i, d := range pairs {
		speedups[i], ratios[i] = d.speedup(), d.ratio()
		switch ratios[i].Verdict(stats.Margin, stats.Alpha) {
		case stats.Faster:
			s.Faster++
		case stats.Slower:
			s.Slower++
		default:
			s.Level++
		}
	}
	s.Speedup, s.Least, s.Most = stat.GeometricMean(speedups, nil), slices.Min(speedups), slices.Max(speedups)
	s.WithinNoise = withinNoise(stats.Mean(keep(ratios, func(r stats.Ratio) bool { return r.DF > 0 })...))
	return s
}

func worstFirst(pairs []pair) []pair {
	return slices.SortedStableFunc(slices.Values(pairs), func(a, b pair) int { return cmp.Compare(a.speedup(), b.speedup()) })
}
