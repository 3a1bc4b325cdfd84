package importer

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/platforms"
)

func isTable(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && strings.Contains(text, `"tutti-table"`)
}

// readLearned takes the rules that a program has learned, and leaves those that it only started from.
func readLearned(text string, opts Options) (*Import, error) {
	table, err := choice.ReadTable(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	imported := &Import{Table: table.LearnedRules()}
	if imported.Table == nil {
		return nil, fmt.Errorf("%w: it is one of tutti's own, and none of its rules was learned with TUTTI_LEARN", ErrNoTable)
	}
	digest := sha256.New()
	if err := imported.Table.Write(digest); err != nil {
		return nil, err
	}
	run := &imported.Run
	*run = results.Run{
		Platform: namedPlatform(opts.Platform), Origin: results.Learned, Goal: results.Throughput, Label: opts.Label,
		Settings: fmt.Sprintf("%x", digest.Sum(nil)), Finished: true,
	}
	if opts.Platform == "" {
		run.Platform = platforms.Detect().Platform()
		imported.Warnings = []string{"It is stored for this machine's hardware; if it ran on other hardware, import it with --platform."}
	}
	for _, e := range imported.Table.Entries {
		rules := 0
		for _, rule := range e.Rules {
			if rule.Evidence != nil {
				rules, run.Series = rules+1, append(run.Series, results.LearnedSeries(e.Case, rule)...)
			}
		}
		imported.Took = append(imported.Took, fmt.Sprintf("%s: %s learned in an application", e.Describe(), english.Plural(rules, "rule", "")))
	}
	return imported, nil
}
