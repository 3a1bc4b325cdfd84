// Package versus times jobs of tutti and of a real MPI in turns. A job takes cases as arguments, and
// prints a line for each as Report does.
package versus

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/tutti-hpc/tutti/internal/plan/search"
	"github.com/tutti-hpc/tutti/internal/plan/stats"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/runtime/launch"
)

// resultMark starts a line with a time. Other lines are the launcher's.
const resultMark = "seconds: "

// Report prints the time of a case.
func Report(out io.Writer, of string, seconds float64) {
	fmt.Fprintf(out, "%s%s %g\n", resultMark, of, seconds)
}

// Job runs on the cases, and returns what it printed.
type Job func(ctx context.Context, cases []string) (output string, err error)

// Tutti is a job whose ranks call work: as goroutines on "local", and else through the worker command.
func Tutti(transport string, ranks int, worker []string, work func(context.Context, io.Writer, []string) error) Job {
	return func(ctx context.Context, cases []string) (string, error) {
		var output strings.Builder
		var err error
		if transport == "local" {
			err = work(ctx, &output, cases)
		} else {
			job := launch.Job{Ranks: ranks, Transport: transport, Command: slices.Concat(worker, cases), Stdout: &output, Stderr: &output}
			err = job.Run(ctx)
		}
		if err != nil {
			return "", fmt.Errorf("%w\n%s", err, &output)
		}
		return output.String(), nil
	}
}

// Side is a job with its cases, and the times that it has given.
type Side struct {
	Job      Job
	Cases    []string
	Optional []string // further cases, which it may leave out

	seconds map[string][]float64
}

// Compare runs the sides in randomized blocks.
func Compare(ctx context.Context, rounds int, sides ...*Side) error {
	for range rounds {
		for _, turn := range search.Order(len(sides), rand.Uint64()) {
			if err := sides[turn].take(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Side) take(ctx context.Context) error {
	output, err := s.Job(ctx, slices.Concat(s.Cases, s.Optional))
	if err != nil {
		return err
	}
	if s.seconds == nil {
		s.seconds = map[string][]float64{}
	}
	seen := map[string]bool{}
	for line := range strings.Lines(output) {
		if text, ok := strings.CutPrefix(strings.TrimSpace(line), resultMark); ok {
			end := strings.LastIndexByte(text, ' ')
			if seconds, err := strconv.ParseFloat(text[end+1:], 64); err == nil && end > 0 {
				s.seconds[text[:end]], seen[text[:end]] = append(s.seconds[text[:end]], seconds), true
			}
		}
	}
	for _, want := range s.Cases {
		if !seen[want] {
			return fmt.Errorf("a benchmark job gave no time for %q; it printed:\n%s", want, output)
		}
	}
	return nil
}

// Seconds has a case's time in each round.
func (s *Side) Seconds(of string) []float64 { return s.seconds[of] }

// Nanoseconds prints a median with its interval.
func Nanoseconds(seconds []float64) string {
	s := results.Summarize(seconds)
	return fmt.Sprintf("%.1f ±%2.0f%%", s.Median*1e9, 100*s.Spread())
}

// Ratio prints a's time over b's, paired by rounds. On a machine with a fast and a slow state, two medians may
// lie in different ones.
func Ratio(a, b []float64) string { return fmt.Sprintf("%.2fx", stats.Paired(b, a).Speedup()) }

// WriteTable prints rows, of which the first is the header.
func WriteTable(out io.Writer, rows [][]string) error {
	table := tablewriter.NewTable(out, tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithRowAlignment(tw.AlignRight))
	table.Header(rows[0])
	if err := table.Bulk(rows[1:]); err != nil {
		return err
	}
	return table.Render()
}
