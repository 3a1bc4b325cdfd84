package clustertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-hpc/tutti/internal/plan/choice"
)

// tune runs tutti tune under Hydra, for each layout in turn, and returns what it printed.
func (c *cluster) tune(tutti string, layouts [][]int, flags ...string) string {
	command := append([]string{tutti, "tune"}, flags...)
	for _, perHost := range layouts {
		command = append(command, "--launcher", strings.Join(c.hydra(perHost...), " ")+" {n}")
	}
	return c.hosts[0].run(networkEnv, command...)
}

func TestTablesTellLayoutsApart(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the tutti command")
	}
	c := newCluster(t, 4)
	tutti, db := build(t, "cmd/tutti", "build"), filepath.Join(c.folder, "tutti.db")
	c.tune(tutti, [][]int{{4}, {2, 2}, {1, 1, 1, 1}}, "--ranks", "4", "--ops", "allreduce", "--sizes", "1KiB", "--budget", "3s", "--db", db)
	table, err := choice.ReadTable(strings.NewReader(c.hosts[0].run(nil, tutti, "export", "--db", db, "-o", "-")))
	must(t, err)
	if strings.HasSuffix(table.Fingerprint, "+tcp") != (network == "ofi") {
		t.Errorf("on %s, the fingerprint is %s", network, table.Fingerprint)
	}
	var hosts []int
	for _, entry := range table.Entries {
		hosts = append(hosts, entry.Hosts)
	}
	if slices.Sort(hosts); !slices.Equal(hosts, []int{1, 2, 4}) {
		t.Errorf("the table has entries for %v hosts, want 1, 2 and 4", hosts)
	}
}

func TestASweepTimesTheMPIBetweenHosts(t *testing.T) {
	if testing.Short() || network == "ofi" {
		t.Skip("builds the tutti command and the preloaded library")
	}
	c := newCluster(t, 2)
	tutti, db, summary := build(t, "cmd/tutti", "build"), filepath.Join(c.folder, "tutti.db"), filepath.Join(c.folder, "summary")
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
	t.Setenv("XDG_CACHE_HOME", c.folder)
	t.Chdir(c.folder)
	mpirun := strings.Join(c.mpirun(2, 2), " ") + " {n} -x TUTTI_SUMMARY=1 --mca mpi_yield_when_idle 1 --mca pml ob1 --mca btl self,vader,tcp " +
		"--mca btl_tcp_if_include eth0 2>>" + summary
	c.tune(tutti, [][]int{{2, 2}}, "--ranks", "4", "--ops", "allreduce", "--sizes", "1KiB", "--budget", "2s", "--db", db,
		"--mpi", "mpicc.openmpi", "--mpi-launcher", mpirun)
	report := c.hosts[0].run(nil, tutti, "report", "--db", db, "--format", "csv")
	said, err := os.ReadFile(summary)
	if !strings.Contains(report, ",Open MPI") || !strings.Contains(report, ",tutti over Open MPI") || !regexp.MustCompile(`served [1-9]`).Match(said) {
		t.Errorf("the report is\n%s\nand the library said %s (%v)", report, said, err)
	}
}

// TestSlowLinks is the experiment in docs/clusters.md. It keeps its database.
func TestSlowLinks(t *testing.T) {
	db := os.Getenv("TUTTI_TEST_SLOW_LINKS")
	if db == "" {
		t.Skip("is a measurement; set TUTTI_TEST_SLOW_LINKS to a database file")
	}
	c := newCluster(t, 3)
	c.throttle("1gbit")
	t.Log("\n" + c.tune(build(t, "cmd/tutti", "build"), [][]int{{6}, {2, 2, 2}}, "--ranks", "6",
		"--ops", "barrier,broadcast,allreduce,allgather,exchange", "--sizes", "8:256KiB", "--budget", "80s", "--db", db))
}
