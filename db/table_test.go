//go:build cgo

package db

import (
	"maps"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/results"
)

func save(t *testing.T, d *DB, run results.Run, at choice.Case, largest int, rules map[int]string) {
	entry := choice.Entry{Case: at, Largest: largest}
	for _, from := range slices.Sorted(maps.Keys(rules)) {
		entry.Rules = append(entry.Rules, choice.Rule{From: from, Choice: must(choice.Parse(at.Collective, rules[from]))})
	}
	check(must(d.Begin(t.Context(), run)).SaveTable(t.Context(), &choice.Table{Entries: []choice.Entry{entry}}))
}

func wantRules(t *testing.T, table *choice.Table, at choice.Case, want map[int]string) {
	t.Helper()
	for bytes, text := range want {
		got := table.Select(choice.Point{Case: at, Bytes: bytes}, pattern.EvenLayout(at.Ranks, at.Hosts))
		if got != must(choice.Parse(at.Collective, text)) {
			t.Errorf("%s of %d bytes: got %s, want %s", at.Collective, bytes, got, text)
		}
	}
}

func elsewhere(name string, origin results.Origin) results.Run {
	return results.Run{Platform: results.Platform{Name: name, Fingerprint: "id-" + name}, Origin: origin}
}

func TestTheTableHoldsTheNewestRulesOfThisMachine(t *testing.T) {
	d := open(t, tempFile(t))
	exchange := allreduce
	exchange.Collective = pattern.Exchange
	simulatedHere := sweep()
	simulatedHere.Origin = results.Simulated
	save(t, d, sweep(), allreduce, 1<<20, map[int]string{8: "ring,push"})
	save(t, d, sweep(), exchange, 1<<20, map[int]string{8: "pairwise,two-sided"})
	save(t, d, sweep(), allreduce, 4096, map[int]string{1024: "flat,two-sided"})
	save(t, d, simulatedHere, allreduce, 1<<20, map[int]string{8: "ring,inline"})
	save(t, d, elsewhere("other", results.Measured), allreduce, 1<<20, map[int]string{8: "flat,push"})

	table := must(d.Table(t.Context(), Select{}))
	wantRules(t, table, allreduce, map[int]string{8: "ring,push", 1024: "flat,two-sided", 4096: "flat,two-sided", 8192: "ring,push"})
	wantRules(t, table, exchange, map[int]string{64: "pairwise,two-sided"})
	wantRules(t, must(d.Table(t.Context(), Select{Run: 1})), allreduce, map[int]string{1024: "ring,push"})
	wantRules(t, must(d.Table(t.Context(), Select{Platform: "OTHER"})), allreduce, map[int]string{1024: "flat,push"})
	if table.Simulated || !must(d.Table(t.Context(), Select{Run: 4})).Simulated {
		t.Error("only run 4 is simulated")
	}
}

func TestLoadTableSaysWhyThereIsNone(t *testing.T) {
	file := tempFile(t)
	load := func(opts ...Option) error {
		_, err := LoadTable(t.Context(), file, opts...)
		return err
	}
	wantError(t, load(), "there is no database")
	d := open(t, file)
	wantError(t, load(), "no tuned table")

	save(t, d, elsewhere("xeon", results.Measured), allreduce, 8, map[int]string{8: "ring"})
	save(t, d, elsewhere("cray-xt3", results.Simulated), allreduce, 8, map[int]string{8: "ring"})
	wantError(t, load(), sweep().Platform.Fingerprint, `measured "xeon" (id-xeon), simulated "cray-xt3"`)
	wantError(t, load(Platform("vax")), `no platform "vax"`)
	check(load(Platform("cray-xt3")))

	namesake := elsewhere("xeon", results.Measured)
	namesake.Platform.Fingerprint = "more-cores"
	save(t, d, namesake, allreduce, 8, map[int]string{8: "ring"})
	wantError(t, load(Platform("xeon")), "give a fingerprint")
	check(load(Platform("more-cores")))

	must(d.Begin(t.Context(), sweep()))
	wantError(t, load(), "run 4 ended before it chose anything")
	save(t, d, sweep(), allreduce, 8, map[int]string{8: "ring"})
	check(load())
	must(d.sql.Exec(`UPDATE tuned_tables SET json = replace(json, 'ring', 'rung')`))
	wantError(t, load(), "the table of run 5", "rung")
}

func TestATableTakesOneProvidersRules(t *testing.T) {
	d, overOFI := open(t, tempFile(t)), allreduce
	overOFI.Transport, overOFI.Hosts = "ofi", overOFI.Ranks
	here := sweep().Platform
	save(t, d, sweep(), allreduce, 8, map[int]string{8: "ring,inline"})
	for _, tuned := range [][2]string{{"verbs;ofi_rxm", "ring,push"}, {"cxi", "flat,push"}} {
		run := sweep()
		run.Platform = here.WithProvider(tuned[0])
		save(t, d, run, overOFI, 8, map[int]string{8: tuned[1]})
	}
	for _, test := range []struct{ platform, variable, provider, want string }{
		{"", "", "cxi", "flat,push"}, {"", "verbs", "verbs", "ring,push"}, {"", "efa", "cxi", "flat,push"},
		{here.Name, "", "cxi", "flat,push"}, {here.Fingerprint + "+verbs", "cxi", "verbs", "ring,push"},
	} {
		t.Setenv("FI_PROVIDER", test.variable)
		table := must(d.Table(t.Context(), Select{Platform: test.platform}))
		wantRules(t, table, allreduce, map[int]string{8: "ring,inline"})
		wantRules(t, table, overOFI, map[int]string{8: test.want})
		if table.Fingerprint != here.Fingerprint+"+"+test.provider {
			t.Errorf("%+v: the fingerprint is %s", test, table.Fingerprint)
		}
	}
	_, err := d.Table(t.Context(), Select{Platform: here.Fingerprint + "+efa"})
	wantError(t, err, "no platform", "+cxi")
}

func TestATableTakesOneNetworkForEachTransport(t *testing.T) {
	d, overTCP, overOFI := open(t, tempFile(t)), allreduce, allreduce
	overTCP.Transport, overTCP.Hosts, overOFI.Transport, overOFI.Hosts = "tcp", allreduce.Ranks, "ofi", allreduce.Ranks
	here := sweep().Platform
	for _, tuned := range []struct {
		network, choice string
		at              choice.Case
	}{{"tcp-a-1000", "ring,push", overTCP}, {"verbs", "ring,inline", overOFI}, {"tcp-b-25000", "flat,push", overTCP}} {
		run := sweep()
		run.Platform = here.WithProvider(tuned.network)
		save(t, d, run, tuned.at, 8, map[int]string{8: tuned.choice})
	}
	for platform, want := range map[string]string{"": "flat,push", here.Fingerprint + "+tcp-a-1000": "ring,push"} {
		table := must(d.Table(t.Context(), Select{Platform: platform}))
		wantRules(t, table, overTCP, map[int]string{8: want})
		wantRules(t, table, overOFI, map[int]string{8: "ring,inline"})
	}
}
