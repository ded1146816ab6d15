package main

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// words is an encoding, with room for a literal.
type words [4]uint32

// An answer is what llvm-mc makes of an encoding. It is zero for an invalid one.
type answer struct {
	mnemonic string
	operands string
	// internal is LLVM's own operand list, in which a tied register appears twice.
	internal string
}

// A disassembler is the path of llvm-mc.
type disassembler string

const separatorBytes, separatorText = "[0x77 0x77 0x80 0xbf]\n", "\ts_nop 0x7777"

func (mc disassembler) ask(questions []words) ([]answer, error) {
	var in, out bytes.Buffer
	for _, q := range questions {
		in.WriteByte('[')
		for _, w := range q {
			fmt.Fprintf(&in, "%#x %#x %#x %#x ", byte(w), byte(w>>8), byte(w>>16), byte(w>>24))
		}
		in.WriteString("]\n" + separatorBytes)
	}
	cmd := exec.Command(string(mc), "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-mattr=+real-true16", "-disassemble", "-show-inst")
	cmd.Env = append(cmd.Environ(), "LLVM_DISABLE_SYMBOLIZATION=1")
	cmd.Stdin, cmd.Stdout = &in, &out
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		return nil, err
	}
	if exit != nil && !exit.Exited() {
		return mc.askAroundCrash(questions)
	}
	parts := strings.Split(out.String(), separatorText)
	if len(parts) != len(questions)+1 {
		return nil, fmt.Errorf("%s answered %d of %d questions; it must be LLVM 22 or later", mc, len(parts)-1, len(questions))
	}
	answers := make([]answer, len(questions))
	for i := range answers {
		answers[i] = parseAnswer(parts[i])
	}
	return answers, nil
}

// askAroundCrash treats the encodings that crash llvm-mc as invalid.
func (mc disassembler) askAroundCrash(questions []words) ([]answer, error) {
	if len(questions) == 1 {
		return make([]answer, 1), nil
	}
	first, err := mc.ask(questions[:len(questions)/2])
	if err != nil {
		return nil, err
	}
	second, err := mc.ask(questions[len(questions)/2:])
	return append(first, second...), err
}

// parseAnswer reads the first instruction only: any others are the padding.
func parseAnswer(text string) answer {
	_, text, _ = strings.Cut(text, "\t")
	text, _, _ = strings.Cut(text, "\n\t")
	line, internal, _ := strings.Cut(text, ";")
	mnemonic, operands, _ := strings.Cut(strings.TrimSpace(line), " ")
	return answer{mnemonic, operands, internal}
}
