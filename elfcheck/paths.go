package elfcheck

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
)

// Keys that AMDHSA metadata may lack. A path may name any key that is there;
// one that is neither there nor here is taken for a misspelling.
const (
	rootKeys   = "amdhsa.kernels amdhsa.printf amdhsa.target amdhsa.version"
	kernelKeys = "agpr_count args cluster_dims device_enqueue_symbol gfx1250_revision group_segment_fixed_size " +
		"kernarg_segment_align kernarg_segment_size kind language language_version max_flat_workgroup_size name " +
		"private_segment_fixed_size reqd_workgroup_size sgpr_count sgpr_spill_count symbol uniform_work_group_size " +
		"uses_dynamic_stack vec_type_hint vgpr_count vgpr_spill_count wavefront_size workgroup_processor_mode workgroup_size_hint"
	argumentKeys = "access actual_access address_space is_const is_pipe is_restrict is_volatile offset pointee_align size type_name value_kind"
)

func (o *Object) note(path string) (fact, error) {
	var root metadata.Value
	for _, n := range o.file.Notes {
		if v, _ := follow(n.Root, path); v.Exists() {
			return o.noteValue(path, v), nil
		}
		root = n.Root
	}
	_, err := follow(root, path)
	return o.noteValue(path, metadata.Value{}), err
}

func (o *Object) noteValue(path string, v metadata.Value) fact {
	if path == "amdhsa.target" {
		return o.target()
	}
	return value(v)
}

// follow walks a path such as amdhsa.kernels[0].args[1].size. AMDHSA's keys
// below the root start with a dot, so the path is just keys and indexes in a row.
func follow(v metadata.Value, path string) (metadata.Value, error) {
	for path != "" {
		if rest, ok := strings.CutPrefix(path, "["); ok {
			digits, rest, closed := strings.Cut(rest, "]")
			i, err := strconv.ParseUint(digits, 10, 31)
			isIndex := closed && err == nil
			canBeIndexed := !v.Exists() || v.IsArray()
			if !isIndex || !canBeIndexed {
				return metadata.Value{}, fmt.Errorf("%q is not an index into an array", path)
			}
			items := v.Items()
			v = metadata.Value{}
			if int(i) < len(items) {
				v = items[i]
			}
			path = rest
			continue
		}
		key, _, _ := strings.Cut(path, "[")
		v = v.Get(key)
		path = path[len(key):]
		if !v.Exists() && !mayBeAbsent(key) {
			return v, fmt.Errorf("unknown metadata key %q; a path looks like amdhsa.kernels[0].vgpr_count", key)
		}
	}
	return v, nil
}

// mayBeAbsent reports whether key is one of AMDHSA's, with its leading dot if it lies below the root.
func mayBeAbsent(key string) bool {
	name, hasDot := strings.CutPrefix(key, ".")
	isKnown := slices.Contains(strings.Fields(rootKeys+" "+kernelKeys+" "+argumentKeys), name)
	return isKnown && (hasDot || strings.HasPrefix(key, "amdhsa."))
}

func isBoolean(text string) bool { return text == "true" || text == "false" }

func value(v metadata.Value) fact {
	if n, ok := v.Uint(); ok {
		return number(n, "%d")
	}
	if !v.Exists() {
		return fact{absent, func(want string) (string, error) { return want, nil }}
	}
	got := v.String()
	_, isText := v.Text()
	return fact{got, func(want string) (string, error) {
		if isText {
			return want, nil
		}
		lacksArray := v.IsArray() && want[0] != '['
		lacksBoolean := isBoolean(got) && !isBoolean(want)
		if lacksArray || lacksBoolean {
			return "", fmt.Errorf("%q is not a value of the same kind as %.40s", want, got)
		}
		// An array is printed with a space after each comma.
		return strings.ReplaceAll(strings.ReplaceAll(want, ", ", ","), ",", ", "), nil
	}}
}

func (o *Object) kernel(path string) (fact, error) {
	// Kernel names may hold dots, so the longest name that fits wins.
	var k *codeobj.Kernel
	for i := range o.file.Kernels {
		candidate := &o.file.Kernels[i]
		isLongest := k == nil || len(candidate.Name) > len(k.Name)
		if isLongest && strings.HasPrefix(path, candidate.Name+".") {
			k = candidate
		}
	}
	if k != nil {
		return kernelField(k, path[len(k.Name)+1:])
	}
	head, _, _ := strings.Cut(path, "[")
	dot := strings.LastIndexByte(head, '.')
	if dot <= 0 {
		return fact{}, errors.New("expected kernel:NAME.FIELD")
	}
	f, err := kernelField(&codeobj.Kernel{}, path[dot+1:])
	f.got = absent
	return f, err
}

func kernelField(k *codeobj.Kernel, field string) (fact, error) {
	switch field {
	case "entry":
		return number(uint64(k.Entry), "%#x"), nil
	case "vgprs":
		return number(uint64(k.Descriptor.VGPRs()), "%d"), nil
	}
	names := []string{"entry", "vgprs"}
	for f := range codeobj.NumFields {
		if f.String() == field {
			return descriptorField(k, f), nil
		}
		names = append(names, f.String())
	}
	v, err := follow(k.Metadata, "."+field)
	if err != nil {
		return fact{}, fmt.Errorf("unknown field %q; the descriptor has %s; metadata has %s",
			field, strings.Join(names, ", "), strings.ReplaceAll(kernelKeys, " ", ", "))
	}
	return value(v), nil
}

func descriptorField(k *codeobj.Kernel, f codeobj.Field) fact {
	got := k.Descriptor.Get(f)
	switch f {
	case codeobj.EntryOffset:
		return fact{strconv.FormatInt(int64(got), 10), func(want string) (string, error) {
			n, err := strconv.ParseInt(want, 0, 64)
			if err != nil {
				return "", fmt.Errorf("%q is not a signed number", want)
			}
			return strconv.FormatInt(n, 10), nil
		}}
	case codeobj.Rsrc1, codeobj.Rsrc2, codeobj.Rsrc3, codeobj.Properties:
		return number(got, "%#x")
	}
	return number(got, "%d")
}
