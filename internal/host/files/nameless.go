package files

import "os"

// A NamelessFile is a temporary file that is gone once it is closed.
type NamelessFile struct {
	*os.File
	stillNamed bool
}

// Nameless creates a temporary file. Where an open file can lose its name,
// which is everywhere but on Windows, not even a kill leaves it behind.
func Nameless() (*NamelessFile, error) {
	f, err := os.CreateTemp("", "hotlit-spool-")
	if err != nil {
		return nil, err
	}
	return &NamelessFile{File: f, stillNamed: os.Remove(f.Name()) != nil}, nil
}

// Close closes and removes the file.
func (f *NamelessFile) Close() error {
	err := f.File.Close()
	if f.stillNamed {
		_ = os.Remove(f.Name())
	}
	return err
}
