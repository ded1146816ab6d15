package litsite

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/testkit"
)

func TestSiteIsReadAsData(t *testing.T) {
	dir := t.TempDir()
	listing := testkit.Write(t, dir, "resources.cpp", `"libclang_rt.profile.a", "libclang_rt.asan.a"`)
	text := `import os
config.my_src_root = _fwd(r'/src/my tests')  # a comment
config.llvm_tools_dir = "/llvm/bin"
config.llvm_root = os.path.dirname(config.llvm_tools_dir)
# config.comgr_transpiler_available = 1
config.comgr_amdgpu_target_available = 0
config.comgr_spirv_backend_available = True
config.comgr_disable_spirv = 0
config.comgr_hotswap_transpile_available = 1
config.environment["PATH"] = os.pathsep.join([config.llvm_tools_dir,
    config.environment["PATH"]])
config.comgr_resource_dir_file = r'` + listing + `'`
	want := &Site{Dir: dir, Sources: "/src/my tests", Features: map[string]bool{
		"comgr-has-amdgpu-target": false, "comgr-has-spirv-backend": true, "comgr-has-spirv": true, "comgr-has-hotswap-transpile": true,
		"comgr-has-amdgpu-profile-runtime": true, "comgr-has-embedded-amdgpu-asan-runtime": false,
	}}
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		testkit.Write(t, dir, Name, saved)
		got, err := Find(filepath.Join(dir, "hotswap", "absent.s"))
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v\n%s", err, diff)
		}
		if tools := Tools(dir); tools != "/llvm/bin" {
			t.Errorf("the tools are in %q", tools)
		}
	}
}

func TestWhatIsNotDataIsAnError(t *testing.T) {
	const sources = "config.my_src_root = '/src'\n"
	for text, want := range map[string]string{
		"config.my_src_root = os.getcwd()":                          ":1: config.my_src_root is os.getcwd(), not a plain string",
		"config.my_src_root = '/a' + '/b'":                          "not a plain string",
		"config.my_src_root = '@SOURCE_DIR@'":                       "not an absolute path",
		sources + "config.comgr_disable_spirv = OFF":                ":2: config.comgr_disable_spirv is OFF, not 0 or 1",
		sources + "if x:\n    config.comgr_disable_spirv = 1":       ":3: config.comgr_disable_spirv is set under a condition",
		sources + `config.llvm_tools_dir = "C:\\llvm\tools"` + "\n": "escapes",
	} {
		dir := t.TempDir()
		testkit.Write(t, dir, Name, text)
		if _, err := Find(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestOnlyTheNearestSuiteCountsAndOnlyComgrs(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, Name, "config.my_src_root = '/src'\n")
	testkit.Write(t, dir, "own/lit.cfg.py", "config.name = 'Own'\n")
	testkit.Write(t, dir, "other/"+Name, "config.llvm_src_root = '/src'\n")
	for _, path := range []string{"own/a.s", "other"} {
		if site, err := Find(filepath.Join(dir, path)); site != nil || err != nil {
			t.Errorf("%s: got %v, %v", path, site, err)
		}
	}
	if name, _ := (Namer{}).Name(filepath.Join(dir, "own/sub/a.s")); name.String() != "Own :: sub/a.s" {
		t.Errorf("the name is %s", name)
	}
}
