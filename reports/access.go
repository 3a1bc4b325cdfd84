package reports

import "github.com/tutti-hpc/tutti/internal/results/access"

func init() {
	access.SetBaseline = func(report any, name string) error { return report.(*Report).setBaseline(name) }
	access.GateError = func(comparison any) error { return comparison.(*Comparison).err() }
	access.SetWidth = func(options any, columns int) { options.(*Options).width = columns }
	access.OnlyConclusions = func(options any) { options.(*Options).conclusions = true }
}
