package rules

import (
	"fmt"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/hazard"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
)

var hazards = Rule{
	Name: "hazards",
	Doc:  "the output has no hardware hazard that the input did not have",
	Object: func(p *Pass) {
		p.reportNotFollowed()
		for _, found := range hazard.Introduced(hazard.Rewrite{In: p.In, Out: p.Out, Alignment: p.Alignment}) {
			verdict := finding.WrongUnless(found.Doubt != hazard.Certain)
			p.Report(finding.New(verdict, finding.Kind(found.Kind), finding.At(p.Out, found.Second), "%v", hazardText{p.Out, found}))
		}
	},
}

// A hazardText puts a hazard into words when it is printed.
type hazardText struct {
	out *image.Image
	hazard.Finding
}

func (h hazardText) String() string {
	first := fmt.Sprintf("%s at %v", h.out.Text(h.First), h.First)
	text := h.Problem
	if strings.Contains(text, "{reg}") {
		text = strings.ReplaceAll(text, "{reg}", h.Reg.String())
	}
	text = strings.ReplaceAll(text, "{first}", first) + "; it needs " + h.Remedy
	if h.Doubt != hazard.Certain {
		text += " (" + h.Doubt.String() + ")"
	}
	return text
}
