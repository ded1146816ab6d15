// Package internal holds no code. Its test keeps the imports pointing one way.
package internal

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/hotlit/hotlit"

// groups lists the layers from the bottom up. A package may import from its own layer and from those before it.
var groups = [][]string{
	{"internal/host"},
	{"internal/amdgpu"},
	{"internal/llvm"},
	{"internal/backend"},
	{"elfcheck", "hotswap", "internal/testkit"},
	{"internal/report"},
	{"internal/test"},
	{"internal/run"},
	{"internal/tool"},
	{"cmd", "testscript", "bench"},
}

// stages lists the verifier's stages in the same way.
var stages = [][]string{
	{"elfcheck/verify/internal/image"},
	{"elfcheck/verify/internal/finding"},
	{"elfcheck/verify/internal/align"},
	{"elfcheck/verify/internal/equivalence", "elfcheck/verify/internal/hazard"},
	{"elfcheck/verify/internal/errata"},
	{"elfcheck/verify/internal/rules"},
}

// strangers are pairs in which the first must not link the second, even by way of other packages.
var strangers = [][2]string{
	// One is the judge of the other, so they share no mistake.
	{"elfcheck/verify", "hotswap/builtin"},
	{"hotswap/builtin", "elfcheck/verify"},
	// A program that only verifies has no need to load libraries.
	{"elfcheck/verify", "github.com/ebitengine/purego"},
}

func within(tree, pkg string) bool { return pkg == tree || strings.HasPrefix(pkg, tree+"/") }

// layerOf returns -1 for a package that is in no layer.
func layerOf(layers [][]string, pkg string) int {
	return slices.IndexFunc(layers, func(trees []string) bool {
		return slices.ContainsFunc(trees, func(tree string) bool { return within(tree, pkg) })
	})
}

// pointsUp reports whether an import goes against the direction of the layers.
func pointsUp(layers [][]string, from, to string) bool {
	own := layerOf(layers, from)
	return own >= 0 && layerOf(layers, to) > own
}

// list maps each of the module's packages to a field of go list, such as Imports. The module's name is left off.
func list(t *testing.T, field string) map[string][]string {
	t.Helper()
	format := `{{if .GoFiles}}{{.ImportPath}} {{join .` + field + ` " "}}{{end}}`
	out, err := exec.Command("go", "list", "-f", format, module+"/...").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module+"/", "")) {
		if names := strings.Fields(line); len(names) > 0 && names[0] != module {
			packages[names[0]] = names[1:]
		}
	}
	return packages
}

func TestImportsPointDown(t *testing.T) {
	for pkg, imports := range list(t, "Imports") {
		if layerOf(groups, pkg) < 0 {
			t.Errorf("%s is in no group; see docs/architecture.md", pkg)
		}
		if within("elfcheck/verify/internal", pkg) && layerOf(stages, pkg) < 0 {
			t.Errorf("%s is in no stage of the verifier; see docs/architecture.md", pkg)
		}
		for _, imported := range imports {
			if pointsUp(groups, pkg, imported) || pointsUp(stages, pkg, imported) {
				t.Errorf("%s imports %s, which lies above it", pkg, imported)
			}
		}
	}
}

func TestStrangersStayApart(t *testing.T) {
	linked := list(t, "Deps")
	for _, pair := range strangers {
		if len(linked[pair[0]]) == 0 {
			t.Errorf("there is no package %s", pair[0])
		}
		if slices.Contains(linked[pair[0]], pair[1]) {
			t.Errorf("%s links %s", pair[0], pair[1])
		}
	}
}

func TestAnImportThatPointsUpIsSeen(t *testing.T) {
	if !pointsUp(groups, "internal/host/files", "internal/run/state") {
		t.Error("host may import run")
	}
	if pointsUp(groups, "internal/run/state", "internal/host/files") {
		t.Error("run may not import host")
	}
}
