package elfcheck

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
)

func (o *Object) lookUp(key string) (fact, error) {
	switch key {
	case "mach":
		return fact{o.Processor, processor}, nil
	case "flags":
		return number(uint64(o.Flags), "%#x"), nil
	case "abi":
		return number(uint64(o.ABIVersion), "%d"), nil
	case "osabi":
		return number(uint64(o.OSABI), "%d"), nil
	case "target":
		return o.target(), nil
	}
	if kind, name, _ := strings.Cut(key, ":"); name != "" {
		switch kind {
		case "section":
			return o.section(name), nil
		case "symbol":
			return o.symbol(name), nil
		case "note":
			return o.note(name)
		case "kernel":
			return o.kernel(name)
		}
	}
	return fact{}, fmt.Errorf("unknown key %q; the keys are mach, flags, abi, osabi, target, section:NAME, symbol:NAME, note:PATH and kernel:NAME.FIELD",
		key)
}

func number(got uint64, format string) fact {
	return fact{fmt.Sprintf(format, got), func(want string) (string, error) {
		n, err := strconv.ParseUint(want, 0, 64)
		if err != nil {
			return "", fmt.Errorf("%q is not a decimal or hexadecimal number", want)
		}
		return fmt.Sprintf(format, n), nil
	}}
}

func oneOf(got string, names []string) fact {
	return fact{got, func(want string) (string, error) {
		if want != got && !slices.Contains(names, want) {
			return "", fmt.Errorf("unknown type %q; the types are %s", want, strings.Join(names, ", "))
		}
		return want, nil
	}}
}

func processor(want string) (string, error) {
	if _, ok := codeobj.Mach(want); !ok {
		return "", fmt.Errorf("unknown processor %q; expected a name such as gfx1250", want)
	}
	return want, nil
}

func (o *Object) target() fact {
	got := absent
	if o.Target != "" {
		got = codeobj.CanonicalTarget(o.Target)
	}
	return fact{got, func(want string) (string, error) {
		want = codeobj.CanonicalTarget(want)
		if want == got {
			return want, nil
		}
		name, ok := processorOfTarget(want)
		if !ok {
			return "", fmt.Errorf("%q is not a target such as amdgcn-amd-amdhsa--gfx1250", want)
		}
		_, err := processor(name)
		return want, err
	}}
}

// processorOfTarget finds the processor in amdgcn-amd-SYSTEM-ENVIRONMENT-PROCESSOR:FEATURES.
func processorOfTarget(target string) (name string, ok bool) {
	rest, isAMDGPU := strings.CutPrefix(target, "amdgcn-amd-")
	system, rest, _ := strings.Cut(rest, "-")
	_, rest, hasProcessor := strings.Cut(rest, "-")
	name, _, _ = strings.Cut(rest, ":")
	isKnownSystem := slices.Contains([]string{"amdhsa", "amdpal", "mesa3d"}, system)
	return name, isAMDGPU && isKnownSystem && hasProcessor
}

func (o *Object) section(name string) fact {
	got := absent
	if s := o.file.Section(name); s != nil {
		got = sectionType(s.Type)
	}
	var names []string
	for _, t := range sectionTypes {
		names = append(names, t.name)
	}
	return oneOf(got, names)
}

func (o *Object) symbol(name string) fact {
	for sym := range o.file.AllSymbols {
		if sym.Name == name {
			return oneOf(symbolType(sym.Type()), symbolTypes[:])
		}
	}
	return oneOf(absent, symbolTypes[:])
}
