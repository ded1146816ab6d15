package rewriter

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
)

// fromTree returns the driver or library of a build tree or a ROCm prefix.
func (c *Chosen) fromTree(root string) (string, error) {
	// comgr is built alone, or as a part of LLVM's tree.
	for _, tree := range []string{root, filepath.Join(root, "tools", "comgr")} {
		path, library := filepath.Join(tree, "test-lit", "hotswap-rewrite"), findLibrary(tree)
		if !exists(path) {
			path = library
		}
		if path == "" {
			continue
		}
		c.Tree, c.LLVM = tree, treeLLVM(root, tree)
		c.Env = c.Env.Prepend("LD_LIBRARY_PATH", tree)
		if library != "" && filepath.Dir(library) != tree {
			c.Env = c.Env.Prepend("LD_LIBRARY_PATH", filepath.Dir(library))
		}
		return path, nil
	}
	return "", errors.New("this directory holds neither test-lit/hotswap-rewrite nor libamd_comgr.so")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func findLibrary(tree string) string {
	for _, sub := range []string{"", "lib", "lib64", "lib/x86_64-linux-gnu"} {
		entries, _ := os.ReadDir(filepath.Join(tree, sub))
		for _, entry := range entries { // sorted, so the unversioned name comes first
			if path := filepath.Join(tree, sub, entry.Name()); strings.HasPrefix(entry.Name(), "libamd_comgr.so") && exists(path) {
				return path
			}
		}
	}
	return ""
}

// treeLLVM returns the LLVM that a tree was configured with or contains, or "".
func treeLLVM(root, tree string) string {
	var dirs []string
	for _, setting := range []struct{ file, pattern, toBin string }{
		{"test-lit/lit.site.cfg.py", `llvm_tools_dir\s*=[^'"\n]*['"]([^'"\n]+)`, ""},
		{"CMakeCache.txt", `(?m)^LLVM_TOOLS_BINARY_DIR:\w+=(.+?)\r?$`, ""},
		{"CMakeCache.txt", `(?m)^LLVM_DIR:\w+=(.+?)\r?$`, "../../../bin"},
	} {
		text, _ := files.Read(filepath.Join(tree, setting.file), 16<<20)
		if m := regexp.MustCompile(setting.pattern).FindSubmatch(text); m != nil {
			dirs = append(dirs, filepath.Join(string(m[1]), setting.toBin))
		}
	}
	for _, dir := range append(dirs, filepath.Join(root, "llvm/bin"), filepath.Join(root, "lib/llvm/bin"), filepath.Join(root, "bin")) {
		if exists(filepath.Join(dir, "clang")) {
			return dir
		}
	}
	return ""
}
