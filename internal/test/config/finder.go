package config

import (
	"os"
	"path/filepath"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// A Finder returns the settings that govern a directory, reading each file
// once. The zero value applies no flags.
type Finder struct {
	Overrides
	byDir map[string]*Config
}

// For returns the file that --config names, or else the nearest in dir or above it.
func (f *Finder) For(dir string) (*Config, error) {
	if dir = proc.Abs("", dir); f.File != "" {
		dir = "" // one answer serves every directory
	}
	if c, ok := f.byDir[dir]; ok {
		return c, nil
	}
	c, err := f.find(dir)
	if err != nil {
		return nil, err
	}
	if f.byDir == nil {
		f.byDir = map[string]*Config{}
	}
	f.byDir[dir] = c
	return c, nil
}

func (f *Finder) find(dir string) (c *Config, err error) {
	file, parent := filepath.Join(dir, Name), filepath.Dir(dir)
	_, absent := os.Lstat(file)
	switch {
	case f.File != "":
		c, err = load(proc.Abs("", f.File))
	case absent == nil:
		c, err = load(file)
	case parent != dir:
		return f.For(parent)
	default:
		c = &Config{}
	}
	if err != nil {
		return nil, err
	}
	return c, f.apply(c)
}

// For returns the settings that govern a directory, with no flags applied.
func For(dir string) (*Config, error) { return new(Finder).For(dir) }
