// Package config reads hotlit.toml, the optional settings at a suite's root.
package config

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/suggest"
	"github.com/hotlit/hotlit/internal/host/textfile"
)

// Name is the file's name.
const Name = "hotlit.toml"

// A Config holds one suite's settings. The zero value is a suite without the file.
type Config struct {
	// Path is the file, or empty.
	Path string `toml:"-"`

	Version       int               `toml:"version"`
	Defaults      Defaults          `toml:"defaults"`
	Substitutions map[string]string `toml:"substitutions"`
	Features      []string          `toml:"features"`
	Triggers      []string          `toml:"triggers"`
	// ExpectedSkips and Exclude hold patterns of paths, relative to the file.
	ExpectedSkips []string `toml:"expected-skips"`
	Exclude       []string `toml:"exclude"`
}

// Defaults stand in for flags that are not given.
type Defaults struct {
	Rewriter string  `toml:"rewriter"`
	LLVM     string  `toml:"llvm"`
	Jobs     uint    `toml:"jobs"`
	Timeout  Timeout `toml:"timeout"`
	Verify   bool    `toml:"verify"`
}

var keys = []string{"version", "defaults", "substitutions", "features", "triggers", "expected-skips", "exclude",
	"defaults.rewriter", "defaults.llvm", "defaults.jobs", "defaults.timeout", "defaults.verify"}

// A Finder returns the settings that govern a directory, reading each file once.
type Finder map[string]*Config

// For looks in dir and above it.
func (f Finder) For(dir string) (*Config, error) {
	dir = proc.Abs("", dir)
	if c, ok := f[dir]; ok {
		return c, nil
	}
	c, file := &Config{}, filepath.Join(dir, Name)
	_, err := os.Lstat(file)
	switch parent := filepath.Dir(dir); {
	case err == nil:
		c, err = load(file)
	case parent != dir:
		c, err = f.For(parent)
	default:
		err = nil
	}
	if err == nil {
		f[dir] = c
	}
	return c, err
}

func load(file string) (*Config, error) {
	text, err := textfile.Read(file, 1<<20)
	if err != nil {
		return nil, err
	}
	c := &Config{Path: file, Version: 1}
	meta, err := toml.Decode(string(text), c)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", file, strings.TrimPrefix(err.Error(), "toml: "))
	}
	if c.Version != 1 {
		return nil, fmt.Errorf("%s: version %d is not 1, the one that this hotlit reads", file, c.Version)
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		key := unknown[0].String()
		return nil, fmt.Errorf("%s: unknown key %s%s (the keys are %s)", file, key, suggest.Hint(key, keys), strings.Join(keys, ", "))
	}
	for _, pattern := range slices.Concat(c.ExpectedSkips, c.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%s: pattern %q: %w", file, pattern, err)
		}
	}
	for name := range c.Substitutions {
		if err := CheckSubstitution(name); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	dir := filepath.Dir(file)
	if d := &c.Defaults; d.Rewriter != "" && d.Rewriter != "builtin" && !strings.HasPrefix(d.Rewriter, "cmd:") {
		d.Rewriter = proc.Abs(dir, d.Rewriter)
	}
	if c.Defaults.LLVM != "" {
		c.Defaults.LLVM = proc.Abs(dir, c.Defaults.LLVM)
	}
	return c, nil
}

// CheckSubstitution rejects a name that could not be told from plain text.
func CheckSubstitution(name string) error {
	if len(name) < 2 || name[0] != '%' {
		return fmt.Errorf("substitution %q must be %% and a name", name)
	}
	return nil
}

// ExpectsSkip reports whether the test at file may be UNSUPPORTED under --ci.
func (c *Config) ExpectsSkip(file string) bool { return c.matches(c.ExpectedSkips, file) }

// Excludes reports whether a search for tests passes over file.
func (c *Config) Excludes(file string) bool { return c.matches(c.Exclude, file) }

// matches lets a pattern name the file or a directory above it.
func (c *Config) matches(patterns []string, file string) bool {
	if len(patterns) == 0 {
		return false
	}
	rel, _ := filepath.Rel(filepath.Dir(c.Path), proc.Abs("", file))
	for name := filepath.ToSlash(rel); name != "."; name = path.Dir(name) {
		for _, pattern := range patterns {
			if ok, _ := path.Match(path.Clean(pattern), name); ok {
				return true
			}
		}
	}
	return false
}

// AvailableFeatures returns the features that hold for this suite on this machine.
func (c *Config) AvailableFeatures() []string {
	return append([]string{"system-" + runtime.GOOS, "comgr-has-amdgpu-target"}, c.Features...)
}

// KnownFeatures adds those that are spelt right but may not hold.
func (c *Config) KnownFeatures() []string {
	return append(c.AvailableFeatures(), "true", "false", "system-linux", "system-windows", "system-darwin",
		"comgr-has-spirv", "comgr-has-spirv-backend", "comgr-has-spirv-translator")
}

// A Timeout is a duration such as 90s, or bare seconds as lit takes them. 0 means none.
type Timeout struct {
	time.Duration
	Given bool
}

// Set implements pflag.Value.
func (t *Timeout) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("want seconds, or a duration such as 90s or 2m")
	}
	*t = Timeout{d, true}
	return nil
}

// Type implements pflag.Value.
func (*Timeout) Type() string { return "duration" }

// UnmarshalText lets the file give a timeout as the flag does.
func (t *Timeout) UnmarshalText(text []byte) error { return t.Set(string(text)) }
