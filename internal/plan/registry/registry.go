// Package registry holds the algorithms of this program: the built-in ones, and those that it has registered.
//
// There is one pointer for each algorithm, so choices can be compared. Callers must not write through it.
// All, For, Find and Digest close the registry, since what is derived from them may be kept.
package registry

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	_ "github.com/tutti-hpc/tutti/algorithms/builtin" // sets pattern.BuiltIn
	"github.com/tutti-hpc/tutti/internal/plan/pattern"
)

// List is some algorithms, grouped by collective.
type List []*pattern.Algorithm

var (
	builtIn = List(pattern.Clone(pattern.BuiltIn...))

	mutex  sync.Mutex
	all    = builtIn
	digest uint64
	closed bool
)

var final = sync.OnceValues(func() (List, uint64) {
	mutex.Lock()
	defer mutex.Unlock()
	closed = true
	return all, digest
})

// Add adds an algorithm that has been verified. The hash stands for all that ranks must agree on about it.
func Add(a *pattern.Algorithm, hash uint64) error {
	mutex.Lock()
	defer mutex.Unlock()
	if _, err := all.Find(a.Collective, a.Name); err == nil {
		return errors.New("the name is taken")
	}
	if closed {
		return errors.New("the algorithms are already in use; register before the first team, table, choice or command")
	}
	all = append(slices.Clone(all), a)
	slices.SortStableFunc(all, func(x, y *pattern.Algorithm) int { return cmp.Compare(x.Collective, y.Collective) })
	digest += hash // the order of registering does not matter: tables and choices go by name
	return nil
}

// SoFar lists the algorithms without closing the registry.
func SoFar() List {
	mutex.Lock()
	defer mutex.Unlock()
	return slices.Clone(all)
}

// Digest is the same in two programs that have registered the same algorithms. It is 0 if they have none.
func Digest() uint64 {
	_, digest := final()
	return digest
}

// All lists every algorithm.
func All() []*pattern.Algorithm {
	all, _ := final()
	return slices.Clone(all)
}

// For lists the algorithms of one collective.
func For(c pattern.Collective) []*pattern.Algorithm { return List(All()).For(c) }

// BuiltIn is For without the registered algorithms.
func BuiltIn(c pattern.Collective) []*pattern.Algorithm { return builtIn.For(c) }

// Find looks an algorithm up by its name, in any letter case.
func Find(c pattern.Collective, name string) (*pattern.Algorithm, error) {
	all, _ := final()
	return all.Find(c, name)
}

// For picks the algorithms of one collective.
func (l List) For(c pattern.Collective) List {
	return slices.DeleteFunc(slices.Clone(l), func(a *pattern.Algorithm) bool { return a.Collective != c })
}

// Find picks the algorithm of a name.
func (l List) Find(c pattern.Collective, name string) (*pattern.Algorithm, error) {
	var names []string
	for _, a := range l.For(c) {
		if strings.EqualFold(a.Name, strings.TrimSpace(name)) {
			return a, nil
		}
		names = append(names, a.Name)
	}
	return nil, fmt.Errorf("unknown %s algorithm %q; choose from %s, or use a program that registers it", c, name, strings.Join(names, ", "))
}
