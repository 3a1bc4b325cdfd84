package tcp

import (
	"io/fs"
	"net/netip"
	"testing"
	"testing/fstest"
)

func TestHardwareNamesTheDriverAndTheSpeed(t *testing.T) {
	root := fstest.MapFS{
		"sys/class/net/ib0/device/driver": {Mode: fs.ModeSymlink, Data: []byte("../../../bus/pci/drivers/mlx5_core")},
		"sys/class/net/ib0/speed":         {Data: []byte("100000\n")},
		"sys/class/net/tun0/speed":        {Data: []byte("-1\n")},
	}
	far := netip.MustParseAddr("192.0.2.1")
	for chosen, want := range map[Interface]string{
		{"ib0", far}: "tcp-mlx5_core-100000", {"tun0", far}: "tcp-virtual", {"lo", netip.IPv6Loopback()}: "",
	} {
		if got := hardware(root, []Interface{chosen}); got != want {
			t.Errorf("%v is %q, not %q", chosen, got, want)
		}
	}
}
