//go:build !linux

package files

import "io/fs"

func inodeStamp(fs.FileInfo) string { return "" }
