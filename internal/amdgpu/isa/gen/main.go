// Gen writes the opcode table of package isa by asking llvm-mc to disassemble
// every opcode of every family, and then each of its fields in turn.
package main

import (
	"flag"
	"log"
	"os"
)

func main() {
	mc := flag.String("mc", "llvm-mc-22", "the llvm-mc to ask")
	out := flag.String("o", "table.go", "the file to write")
	flag.Parse()
	log.SetFlags(0)
	src, err := generate(disassembler(*mc))
	if err == nil {
		err = os.WriteFile(*out, src, 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate(mc disassembler) ([]byte, error) {
	var ops []*opcode
	for i := range families {
		found, err := explore(mc, &families[i])
		if err != nil {
			return nil, err
		}
		ops = append(ops, found...)
	}
	for _, op := range ops {
		addUnprinted(op)
	}
	return render(ops)
}
