package toolchain_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/testkit"
)

// A bench is an LLVM whose tools count their runs, and a cache.
type bench struct {
	*testing.T
	root string
	// prefix is where the tools are, if not in root.
	prefix string
	env    proc.Env
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	b := &bench{T: t, root: t.TempDir(), env: proc.Env{"PATH=" + os.Getenv("PATH")}}
	testkit.Write(t, b.root, "runs", "")
	testkit.Write(t, b.root, "lib/clang/22/.keep", "") // so that clang is not run for its version
	b.buildLibrary(1)
	b.buildTools("")
	return b
}

func (b *bench) cc(source string, args ...string) {
	b.Helper()
	if out, err := exec.Command("cc", append([]string{testkit.Write(b, b.root, "tool.c", source)}, args...)...).CombinedOutput(); err != nil {
		b.Fatalf("cc: %v\n%s", err, out)
	}
}

func (b *bench) buildLibrary(version int) {
	b.cc(fmt.Sprintf("int version = %d;", version), "-shared", "-fPIC", "-o", filepath.Join(b.root, "libversion.so"))
}

func (b *bench) buildTools(extra string) {
	llvm, _ := testkit.LLVM().Dir()
	bin := filepath.Dir(testkit.Write(b, b.root, "bin/.keep", ""))
	b.cc(fmt.Sprintf(`#include <stdio.h>
		#include <string.h>
		#include <unistd.h>
		extern int version; %s
		int main(int argc, char **argv) {
			char path[4096];
			FILE *runs = fopen(%q, "a"); fputc(version, runs); fclose(runs);
			sprintf(path, "%%s%%s", %q, strrchr(argv[0], '/'));
			return execv(argv[0] = path, argv);
		}`, extra, filepath.Join(b.root, "runs"), llvm), filepath.Join(b.root, "libversion.so"), "-o", filepath.Join(bin, "clang"))
	for _, tool := range []string{"ld.lld", "llvm-mc", "llvm-objdump"} {
		_ = os.Symlink("clang", filepath.Join(bin, tool))
	}
}

// step runs a tool on files in a new directory, as each run of a test does. It
// checks whether the tool started, and that what came out is what the tool gives.
func (b *bench) step(wantRun bool, files map[string]string, tool string, args ...string) {
	b.Helper()
	scratch := b.TempDir()
	for name, text := range files {
		testkit.Write(b, scratch, name, text)
	}
	args = slices.Clone(args)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "$DIR", scratch)
	}
	produce := func(llvm *toolchain.LLVM) string {
		var stdout, stderr proc.Capture
		_ = os.Remove(filepath.Join(scratch, "out"))
		err := llvm.Run(b.Context(), tool, toolchain.Step{Args: args, Dir: scratch, Env: b.env, Stdout: &stdout, Stderr: &stderr, Scratch: scratch})
		file, _ := os.ReadFile(filepath.Join(scratch, "out"))
		return fmt.Sprint(err, stdout.String(), stderr.String(), string(file))
	}
	before := testkit.Read(b, filepath.Join(b.root, "runs"))
	got := produce(toolchain.New(cmp.Or(b.prefix, b.root), cache.At(filepath.Join(b.root, "cache"))))
	if ran := !bytes.Equal(before, testkit.Read(b, filepath.Join(b.root, "runs"))); ran != wantRun {
		b.Errorf("%s %q on %.80q: ran = %v, want %v", tool, args, files, ran, wantRun)
	}
	if wantRun {
		return
	}
	if want := produce(testkit.LLVM()); got != want {
		b.Errorf("%s %q: the cache gave\n%.500s\nand the tool\n%.500s", tool, args, got, want)
	}
}

const runs, replays = true, false

type tree = map[string]string

var (
	assembles = []string{"-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-nostdlib", "$DIR/k.s", "-o", "$DIR/out"}
	mc        = []string{"-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-Iinc", "k.s"}
	compiles  = []string{"-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-nogpulib", "-S", "-Iinc", "k.c", "-o", "-"}
)

func TestAChangeIsNeverAnsweredFromTheCache(t *testing.T) {
	b := newBench(t)
	source := tree{"k.s": "s_nop 0\n"}
	b.step(runs, source, "clang", assembles...)
	b.step(replays, source, "clang", assembles...)
	b.step(runs, tree{"k.s": "s_nop 1\n"}, "clang", assembles...)
	b.step(runs, source, "clang", append(assembles, "-mcpu=gfx1251")...)

	b.step(runs, source, "clang", append(assembles, "--target=amdgpu99-amd-amdhsa")...)
	b.step(replays, source, "clang", append(assembles, "--target=amdgpu99-amd-amdhsa")...)

	b.buildTools("int rebuilt;")
	b.step(runs, source, "clang", assembles...)
	b.buildLibrary(2)
	b.step(runs, source, "clang", assembles...)
	b.env = b.env.With("SOURCE_DATE_EPOCH=1")
	b.step(runs, source, "clang", assembles...)
	b.env = b.env.With("AMD_COMGR_MODE=1")
	b.step(replays, source, "clang", assembles...)
}

