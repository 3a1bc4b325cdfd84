package model

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Microseconds is a time, in the unit of profiles.
type Microseconds float64

// Seconds converts the time.
func (t Microseconds) Seconds() float64 { return float64(t) / 1e6 }

// Rate is in 10⁹ bytes a second.
type Rate float64

// PerByte is the seconds that one byte takes.
func (r Rate) PerByte() float64 { return 1e-9 / float64(r) }

// Hardware is a cluster of identical hosts.
type Hardware struct {
	Node    Node    `toml:"node"`
	Network Network `toml:"network"`
}

// Node is one host. Rates count the bytes of the result, and are those of one core unless they say otherwise.
type Node struct {
	Cores    int          `toml:"cores"`
	Call     Microseconds `toml:"call_us"`     // to enter and leave a collective
	Latency  Microseconds `toml:"latency_us"`  // L: a signal's way from core to core
	Overhead Microseconds `toml:"overhead_us"` // o: a core's work to send a signal, or to take one

	Copy        Rate         `toml:"copy_gb_s"`         // within the core's cache
	Reduce      Rate         `toml:"reduce_gb_s"`       // likewise
	Write       Rate         `toml:"write_gb_s"`        // to memory that another core has read
	Read        Rate         `toml:"read_gb_s"`         // from memory that another core has written
	StreamWrite Rate         `toml:"stream_write_gb_s"` // Write with streaming stores
	StreamRead  Rate         `toml:"stream_read_gb_s"`  // Read after them
	Fence       Microseconds `toml:"fence_us"`          // to finish streaming stores

	CacheMiB   float64 `toml:"cache_mib"`        // one core's share of the last level
	CoreMemory Rate    `toml:"core_memory_gb_s"` // traffic to and from main memory
	Memory     Rate    `toml:"memory_gb_s"`      // that of all cores together; each NUMA domain has its share

	Sockets     int          `toml:"sockets"`
	NUMADomains int          `toml:"numa_domains"`
	CacheGroups int          `toml:"cache_groups"`
	Level       Microseconds `toml:"level_us"`         // added to L for each of those three in which two cores differ
	CacheLink   Rate         `toml:"cache_link_gb_s"`  // into a cache group from other cores, for all its cores together
	SocketLink  Rate         `toml:"socket_link_gb_s"` // likewise into a socket
}

// Network joins the hosts. Its figures are LogGP's, with a port on each card and a delay in each switch.
type Network struct {
	Latency   Microseconds `toml:"latency_us"`     // L, between the nearest hosts
	Overhead  Microseconds `toml:"overhead_us"`    // o, at each end
	Gap       Microseconds `toml:"gap_us"`         // g, between one rank's messages
	Bandwidth Rate         `toml:"bandwidth_gb_s"` // 1/G, of a card's port in each direction
	Cards     int          `toml:"cards"`          // in a host; each serves an equal share of the cores
	Message   Microseconds `toml:"message_us"`     // that a card spends on a message, whichever rank it is of

	Topology      string       `toml:"topology"`
	Hop           Microseconds `toml:"hop_us"`         // for each further hop
	Dimensions    int          `toml:"dimensions"`     // of a torus
	SwitchHosts   int          `toml:"switch_hosts"`   // on a lowest switch; also a fat tree's fan-out
	GroupSwitches int          `toml:"group_switches"` // in a group of a dragonfly

	// Oversubscription is the bandwidth of some hosts over that of the links which they share: the uplinks of
	// a fat tree's lowest switch, the global links of a dragonfly's group, or one link of a torus for one host.
	Oversubscription float64 `toml:"oversubscription"`
}

// Figures visits each figure with its table and key in a profile.
func Figures(h *Hardware, visit func(table, key string, value reflect.Value)) {
	for table, values := range reflect.ValueOf(h).Elem().Fields() {
		for field, value := range values.Fields() {
			visit(table.Tag.Get("toml"), field.Tag.Get("toml"), value)
		}
	}
}

// Change replaces the numeric figure of a name such as "node.cores" by a function of it.
func Change(h *Hardware, name string, change func(old float64) float64) {
	wantedTable, wantedKey, _ := strings.Cut(name, ".")
	Figures(h, func(table, key string, value reflect.Value) {
		switch {
		case table != wantedTable || key != wantedKey:
		case value.CanInt():
			value.SetInt(int64(change(float64(value.Int()))))
		default:
			value.SetFloat(change(value.Float()))
		}
	})
}

// Rounded keeps the three digits of a measured figure that mean something.
func Rounded(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return x
}

// CheckFigures names the first figure that is out of range.
func CheckFigures(h *Hardware) (err error) {
	const most = 1e6
	Figures(h, func(table, key string, figure reflect.Value) {
		var value, least float64
		switch v := figure.Interface().(type) {
		case Microseconds:
			value = float64(v)
		case Rate:
			value, least = float64(v), 1/most
		case float64:
			value = v
		case int:
			value, least = float64(v), 1
			if key == "switch_hosts" {
				least = 2
			}
		}
		if inRange := value >= least && value <= most; !inRange && err == nil {
			err = fmt.Errorf("%s.%s must be from %g to a million, not %v", table, key, least, figure)
		}
	})
	return err
}
