package platforms

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/model"
	"github.com/tutti-hpc/tutti/internal/results"
)

// Profile holds the speeds of a cluster of identical hosts.
type Profile struct {
	Name        string `toml:"name"`
	Description string `toml:"description,omitempty"`
	Transport   string `toml:"transport"` // between hosts
	model.Hardware

	// Sources says where figures come from, by table and key. The others are assumed.
	Sources map[string]map[string]string `toml:"sources,omitempty"`
}

// Figure is one value of a profile.
type Figure struct {
	Table, Key string
	Value      any
	Source     string // empty if the figure is assumed
}

// Name is the figure's full key, as in "network.gap_us".
func (f Figure) Name() string { return f.Table + "." + f.Key }

// Figures lists the profile's figures in the order of its file.
func (p *Profile) Figures() (all []Figure) {
	model.Figures(&p.Hardware, func(table, key string, value reflect.Value) {
		all = append(all, Figure{table, key, value.Interface(), p.Sources[table][key]})
	})
	return all
}

func (p *Profile) setSource(table, source string, keys ...string) {
	if p.Sources == nil {
		p.Sources = map[string]map[string]string{}
	}
	if p.Sources[table] == nil {
		p.Sources[table] = map[string]string{}
	}
	for _, key := range keys {
		p.Sources[table][key] = source
	}
}

// Platform names the profile. Its fingerprint changes with any figure.
func (p *Profile) Platform() results.Platform {
	platform := results.Platform{Fingerprint: fingerprint(p.Name, p.Transport, p.Hardware), Name: p.Name}
	for _, f := range p.Figures() {
		origin := "assumed"
		if f.Source != "" {
			origin = "sourced"
		}
		platform.Details = append(platform.Details, results.Detail{Name: f.Name(), Value: fmt.Sprintf("%v (%s)", f.Value, origin)})
	}
	return platform
}

// Case gives the transport and the hosts of a job with one rank on each core.
func (p *Profile) Case(ranks int) (transport string, hosts int) {
	if ranks <= p.Node.Cores {
		return "shm", 1
	}
	return p.Transport, (ranks + p.Node.Cores - 1) / p.Node.Cores
}

// Profile is the generic profile with the machine's cores and cache. Probe measures the rest.
func (m Machine) Profile() *Profile {
	p := generic()
	p.Name, p.Description, p.Node.Cores = m.CPU, "", max(m.UsableCores, 1)
	p.setSource("node", "detected", "cores")
	if len(m.Caches) > 0 {
		last := m.Caches[len(m.Caches)-1]
		sharers := max(last.Threads*m.Cores/m.Threads, 1)
		p.Node.CacheMiB = float64(last.Bytes/sharers) / (1 << 20)
		p.setSource("node", "detected", "cache_mib")
	}
	return p
}

var transports = []string{"tcp", "ofi"}

// normalize puts what a person has typed into its usual form, or says what is wrong with it.
func (p *Profile) normalize() error {
	for _, word := range []struct {
		key     string
		value   *string
		allowed []string
	}{{"transport", &p.Transport, transports}, {"network.topology", &p.Network.Topology, model.Topologies}} {
		if *word.value = strings.ToLower(strings.TrimSpace(*word.value)); !slices.Contains(word.allowed, *word.value) {
			return fmt.Errorf("unknown %s %q; choose from %s", word.key, *word.value, strings.Join(word.allowed, ", "))
		}
	}
	if err := model.CheckFigures(&p.Hardware); err != nil {
		return err
	}
	figures, typed := p.Figures(), p.Sources
	p.Sources = nil
	for table, sources := range typed {
		for key, source := range sources {
			i := slices.IndexFunc(figures, func(f Figure) bool { return strings.EqualFold(f.Name(), table+"."+key) })
			if i < 0 {
				return fmt.Errorf("there is a source for %s.%s, which is not a figure; %s", table, key, seeGeneric)
			}
			p.setSource(figures[i].Table, source, figures[i].Key)
		}
	}
	return nil
}