func TestIncludedFilesArePartOfTheKey(t *testing.T) {
	b := newBench(t)
	files := tree{"k.s": ".include \"a.s\"\n", "inc/a.s": ".incbin \"b.bin\", 0, 1\n", "b.bin": "1"}
	b.step(runs, files, "llvm-mc", mc...)
	b.step(replays, files, "llvm-mc", mc...)
	files["b.bin"] = "2"
	b.step(runs, files, "llvm-mc", mc...)
	files["a.s"] = "s_nop 0\n" // it shadows inc/a.s
	b.step(runs, files, "llvm-mc", mc...)

	files = tree{"k.c": "#include \"a.h\"\nint x = X;\n", "inc/a.h": "#inc\\\nlude \"b.h\"\n", "inc/b.h": "#define X 1\n"}
	b.step(runs, files, "clang", compiles...)
	b.step(replays, files, "clang", compiles...)
	files["inc/b.h"] = "#define X 2\n"
	b.step(runs, files, "clang", compiles...)
}

func TestWhatCannotBeAccountedForAlwaysRuns(t *testing.T) {
	b := newBench(t)
	for range 2 {
		b.step(runs, tree{"k.s": "s_bogus\n"}, "llvm-mc", mc...)
		b.step(runs, tree{"k.s": "/*\n// */ .include \"a\"\n", "a": ""}, "llvm-mc", mc...)
		b.step(runs, tree{"k.s": "", "flags": "k.s"}, "llvm-mc", "@flags")
		b.step(runs, tree{"k.s": ""}, "llvm-mc", append(mc, "-g")...)
		b.step(runs, tree{"k.s": ".macro m x\n.in\\x \"a\"\n.endm\nm clude\n", "a": ""}, "llvm-mc", mc...)
		for _, source := range []string{
			"#include <stddef.h>\n", "#define H \"a.h\"\n#include H\n", "char *when = __TIME__;\n", "char *where = __FILE__;\n",
			"#if __has_include(\"a.h\")\n#endif\n", "__asm__(\".inc\" \"bin \\\"a.h\\\"\");\n",
		} {
			b.step(runs, tree{"k.c": source, "a.h": ""}, "clang", compiles...)
		}
	}
}

func TestReplayedOutputNamesTheNewPath(t *testing.T) {
	b := newBench(t)
	object := tree{"k.co": string(testkit.Compile(t, "k.s", "s_nop 0"))}
	b.step(runs, object, "llvm-objdump", "-d", "$DIR/k.co")
	b.step(replays, object, "llvm-objdump", "-d", "$DIR/k.co")
	warns := tree{"k.s": ".warning \"mind\"\n"}
	b.step(runs, warns, "clang", assembles...)
	b.step(replays, warns, "clang", assembles...)
}

func TestACacheAnswersOnAnotherMachine(t *testing.T) {
	b := newBench(t)
	// arrive copies LLVM and the tests to new places, with new inodes and times, and keeps the cache.
	arrive := func(tests string) (assemble, listing []string) {
		b.prefix = t.TempDir()
		if out, err := exec.Command("cp", "-R", filepath.Join(b.root, "bin"), filepath.Join(b.root, "lib"), b.prefix).CombinedOutput(); err != nil {
			t.Fatalf("cp: %v\n%s", err, out)
		}
		b.env = b.env.With("HOME="+b.prefix, "LLVM_PATH="+b.prefix)
		tests = filepath.Join(t.TempDir(), tests)
		testkit.Write(t, tests, "inc/a.s", "s_nop 0\n")
		target := []string{"-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-nostdlib", "-nogpulib"}
		assemble = append(slices.Clone(target), "-I"+filepath.Join(tests, "inc"), testkit.Write(t, tests, "k.s", ".include \"a.s\"\n"), "-o", "$DIR/out")
		// LLVM's IR names its source.
		listing = append(target, "-S", "-emit-llvm", testkit.Write(t, tests, "k.c", "int x;\n"), "-o", "$DIR/out")
		return assemble, listing
	}
	_, listing := arrive("é") // the IR spells it otherwise
	b.step(runs, nil, "clang", listing...)
	b.step(replays, nil, "clang", listing...)

	assemble, listing := arrive("here")
	b.step(runs, nil, "clang", assemble...)
	b.step(runs, nil, "clang", listing...)
	b.step(replays, nil, "clang", listing...)

	assemble, listing = arrive("there")
	b.step(replays, nil, "clang", assemble...)
	b.step(runs, nil, "clang", listing...)

	// One changed byte keeps the tool's size and its build id.
	clang := filepath.Join(b.prefix, "bin", "clang")
	if err := os.WriteFile(clang, bytes.Replace(testkit.Read(t, clang), []byte("tool.c"), []byte("Tool.c"), 1), 0); err != nil {
		t.Fatal(err)
	}
	b.step(runs, nil, "clang", assemble...)
}
