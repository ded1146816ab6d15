package comgr

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/ebitengine/purego"

	"github.com/hotlit/hotlit/internal/backend/worker"
)

const (
	kindExecutable = 0x8
	maxOutput      = 2 << 30
)

// handle is amd_comgr_data_t, a struct of one uint64, which is passed as one.
type handle uint64

type options struct{ size, flags uint64 }

type library struct {
	problem string

	createData         func(kind int32, out *handle) int32
	releaseData        func(handle) int32
	setData            func(h handle, n uintptr, data *byte) int32
	getData            func(h handle, n *uintptr, data *byte) int32
	rewrite            func(in handle, source, target *byte, out *handle) int32
	rewriteWithOptions func(in handle, source, target *byte, o *options, out *handle) int32

	setenv func(key, value string, overwrite int32) int32
	fflush func(stream uintptr) int32
	exit   func(status int32)
}

// Open loads the library at path.
func Open(path string) worker.Handler {
	// With a processor to spare, Go's runtime would keep waking during each call to see if it has returned.
	runtime.GOMAXPROCS(1)
	l := &library{}
	purego.RegisterLibFunc(&l.setenv, purego.RTLD_DEFAULT, "setenv")
	purego.RegisterLibFunc(&l.fflush, purego.RTLD_DEFAULT, "fflush")
	purego.RegisterLibFunc(&l.exit, purego.RTLD_DEFAULT, "exit")
	lib, err := purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_GLOBAL)
	if err != nil {
		l.problem = "cannot load it: " + strings.TrimPrefix(err.Error(), path+": ")
		return l
	}
	bind := func(function any, name string) bool {
		address, err := purego.Dlsym(lib, name)
		if err == nil {
			purego.RegisterFunc(function, address)
		}
		return err == nil
	}
	if !bind(&l.rewrite, "amd_comgr_hotswap_rewrite") {
		l.problem = "this library has no amd_comgr_hotswap_rewrite symbol; hotswap needs a comgr from 3.2 until its removal"
		return l
	}
	bind(&l.rewriteWithOptions, "amd_comgr_hotswap_rewrite_with_options")
	if !bind(&l.createData, "amd_comgr_create_data") || !bind(&l.releaseData, "amd_comgr_release_data") ||
		!bind(&l.setData, "amd_comgr_set_data") || !bind(&l.getData, "amd_comgr_get_data") {
		l.problem = "this library lacks one of amd_comgr_create_data, _release_data, _set_data and _get_data"
	}
	return l
}

// Exit leaves through C, so that the library's destructors write their reports.
func (l *library) Exit() { l.exit(0) }

func (l *library) Rewrite(req worker.Request) worker.Reply {
	switch {
	case l.problem != "":
		return worker.Reply{Problem: l.problem, Unusable: true}
	case req.WithOptions && l.rewriteWithOptions == nil:
		return worker.Reply{Problem: "this call needs amd_comgr_hotswap_rewrite_with_options (comgr 3.4), which the library lacks"}
	}
	defer l.fflush(0)
	for _, entry := range req.Setenv {
		key, value, _ := strings.Cut(entry, "=")
		l.setenv(key, value, 1)
	}
	var out handle
	if req.NullArgs {
		return worker.Reply{Status: l.call(req, 0, nil, nil, nil, &out)}
	}
	var in handle
	if status := l.createData(kindExecutable, &in); status != 0 {
		return failed("amd_comgr_create_data", status)
	}
	defer l.releaseData(in)
	if len(req.Object) > 0 {
		if status := l.setData(in, uintptr(len(req.Object)), &req.Object[0]); status != 0 {
			return failed("amd_comgr_set_data", status)
		}
	}
	start := time.Now()
	status := l.call(req, in, cString(req.Source), cString(req.Target), &options{req.OptionsSize, req.Flags}, &out)
	usage := worker.Usage{Wall: time.Since(start)}
	if status != 0 {
		return worker.Reply{Status: status, Usage: usage}
	}
	if out == 0 {
		return worker.Reply{Problem: "the rewrite returned SUCCESS and no output"}
	}
	reply := l.read(out)
	reply.Usage = usage
	if out != in {
		l.releaseData(out)
	}
	if len(req.Object) > 0 && !bytes.Equal(l.read(in).Object, req.Object) {
		reply.Problem = "the rewrite modified its input"
	}
	return reply
}

func (l *library) call(req worker.Request, in handle, source, target *byte, o *options, out *handle) int32 {
	if req.WithOptions {
		return l.rewriteWithOptions(in, source, target, o, out)
	}
	return l.rewrite(in, source, target, out)
}

func (l *library) read(h handle) worker.Reply {
	var size uintptr
	if status := l.getData(h, &size, nil); status != 0 {
		return failed("amd_comgr_get_data", status)
	}
	if size == 0 || size > maxOutput {
		return worker.Reply{Problem: fmt.Sprintf("the rewrite returned SUCCESS and an output of %d bytes", size)}
	}
	data := make([]byte, size)
	if status := l.getData(h, &size, &data[0]); status != 0 {
		return failed("amd_comgr_get_data", status)
	}
	return worker.Reply{Object: data}
}

func failed(function string, status int32) worker.Reply {
	return worker.Reply{Problem: fmt.Sprintf("%s failed with status %d", function, status)}
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }
