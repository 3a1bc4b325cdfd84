// Package results is what the tuner, the database, the MPI tools and the reports say to each other:
// runs on platforms, series of raw samples, and their statistics.
package results

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Platform is a kind of machine.
type Platform struct {
	Fingerprint string   `json:"fingerprint"` // the same on identical nodes, whatever their host names
	Name        string   `json:"name"`        // short and for people: a CPU's model or a profile's name
	Details     []Detail `json:"details,omitempty"`
}

// Is reports whether a user's text is the platform's name or fingerprint.
func (p Platform) Is(text string) bool {
	text = strings.TrimSpace(text)
	return strings.EqualFold(text, p.Name) || strings.EqualFold(text, p.Fingerprint)
}

// WithProvider is the platform as seen through a network, if there is one: a libfabric provider, or the
// hardware under tcp. Its fingerprint is the host's, a plus sign, and that name without any layer above it.
func (p Platform) WithProvider(provider string) Platform {
	if provider != "" {
		core, _, _ := strings.Cut(provider, ";")
		detail := Detail{"libfabric provider", provider}
		if IsTCP(provider) {
			detail.Name = "Network"
		}
		p.Fingerprint, p.Details = p.Fingerprint+"+"+core, append(slices.Clip(p.Details), detail)
	}
	return p
}

// SplitFingerprint gives the host's fingerprint, and the network if there is one.
func SplitFingerprint(fingerprint string) (hardware, network string) {
	hardware, network, _ = strings.Cut(fingerprint, "+")
	return hardware, network
}

// IsTCP tells a network of the tcp transport from a libfabric provider.
func IsTCP(network string) bool { return strings.HasPrefix(network, "tcp-") }

// Detail is one line of a platform's description, such as "L3 cache" and "32 MiB".
type Detail struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Origin says where a run's figures come from.
type Origin string

// The origins, which are never mixed without a label.
const (
	Measured  Origin = "measured"
	Imported  Origin = "imported"
	Simulated Origin = "simulated"
	Learned   Origin = "learned" // in an application, whose work between two calls its samples include
)

// Goal says what a run timed.
type Goal string

// The goals. Samples are seconds for one call under both.
const (
	Latency    Goal = "latency"    // one call at a time
	Throughput Goal = "throughput" // calls back to back
)

// Run is one sweep, or one imported file.
type Run struct {
	ID       int64     `json:"id"` // given by the database
	UID      string    `json:"-"`  // given likewise, and kept when the run is merged into another
	Platform Platform  `json:"platform"`
	Origin   Origin    `json:"origin"`
	Goal     Goal      `json:"goal"`
	Label    string    `json:"label,omitempty"`
	Version  string    `json:"version,omitempty"` // of tutti
	Started  time.Time `json:"started"`
	// Settings says what was asked for, in a form of the writer's choosing. An unfinished run is
	// resumed only by a sweep with the same text.
	Settings string   `json:"settings,omitempty"`
	Finished bool     `json:"finished"`
	Notes    []string `json:"notes,omitempty"` // warnings that reports show
	Series   []Series `json:"-"`               // the most recently written comes last
}

// Recorder keeps results as they come. What it has accepted survives the process.
type Recorder interface {
	// Record adds samples, to an earlier series if one has the same Key.
	Record(ctx context.Context, series ...Series) error
	// Note adds a warning, unless the run has it already.
	Note(ctx context.Context, text string) error
}

// Record makes a Run a Recorder that keeps results in memory only.
func (r *Run) Record(_ context.Context, series ...Series) error {
	for _, s := range series {
		var earlier Series
		if i := slices.IndexFunc(r.Series, func(old Series) bool { return old.Key == s.Key }); i >= 0 {
			earlier = r.Series[i]
			r.Series = slices.Delete(r.Series, i, i+1)
		}
		r.Series = append(r.Series, Join(earlier, s))
	}
	return nil
}

// Note adds a warning, unless the run has it already.
func (r *Run) Note(_ context.Context, text string) error {
	if !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
	return nil
}
