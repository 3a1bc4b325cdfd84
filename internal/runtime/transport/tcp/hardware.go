package tcp

import (
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/tutti-hpc/tutti/internal/runtime/topology"
)

// Hardware names the network on which this host would listen for other hosts, as in "tcp-mlx5_core-100000":
// the card's driver and its Mbit/s, as far as Linux tells them. It is empty if there is only loopback.
func Hardware() string {
	all, _ := Interfaces() // without any, none is chosen
	chosen, _ := Choose(all)
	return hardware(os.DirFS("/"), chosen)
}

// Provider is the Hardware that this rank listens on.
func (n *network) Provider() string { return hardware(os.DirFS("/"), n.interfaces) }

func hardware(root fs.FS, chosen []Interface) string {
	if len(chosen) == 0 || chosen[0].Addr.IsLoopback() {
		return ""
	}
	words, folder := []string{"tcp", "virtual"}, path.Join("sys/class/net", chosen[0].Name)
	if driver, err := fs.ReadLink(root, folder+"/device/driver"); err == nil {
		words[1] = strings.ToLower(path.Base(driver))
	}
	if speed := topology.Read(root, folder, "speed"); topology.Number(speed) > 0 { // -1 if unknown
		words = append(words, speed)
	}
	return strings.Join(words, "-")
}
