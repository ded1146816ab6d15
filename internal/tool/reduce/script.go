package reduce

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/llvm/checkgen"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/test/script"
)

// scripts returns the drafts of a script, the plainest first.
func (r *reduction) scripts(ctx context.Context, source []byte) []draft {
	if r.wantsDifference() {
		return r.comparingScripts(ctx, source)
	}
	// These pin no choice of any one rewriter's.
	verify := r.withTask("verify", "in.co", "out.co")
	return []draft{
		r.script(source, append(r.rewriteLines("--output", "out.co"), verify)),
		r.script(source, append(r.rewriteLines("--dump", "out.co", "--check-idempotent"), verify)),
	}
}

// comparingScripts expect what the reference makes of the best object.
func (r *reduction) comparingScripts(ctx context.Context, source []byte) (all []draft) {
	m, err := r.model(ctx)
	if err != nil {
		return nil
	}
	stanza := r.withTask("stanza", r.file)
	if checks, err := checkgen.Stanza(ctx, m.before, m.after); err == nil {
		checked := slices.Concat(source, []byte(checkgen.Block(checkgen.Leader(r.file), checks)))
		all = append(all, r.script(checked, []string{stanza}))
	}
	all = append(all, r.script(source, []string{stanza + " --unchanged"}))
	if bytes.Equal(m.output, r.object) {
		all = append(all, r.script(source, append(r.rewriteLines("--output", "out.co"), "cmp in.co out.co")))
	}
	for _, viewer := range []string{"objdump -d out.co", "readelf --notes out.co", "readelf --all out.co", "objdump -s out.co"} {
		if golden, err := r.view(ctx, viewer, m.output); err == nil {
			commands := append(r.rewriteLines("--output", "out.co"), viewer, "cmp stdout want")
			all = append(all, r.script(source, commands, txtar.File{Name: "want", Data: golden}))
		}
	}
	return all
}

// view returns what a script's objdump or readelf command prints if out.co holds the object.
func (r *reduction) view(ctx context.Context, command string, object []byte) ([]byte, error) {
	c := r.referenceCall()
	if err := files.Write(c.Path("out.co"), object); err != nil {
		return nil, err
	}
	var printed bytes.Buffer
	words := strings.Fields(command)
	err := c.LLVM.Run(ctx, "llvm-"+words[0], toolchain.Step{Args: words[1:], Dir: c.Dir, Env: c.Env, Stdout: &printed})
	return printed.Bytes(), err
}

func (r *reduction) script(source []byte, commands []string, more ...txtar.File) draft {
	lines := []string{"# " + r.origin()}
	if len(r.variables) > 0 {
		lines = append(lines, "env "+script.Quote(r.variables...))
	}
	lines = append(lines, commands...)
	_, taskFiles := r.task.ScriptArgs()
	archive := &txtar.Archive{
		Comment: []byte(strings.Join(lines, "\n") + "\n\n"),
		Files:   slices.Concat([]txtar.File{{Name: r.file, Data: source}}, taskFiles, more),
	}
	return draft{text: txtar.Format(archive), byChecks: r.wantsDifference()}
}

// withTask returns a command with the task's flags at its end.
func (r *reduction) withTask(words ...string) string {
	flags, _ := r.task.ScriptArgs()
	return script.Quote(append(words, flags...)...)
}

// rewriteLines compile the source to in.co, and rewrite that.
func (r *reduction) rewriteLines(flags ...string) []string {
	args := r.task.DriverArgs()
	namesISAs := slices.Contains(r.task.Args(), "--from") || slices.Contains(r.task.Args(), "--to")
	if !namesISAs {
		args = args[2:]
	}
	return []string{"compile " + r.file + " in.co", "hotswap-rewrite in.co " + script.Quote(append(args, flags...)...)}
}
