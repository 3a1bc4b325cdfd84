//go:build linux

package mpi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/internal/testenv"
)

// Debian's builds, unless others are named.
var (
	openMPICompiler = cmp.Or(os.Getenv("TUTTI_TEST_OPENMPI"), "mpicc.openmpi")
	mpichCompiler   = cmp.Or(os.Getenv("TUTTI_TEST_MPICH"), "mpicc.mpich")
	compilers       = map[string]string{openMPI: openMPICompiler, mpich: mpichCompiler}
)

func shm(ranks int) Site { return Site{Ranks: ranks, Transport: "shm", Goal: results.Throughput} }

func build(t *testing.T, config Config) *Library {
	t.Helper()
	testenv.NeedPrograms(t, strings.Fields(config.Compiler)[0])
	l, err := Build(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if pids := ranksOf(l); len(pids) > 0 {
			t.Errorf("processes %v outlive their job", pids)
		}
		l.Close()
	})
	return l
}

// ranksOf lists the /proc folders of the processes that run a library's driver.
func ranksOf(l *Library) (folders []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/exe")
	for _, link := range links {
		if program, _ := os.Readlink(link); program == l.driver() {
			folders = append(folders, filepath.Dir(link))
		}
	}
	return folders
}

func start(t *testing.T, l *Library, site Site, env ...string) *Job {
	t.Helper()
	j, err := l.start(context.WithoutCancel(t.Context()), site, "", env)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	return j
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got %v", part, err)
		}
	}
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// The driver checks each result itself, and TestWrongResultIsNotTimed shows that it can object.
func TestEveryCollectiveIsTimed(t *testing.T) {
	for name, compiler := range compilers {
		t.Run(name, func(t *testing.T) {
			l := build(t, Config{Compiler: compiler})
			if l.Name != name || l.Version == "" {
				t.Errorf("the library is taken for %q", l)
			}
			for _, site := range []Site{shm(3), {Ranks: 2, Transport: "tcp", Goal: results.Latency}} {
				j := start(t, l, site)
				for _, c := range pattern.Collectives() {
					seconds, err := j.Time(t.Context(), c, 8*1100, 1)
					if c >= pattern.Permute && errors.Is(err, errors.ErrUnsupported) {
						continue
					}
					if err != nil || seconds <= 1e-9 {
						t.Errorf("%s on %s: %g s, %v", c, site.Transport, seconds, err)
					}
				}
				j.Close()
			}
		})
	}
}

func TestRanksSleepBetweenTurns(t *testing.T) {
	l := build(t, Config{Compiler: mpichCompiler})
	j := start(t, l, shm(3))
	if _, err := j.Time(t.Context(), pattern.Barrier, 0, 1); err != nil {
		t.Fatal(err)
	}
	// A process that is never scheduled keeps its count of context switches.
	switches := func() (text string) {
		for _, folder := range ranksOf(l) {
			status, _ := os.ReadFile(folder + "/status")
			_, counts, _ := strings.Cut(string(status), "voluntary_ctxt_switches")
			text += fmt.Sprint(counts, strings.Contains(string(status), "S (sleeping)"))
		}
		return text
	}
	for range 50 {
		before := switches()
		time.Sleep(100 * time.Millisecond)
		if before == switches() && strings.Count(before, "true") == 3 {
			return
		}
	}
	t.Errorf("the ranks keep running:\n%s", switches())
}

// sabotaged is Open MPI with C code between its header and the driver.
func sabotaged(t *testing.T, code string, timeout time.Duration) *Library {
	header := writeFile(t, "sabotage.h", "#define _GNU_SOURCE\n#include <mpi.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"+code+"\n")
	return build(t, Config{Compiler: openMPICompiler + " -include " + header, Patience: timeout})
}

func TestWrongResultIsNotTimed(t *testing.T) {
	l := sabotaged(t, `#define MPI_Allreduce(src, dst, n, type, op, team) MPI_Allreduce(src, dst, n - 1, type, op, team)
#define MPI_Gather(...) (rank == 1 ? fputs("rank 1 gives up\n", stderr), exit(3), 0 : 0)`, 0)
	j := start(t, l, shm(2))
	if _, err := j.Time(t.Context(), pattern.AllReduce, 800, 1); !errors.Is(err, errWrong) {
		t.Errorf("got %v", err)
	}
	_, err := j.Time(t.Context(), pattern.Gather, 8, 1)
	wantError(t, err, "rank 1 gives up")
}

func TestHangIsEnded(t *testing.T) {
	j := start(t, sabotaged(t, "#define MPI_Scan(...) pause()", 0), shm(2))
	j.timeout = 200 * time.Millisecond
	_, err := j.Time(t.Context(), pattern.Scan, 8, 1)
	wantError(t, err, "no answer in 200ms")
}

func TestBuildFailures(t *testing.T) {
	for compiler, want := range map[string]string{
		"":              "name the MPI's compiler wrapper",
		"no-such-mpicc": `"no-such-mpicc": executable file not found`,
		writeFile(t, "my mpicc", "#!/bin/sh\necho 'mpi.h: no such file' >&2\nexit 1\n"): "mpi.h: no such file",
	} {
		_, err := Build(t.Context(), Config{Compiler: compiler})
		wantError(t, err, want)
	}
}

func TestLaunchFailures(t *testing.T) {
	l := build(t, Config{Compiler: mpichCompiler})
	for launcher, want := range map[string]string{
		"'no such launcher' -n {n}": "No such file",
		writeFile(t, "full", "#!/bin/sh\necho no room for $1 ranks\nexit 1\n") + " {n}": "no room for 2 ranks",
		"true":                            "ended early",
		"UCX_TLS=self,sm FI_PROVIDER=shm": "a job of 1 ranks, not 2",
	} {
		l.Launcher = launcher
		_, err := l.Start(t.Context(), shm(2))
		wantError(t, err, "MPICH", want)
	}
	l.Launcher = ""
	_, err := l.Start(t.Context(), Site{Ranks: 2, Transport: "ofi"})
	wantError(t, err, "give --mpi-launcher")
}
