package litsite

import "path/filepath"

// suiteFile marks the root of a suite's sources.
const suiteFile = "lit.cfg.py"

// A TestName is how lit names a test.
type TestName struct {
	Suite string
	// Path is relative to the suite's root, with slashes.
	Path string
}

func (n TestName) String() string { return n.Suite + " :: " + n.Path }

// A Namer gives tests lit's names, looking at each directory once.
type Namer map[string]suite

type suite struct{ root, name string }

// Name returns lit's name for the test at an absolute path, if a lit.cfg.py is at or above it.
func (n Namer) Name(path string) (name TestName, ok bool) {
	dir := filepath.Dir(path)
	s, known := n[dir]
	if !known {
		s = suiteOf(dir)
		n[dir] = s
	}
	if s.root == "" {
		return TestName{}, false
	}
	inSuite, _ := filepath.Rel(s.root, path)
	return TestName{s.name, filepath.ToSlash(inSuite)}, true
}

func suiteOf(dir string) suite {
	root, found := nearest(dir, suiteFile)
	if !found {
		return suite{}
	}
	config, _ := readSettings(filepath.Join(root, suiteFile))
	name, err := config["name"].text()
	if err != nil { // the file computes its name, or gives none
		name = filepath.Base(root)
	}
	return suite{root, name}
}
