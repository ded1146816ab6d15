// Package inspect describes code objects, and the difference between two, for people and programs.
package inspect

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/sites"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

type description struct {
	Version int `json:"version"`
	*elfcheck.Object
	Sites []verify.Site `json:"sites"`
}

// File prints what a code object is, and where it needs a patch for the rewrite that opts describes.
func File(w io.Writer, name string, opts verify.Options, asJSON bool) error {
	data, err := container.ReadObject("", name)
	if err != nil {
		return err
	}
	d := description{Version: 1, Sites: []verify.Site{}}
	if d.Object, err = elfcheck.Parse(data); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if strings.HasPrefix(d.Processor, "gfx125") || d.Processor == "gfx12-5-generic" {
		found, err := verify.Sites(data, opts)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		d.Sites = append(d.Sites, found...)
	}
	if asJSON {
		return result.WriteJSON(w, d)
	}
	return d.print(w, name)
}

func (d description) print(w io.Writer, name string) error {
	t := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(t, "%s\n", terminal.Name(name))
	fmt.Fprintf(t, "  processor\t%s\n", d.Processor)
	fmt.Fprintf(t, "  e_flags\t%#x\n", d.Flags)
	fmt.Fprintf(t, "  ABI\t%d, version %d\n", d.OSABI, d.ABIVersion)
	fmt.Fprintf(t, "  target\t%s\n", terminal.Name(d.Target))
	fmt.Fprintf(t, "\n%s\n", terminal.Count(len(d.Sections), "section"))
	for _, s := range d.Sections {
		fmt.Fprintf(t, "  %s\t%s\t%s\t%#x\t%d bytes\n", terminal.Name(s.Name), s.Type, s.Flags, s.Address, s.Size)
	}
	fmt.Fprintf(t, "\n%s\n", terminal.Count(len(d.Kernels), "kernel"))
	for _, k := range d.Kernels {
		fmt.Fprintf(t, "  %s\tentry %#x\t%d VGPRs\t%d SGPRs\n", terminal.Name(k.Name), k.Entry, k.VGPRs, k.SGPRs)
	}
	fmt.Fprintf(t, "\n%s to patch\n", terminal.Count(len(d.Sites), "site"))
	for _, s := range d.Sites {
		fmt.Fprintf(t, "  %s\t%#x\t%s\t%s\n", terminal.Name(s.Kernel), s.Address, s.Patch, s.Instruction)
	}
	return t.Flush()
}

// Diff prints each change from one file to the other.
func Diff(w io.Writer, inFile, outFile string, opts verify.Options) error {
	var objects [2][]byte
	for i, name := range []string{inFile, outFile} {
		var err error
		if objects[i], err = container.ReadObject("", name); err != nil {
			return err
		}
		if _, err := elfcheck.Parse(objects[i]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	changes, err := verify.Diff(objects[0], objects[1], opts)
	if err != nil {
		return err
	}
	width := terminal.Width(w)
	for _, change := range changes {
		fmt.Fprintln(w, terminal.Site(sites.Of(change), "", width))
	}
	fmt.Fprintln(w, terminal.Count(len(changes), "change"))
	return nil
}
