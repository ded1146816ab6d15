package rewriter

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/test/litsite"
)

// A build tree has its test programs in testDir. An LLVM tree that includes comgr has comgr's tree at insideLLVM.
const (
	testDir    = "test-lit"
	driverName = "hotswap-rewrite"
	insideLLVM = "tools/comgr"
)

// fromTree returns the driver or library of a build tree or a ROCm prefix. Any
// driver comes before any library, since the driver is what lit would run.
func (c *Chosen) fromTree(root string) (string, error) {
	if filepath.Base(root) == testDir && exists(filepath.Join(root, driverName)) {
		root = filepath.Dir(root)
	}
	trees := []string{root, filepath.Join(root, insideLLVM)}
	for _, tree := range trees {
		if driver := TreeDriver(tree); exists(driver) {
			c.useTree(tree)
			return driver, nil
		}
	}
	for _, tree := range trees {
		if library := findLibrary(tree); library != "" {
			c.useTree(tree)
			return library, nil
		}
	}
	return "", errors.New("this directory holds neither test-lit/hotswap-rewrite nor libamd_comgr.so; is it built?")
}

// TreeDriver returns where comgr's build tree has its driver.
func TreeDriver(tree string) string { return filepath.Join(tree, testDir, driverName) }

func (c *Chosen) useTree(tree string) {
	c.Tree, c.LLVM = tree, TreeLLVM(tree)
	c.Env = c.Env.Prepend("LD_LIBRARY_PATH", tree)
	if library := findLibrary(tree); library != "" && filepath.Dir(library) != tree {
		c.Env = c.Env.Prepend("LD_LIBRARY_PATH", filepath.Dir(library))
	}
}

// outermost returns the LLVM tree that comgr's tree is a part of, or else that tree itself.
func outermost(tree string) string {
	return strings.TrimSuffix(tree, filepath.FromSlash("/"+insideLLVM))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// findLibrary also looks in LLVM's lib, where a comgr that is built inside LLVM puts its library.
func findLibrary(tree string) string {
	dirs := []string{tree}
	for _, sub := range []string{"lib", "lib64", "lib/x86_64-linux-gnu"} {
		dirs = append(dirs, filepath.Join(tree, sub), filepath.Join(outermost(tree), sub))
	}
	for _, dir := range slices.Compact(dirs) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries { // sorted, so the unversioned name comes first
			if path := filepath.Join(dir, entry.Name()); strings.HasPrefix(entry.Name(), "libamd_comgr.so") && exists(path) {
				return path
			}
		}
	}
	return ""
}

// TreeLLVM returns the bin directory of the LLVM that comgr's tree was configured with or lies in, or "".
func TreeLLVM(tree string) string {
	root := outermost(tree)
	dirs := configuredLLVMs(root)
	for _, sub := range []string{"llvm/bin", "lib/llvm/bin", "bin"} {
		dirs = append(dirs, filepath.Join(root, sub))
	}
	if tools := litsite.Tools(filepath.Join(tree, testDir)); litsite.HoldsStandIn(tools) {
		// comgr takes its tools from beside lit, and hotlit may lie beside some other clang.
		dirs = append(dirs, tools)
	} else if tools != "" {
		dirs = slices.Insert(dirs, 0, tools)
	}
	for _, dir := range dirs {
		if exists(filepath.Join(dir, "clang")) {
			return dir
		}
	}
	return ""
}

// configuredLLVMs returns the bin directories that CMake's cache names.
func configuredLLVMs(root string) (dirs []string) {
	const maxCache = 16 << 20
	text, _ := files.Read(filepath.Join(root, "CMakeCache.txt"), maxCache)
	for _, entry := range []struct{ name, toBin string }{{"LLVM_TOOLS_BINARY_DIR", ""}, {"LLVM_DIR", "../../../bin"}} {
		if m := regexp.MustCompile(`(?m)^` + entry.name + `:\w+=(.+?)\r?$`).FindSubmatch(text); m != nil {
			dirs = append(dirs, filepath.Join(string(m[1]), entry.toBin))
		}
	}
	return dirs
}
