// Package calls times the calls of package coll that no sweep does, beside an MPI's nearest equivalents.
//
// A case is a Go function that a file here registers, and a C function of the same name in driver/.
package calls

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tutti-hpc/tutti/cli/internal/versus"
	"github.com/tutti-hpc/tutti/coll"
	"github.com/tutti-hpc/tutti/tuner/mpi"
)

// turn is what is timed: write the source, call, read the result. Turns are numbered from 0.
type turn func(number int) error

// kind is a case without its size.
type kind struct {
	name    string
	sizes   []int // in bytes
	prepare func(team *coll.Team, bytes int) (turn, error)
}

var kinds []kind

func register(name string, sizes []int, prepare func(team *coll.Team, bytes int) (turn, error)) {
	kinds = append(kinds, kind{name, sizes, prepare})
}

// Names lists the kinds of case.
func Names() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

// Select gives the cases of the named kinds, or else of all, as "NAME BYTES".
func Select(names []string) (cases []string, err error) {
	if len(names) == 0 {
		names = Names()
	}
	for _, name := range names {
		k, err := find(name)
		if err != nil {
			return nil, err
		}
		for _, bytes := range k.sizes {
			cases = append(cases, fmt.Sprint(k.name, " ", bytes))
		}
	}
	return cases, nil
}

func find(name string) (kind, error) {
	i := slices.Index(Names(), strings.ToLower(name))
	if i < 0 {
		return kind{}, fmt.Errorf("unknown case %q; choose from %s", name, strings.Join(Names(), ", "))
	}
	return kinds[i], nil
}

func parse(text string) (k kind, bytes int, err error) {
	name, size, _ := strings.Cut(text, " ")
	if k, err = find(name); err != nil {
		return k, 0, err
	}
	if bytes, _ = strconv.Atoi(size); !slices.Contains(k.sizes, bytes) {
		return k, 0, fmt.Errorf("%s has no size %q", name, size)
	}
	return k, bytes, nil
}

var (
	//go:embed driver/main.c
	driverMain []byte
	//go:embed driver/cases/*.c
	driverCases embed.FS
)

func compile(ctx context.Context, library *mpi.Library) (program string, err error) {
	source := slices.Clone(driverMain)
	files, _ := fs.Glob(driverCases, "driver/cases/*.c") // embedded files can be read
	for _, file := range files {
		text, _ := driverCases.ReadFile(file)
		source = append(source, text...)
	}
	return library.Compile(ctx, "calls", source)
}

// Compare times the cases, and gives the rows of a table. The library may be nil.
func Compare(ctx context.Context, rounds int, cases []string, tutti versus.Job, library *mpi.Library, site mpi.Site) ([][]string, error) {
	sides, rows := []*versus.Side{{Job: tutti, Cases: cases}}, [][]string{{"case", "size", "tutti ns"}}
	if library != nil {
		program, err := compile(ctx, library)
		if err != nil {
			return nil, err
		}
		sides = append(sides, &versus.Side{Cases: cases, Job: func(ctx context.Context, cases []string) (string, error) {
			return library.RunOnce(ctx, site, program, append([]string{strconv.Itoa(site.Ranks)}, cases...)...)
		}})
		rows[0] = append(rows[0], library.String()+" ns", "speed-up")
	}
	if err := versus.Compare(ctx, rounds, sides...); err != nil {
		return nil, err
	}
	for _, text := range cases {
		k, bytes, _ := parse(text) // the job has
		own := sides[0].Seconds(text)
		row := []string{k.name, humanize.IBytes(uint64(bytes)), versus.Nanoseconds(own)}
		for _, other := range sides[1:] {
			row = append(row, versus.Nanoseconds(other.Seconds(text)), versus.Ratio(other.Seconds(text), own))
		}
		rows = append(rows, row)
	}
	return rows, nil
}
