package verify

// A Site is an instruction that needs a patch.
type Site struct {
	// Kernel is the kernel or function, if there is one.
	Kernel  string `json:"kernel"`
	Address uint64 `json:"address"`
	// Patch is a name such as ds-two-address, or "declared" for one of Options.Triggers.
	Patch       string `json:"patch"`
	Instruction string `json:"instruction"`
}

// Sites lists, by address, the reachable instructions of an object that the
// rewrite which opts describes has to patch.
func Sites(in []byte, opts Options) ([]Site, error) {
	p, err := newPass(in, opts)
	if err != nil {
		return nil, err
	}
	sites := []Site{}
	for _, s := range p.Sites(p.In) {
		sites = append(sites, Site{Kernel: p.In.Name(s.Addr), Address: uint64(s.Addr), Patch: s.Erratum, Instruction: p.In.Text(s.Addr)})
	}
	return sites, nil
}
