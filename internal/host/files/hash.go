package files

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
)

// Hash returns the SHA-256 of data in hex.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// HashStrings hashes a list so that no two lists collide.
func HashStrings(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// HashFile returns the SHA-256 of a file in hex.
func HashFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", Plain(path, err)
	}
	defer func() { _ = f.Close() }()
	h := sha256.New()
	if _, err := io.Copy(h, f); err != nil {
		return "", Plain(path, err)
	}
	return hex.EncodeToString(h.Sum(nil)), nil
}

// Stamp returns a text that changes whenever the file does: its inode, size
// and times. A file that is absent has a stamp too.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "absent"
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), inodeStamp(info))
}

// Stamps returns one hash of several files' names and stamps.
func Stamps(paths ...string) string {
	parts := make([]string, 0, 2*len(paths))
	for _, path := range paths {
		parts = append(parts, path, Stamp(path))
	}
	return HashStrings(parts...)
}
