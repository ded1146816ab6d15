// Package config reads hotlit.toml, the optional settings at a suite's root.
package config

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/suggest"
	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// Name is the file's name.
const Name = "hotlit.toml"

// A Config holds one suite's settings. The zero value is a suite without the file.
type Config struct {
	// Path is the file, or empty.
	Path string `toml:"-"`
	// detached is set if --config named the file, which then need not lie above the tests.
	detached bool

	Version       int               `toml:"version"`
	Defaults      Defaults          `toml:"defaults"`
	Substitutions map[string]string `toml:"substitutions"`
	Features      []string          `toml:"features"`
	Triggers      []string          `toml:"triggers"`
	// ErrataName is a profile, or a file relative to this one.
	ErrataName string          `toml:"errata"`
	Errata     rewriter.Errata `toml:"-"`
	Allow      []string        `toml:"allow"`
	// Known is the file of known failures, relative to this one.
	Known string `toml:"known"`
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
	Strict   bool    `toml:"strict"`
	// Known is Config.Known as an absolute path.
	Known string `toml:"-"`
}

var keys = []string{"version", "defaults", "substitutions", "features", "triggers", "errata", "allow", "known", "expected-skips", "exclude",
	"defaults.rewriter", "defaults.llvm", "defaults.jobs", "defaults.timeout", "defaults.verify", "defaults.strict"}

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
		if err := checkSubstitution(name); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	if err := c.Judging().Options().Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	dir := filepath.Dir(file)
	if meta.IsDefined("errata") {
		c.Errata.RelativeTo(dir)
		if err := c.Errata.Set(c.ErrataName); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	if d := &c.Defaults; d.Rewriter != "" && d.Rewriter != "builtin" && !strings.HasPrefix(d.Rewriter, "cmd:") {
		d.Rewriter = proc.Abs(dir, d.Rewriter)
	}
	if c.Known != "" {
		c.Defaults.Known = proc.Abs(dir, c.Known)
	}
	if c.Defaults.LLVM != "" {
		c.Defaults.LLVM = proc.Abs(dir, c.Defaults.LLVM)
	}
	return c, nil
}

// Judging returns what the suite adds to the task of every rewrite.
func (c *Config) Judging() rewriter.Task {
	return rewriter.Task{Errata: c.Errata, Triggers: c.Triggers, Allow: c.Allow, Strict: c.Defaults.Strict}
}

// checkSubstitution rejects a name that could not be told from plain text.
func checkSubstitution(name string) error {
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
	for _, name := range c.namesOf(proc.Abs("", file)) {
		for ; name != "."; name = path.Dir(name) {
			for _, pattern := range patterns {
				if ok, _ := path.Match(path.Clean(pattern), name); ok {
					return true
				}
			}
		}
	}
	return false
}

// namesOf returns a file's path from the suite's root. Settings that lie
// elsewhere know no root, so for them it returns every tail of the path.
func (c *Config) namesOf(file string) (names []string) {
	if root := filepath.Dir(c.Path); !c.detached || files.Within(root, file) {
		rel, _ := filepath.Rel(root, file)
		return []string{filepath.ToSlash(rel)}
	}
	for rest, more := filepath.ToSlash(file), true; more; {
		if _, rest, more = strings.Cut(rest, "/"); more && rest != "" {
			names = append(names, rest)
		}
	}
	return names
}

// Without, before a name in Features, takes that feature away.
const Without = "!"

// AvailableFeatures returns the features that hold for this suite on this machine.
func (c *Config) AvailableFeatures() []string {
	available := []string{"system-" + runtime.GOOS, "comgr-has-amdgpu-target"}
	for _, feature := range c.Features {
		if name, without := strings.CutPrefix(feature, Without); without {
			available = slices.DeleteFunc(available, func(other string) bool { return other == name })
		} else {
			available = append(available, name)
		}
	}
	return available
}

// KnownFeatures adds those that are spelt right but may not hold.
func (c *Config) KnownFeatures() []string {
	return append(c.AvailableFeatures(), "true", "false", "system-linux", "system-windows", "system-darwin",
		"comgr-has-amdgpu-target", "comgr-has-llc", "comgr-has-transpiler", "comgr-has-hotswap-transpile", "comgr-hotswap-transpile",
		"comgr-has-amdgpu-profile-runtime", "comgr-has-amdgpu-asan-runtime", "comgr-has-embedded-amdgpu-asan-runtime",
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
