// Package comgr calls comgr's C API inside a worker process.
package comgr

// Role names the worker; its argument is the library's path.
const Role = "library"
