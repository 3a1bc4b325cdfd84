package platforms

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tutti-hpc/tutti/internal/model"
)

//go:embed builtin/*.toml
var builtIn embed.FS

const (
	maxProfileBytes = 256 << 10
	seeGeneric      = "`tutti platforms show generic --format toml` prints a whole profile"
)

// Names lists the built-in profiles.
func Names() (names []string) {
	files, _ := builtIn.ReadDir("builtin")
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".toml"))
	}
	return names
}

// Load reads the built-in profile of that name, or else a file. Figures that it leaves out are those of "generic".
func Load(nameOrFile string) (*Profile, error) {
	file, err := open(nameOrFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p := &Profile{}
	base := generic()
	p.Transport, p.Hardware = base.Transport, base.Hardware
	if err := p.read(file); err != nil {
		return nil, fmt.Errorf("profile %s: %w", nameOrFile, err)
	}
	p.Name = cmp.Or(strings.TrimSpace(p.Name), strings.TrimSuffix(filepath.Base(nameOrFile), filepath.Ext(nameOrFile)))
	return p, nil
}

func open(nameOrFile string) (fs.File, error) {
	if name := strings.ToLower(strings.TrimSpace(nameOrFile)); slices.Contains(Names(), name) {
		return builtIn.Open("builtin/" + name + ".toml")
	}
	file, err := os.Open(nameOrFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is neither a file nor a built-in platform; choose from %s", nameOrFile, strings.Join(Names(), ", "))
	}
	return file, err
}

func generic() *Profile {
	p := &Profile{}
	text, _ := builtIn.ReadFile("builtin/generic.toml")
	_ = toml.Unmarshal(text, p) // a test reads every built-in profile
	return p
}

// read lays a file over the profile.
func (p *Profile) read(r io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxProfileBytes+1))
	if err != nil {
		return err
	}
	if len(text) > maxProfileBytes {
		return fmt.Errorf("a profile may have at most %d KiB", maxProfileBytes>>10)
	}
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(p); err != nil {
		return explain(err)
	}
	if err := p.normalize(); err != nil {
		return err
	}
	var own Profile
	if toml.Unmarshal(text, &own) == nil && own.Hardware == (model.Hardware{}) {
		return errors.New("it gives no figure under [node] or [network]; " + seeGeneric)
	}
	return nil
}

func explain(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := &unknown.Errors[0]
		line, _ := first.Position()
		return fmt.Errorf("line %d: unknown key %q; %s", line, strings.Join(first.Key(), "."), seeGeneric)
	}
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return fmt.Errorf("line %d: %w; %s", line, err, seeGeneric)
	}
	return err
}

// Write writes the profile as Load reads it.
func (p *Profile) Write(w io.Writer) error { return toml.NewEncoder(w).Encode(p) }
