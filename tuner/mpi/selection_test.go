//go:build linux

package mpi

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/platforms"
)

var legalRanks = flag.Int("mpich-ranks", 0, "run the legal program under every algorithm of MPICH on so many ranks, which is slow without a core for each")

// mpichAtTwo gives the library with its trees and candidates.
func mpichAtTwo(t *testing.T) (l *Library, own string, settings map[pattern.Collective][]string) {
	l = build(t, Config{Compiler: mpichCompiler})
	j := start(t, l, shm(2))
	defer j.Close()
	own, err := l.mpichTrees(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	settings = map[pattern.Collective][]string{}
	for c := range collectives {
		candidates, err := mpichCandidates(t.Context(), j, c)
		if err != nil {
			t.Fatal(err)
		}
		for _, candidate := range candidates {
			settings[c] = append(settings[c], candidate.setting)
		}
	}
	return l, own, settings
}

func timedMPICH(own string, c pattern.Collective, ranks int, setting string, speedUps map[int]float64) []results.Series {
	search := timed(c, ranks, forced{}, speedUps)
	for i := range search {
		if search[i].Library, search[i].LibraryRules = mpich, own; search[i].Setting != "" {
			search[i].Setting = setting
		}
	}
	return search
}

// MPICH itself says where a rule starts and ends, by failing where it finds one.
func TestSelectionGovernsExactlyItsSizesAndTeam(t *testing.T) {
	l, own, _ := mpichAtTwo(t)
	for _, c := range pattern.Collectives()[:pattern.Permute] {
		if testing.Short() && c != pattern.AllReduce {
			continue
		}
		want := map[int]bool{1024: true}
		if c == pattern.AllReduce || c == pattern.AllGather || *legalRanks > 0 && mpichCollectives[c].size != "" {
			want = map[int]bool{248: false, 256: true, 4088: true, 4096: false}
		}
		for _, ranks := range []int{2, 3} {
			rules := newRules(timedMPICH(own, c, ranks, mpichPrefix(c)+"_INTRA_ALGORITHM=nb", map[int]float64{64: 1, 1024: 2, 16384: 1}), Promises{})
			for bytes, governed := range want {
				if obeyed, err := (&Tuning{library: l, site: shm(2)}).obeys(t.Context(), rules, rules.blocks[0], bytes); err != nil || obeyed != governed {
					t.Errorf("%s at %d bytes under rules for %d ranks: %v, %v", c, bytes, ranks, obeyed, err)
				}
			}
			if want = nil; c == pattern.AllReduce {
				want = map[int]bool{1024: false}
			}
		}
	}
}

func TestSelectionKeepsLegalProgramsRight(t *testing.T) {
	if testing.Short() {
		t.Skip("launches MPICH for each algorithm")
	}
	l, own, settings := mpichAtTwo(t)
	ranks, program := cmp.Or(*legalRanks, 2), buildLegal(t, l)
	launch, err := l.command(shm(ranks), platforms.Detect())
	if err != nil {
		t.Fatal(err)
	}
	for n := 0; ; n++ { // the nth algorithm of each collective
		var search []results.Series
		args := append(slices.Clone(launch.words[1:]), program)
		for c, all := range settings {
			if n < len(all) {
				search = slices.Concat(search, timedMPICH(own, c, ranks, all[n], everySize), timedMPICH(own, c, max(ranks-1, 2), all[n], everySize))
				args = append(args, c.String())
			}
		}
		if search == nil {
			break
		}
		s, err := mpichSelection([]results.Run{{Series: search}}, "")
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command(launch.words[0], args...)
		cmd.Env = slices.Concat(os.Environ(), launch.env, []string{"MPIEXEC_TIMEOUT=200"},
			s.Variables(writeFile(t, "main", string(s.Main)), writeFile(t, "device", string(s.Device))))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("algorithm %d of each: %v\n%s", n, err, out)
		}
	}
}

func TestTuningMPICH(t *testing.T) {
	l := build(t, Config{Compiler: mpichCompiler})
	run := &results.Run{}
	search := Search{Site: shm(2), Points: points(pattern.Scan, 64), Budget: time.Second, Recorder: run}
	if _, err := l.Tune(t.Context(), search); err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(run.Series, func(s results.Series) bool { return strings.Contains(s.Setting, "=nb ") })
	if i < 0 || len(run.Series[i].Samples) != confirmations {
		t.Fatalf("nb was not confirmed: %+v", run.Series)
	}
	// A resumed run takes its earlier samples, which here have a known winner.
	run.Series[i].Samples = slices.Repeat([]float64{1e-12}, confirmations)
	search.Earlier = run.Series
	tuning, err := l.Tune(t.Context(), search)
	if err != nil || tuning == nil {
		t.Fatalf("got %+v, %v", tuning, err)
	}
	timeTuned(t, tuning, pattern.Scan)
	exported, err := mpichSelection([]results.Run{*run}, "")
	if loaded, _ := os.ReadFile(tuning.file("rules")); err != nil || string(loaded) != string(exported.Main) || !strings.Contains(string(loaded), "MPIR_Scan_allcomm_nb") {
		t.Errorf("the tuned job loads another file than the export, or one without the rule: %v", err)
	}
	t.Setenv("MPIR_CVAR_SCAN_INTRA_ALGORITHM", "recursive_doubling")
	_, err = l.Tune(t.Context(), search)
	wantError(t, err, "ignores the rules for scan")
}
