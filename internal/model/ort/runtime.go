// Package ort runs ONNX graphs on ONNX Runtime, which it finds or fetches.
//
// Each call to a session computes on one thread, so a result never depends on
// the thread count. Cores are kept busy by concurrent calls, and a [Runtime]
// bounds how many of those compute at once.
//
// A process can hold one ONNX Runtime library. The first successful [Open]
// loads it, and later calls share it. The CUDA path has not been run on a card.
package ort

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	onnx "github.com/yalue/onnxruntime_go"
	"golang.org/x/sync/semaphore"
)

// Options configures a Runtime. The zero value is ready to use.
type Options struct {
	// Library is the shared library, or a folder that holds it. Empty means
	// calgrid's cache, else an installed copy, else a fetched one.
	Library string
	// Device is "auto" (or empty), "cpu", "cuda" or "cuda:N".
	Device string
	// Threads is how many of the host's threads to keep busy. Zero means GOMAXPROCS.
	Threads int
	// Strict makes "auto" fail, and not use the CPU, when a visible GPU is unusable.
	Strict bool
	// Notify, if set, receives one-line notices for the user.
	Notify func(string)
}

// A Runtime is the loaded library, one device, and a number of compute slots.
// It is safe for concurrent use and needs no closing.
type Runtime struct {
	library string
	version string
	gpu     int // the CUDA device, or noGPU
	threads int
	slots   *semaphore.Weighted // one for each call that may compute
	notify  func(string)
}

// Open loads ONNX Runtime, fetching it if need be, and checks that the device works.
func Open(ctx context.Context, opts Options) (*Runtime, error) {
	notify := orSilent(opts.Notify)
	if opts.Threads < 0 {
		return nil, fmt.Errorf("--threads is %d: give a positive number, or 0 for every core", opts.Threads)
	}
	threads := opts.Threads
	if threads == 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	gpu, required, err := chooseGPU(opts.Device, VisibleGPUs())
	if err != nil {
		return nil, err
	}
	library, err := loadOnce(ctx, libraryRequest{
		explicit:    opts.Library,
		preferCUDA:  gpu != noGPU,
		requireCUDA: required,
	}, notify)
	if err != nil {
		return nil, err
	}
	rt := &Runtime{library: library, version: onnx.GetVersion(), threads: threads, notify: notify}
	rt.use(gpu)
	if err := rt.settleDevice(ctx, required || opts.Strict); err != nil {
		return nil, err
	}
	return rt, nil
}

// use sets the device, and the slots that suit it. No call may be running.
func (rt *Runtime) use(gpu int) {
	rt.gpu = gpu
	rt.slots = semaphore.NewWeighted(int64(rt.Calls()))
}

// Threads is how many of the host's threads to keep busy.
func (rt *Runtime) Threads() int { return rt.threads }

// Calls is how many calls to [Session.Run] compute at once: one for each thread
// on a CPU, and at most two on a GPU. There one computes while the other is fed,
// and more would only fill the card's memory.
func (rt *Runtime) Calls() int {
	if rt.IsCUDA() {
		return min(rt.threads, 2)
	}
	return rt.threads
}

// Notify passes a one-line notice to [Options.Notify].
func (rt *Runtime) Notify(notice string) { rt.notify(notice) }

// IsCUDA reports whether sessions run on a GPU.
func (rt *Runtime) IsCUDA() bool { return rt.gpu != noGPU }

// Device is "cpu" or "cuda:N".
func (rt *Runtime) Device() string {
	if !rt.IsCUDA() {
		return "cpu"
	}
	return fmt.Sprintf("cuda:%d", rt.gpu)
}

// Version is the version of ONNX Runtime, such as "1.31.1".
func (rt *Runtime) Version() string { return rt.version }

// Library is the path of the loaded library, with symbolic links resolved.
func (rt *Runtime) Library() string { return rt.library }

var (
	// loading guards loadedLibrary. It is a semaphore so that a caller can give
	// up while another one fetches.
	loading       = semaphore.NewWeighted(1)
	loadedLibrary string
)

// libraryRequest says which library a caller can use.
type libraryRequest struct {
	explicit    string
	preferCUDA  bool
	requireCUDA bool
}

// loadOnce returns the process's library, loading one if there is none yet.
func loadOnce(ctx context.Context, req libraryRequest, notify func(string)) (string, error) {
	if err := loading.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer loading.Release(1)

	if req.explicit != "" {
		path, err := explicitLibrary(req.explicit)
		if err != nil {
			return "", err
		}
		return path, load(path)
	}
	if loadedLibrary != "" {
		return loadedLibrary, nil
	}
	for found := range candidates(ctx, req.preferCUDA) {
		if req.requireCUDA && !hasCUDAProvider(found.path) {
			continue
		}
		err := load(found.path)
		if err == nil {
			return found.path, nil
		}
		notify(fmt.Sprintf("skipping the ONNX Runtime from %s: %v", found.source, err))
	}
	flavour := flavourCPU
	if req.requireCUDA {
		flavour = flavourCUDA
	}
	path, err := Fetch(ctx, flavour, notify)
	if err != nil {
		return "", err
	}
	return path, load(path)
}

// load makes path the process's library. The caller holds loading.
func load(path string) error {
	if loadedLibrary == path {
		return nil
	}
	if loadedLibrary != "" {
		return fmt.Errorf("cannot load %s: this process already uses the ONNX Runtime at %s", path, loadedLibrary)
	}
	// The library starts its telemetry as it loads, before its own switch can be called.
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return fmt.Errorf("turn off ONNX Runtime's telemetry: %w", err)
	}
	onnx.SetSharedLibraryPath(path)
	// Errors come back as values; the library's log would print each a second time.
	if err := onnx.InitializeEnvironment(onnx.WithLogLevelFatal()); err != nil {
		return explainLoadError(path, err)
	}
	if err := onnx.DisableTelemetry(); err != nil {
		return errors.Join(fmt.Errorf("turn off ONNX Runtime's telemetry: %w", err), onnx.DestroyEnvironment())
	}
	loadedLibrary = path
	return nil
}

func explainLoadError(path string, err error) error {
	const remedy = "run `calgrid doctor --fetch cpu` and leave out --ort-lib, or name another copy with it"
	// The binding has no error values to match.
	switch text := err.Error(); {
	case strings.Contains(text, "Error setting ORT API base"):
		return fmt.Errorf("%s is older than ONNX Runtime %s: %s", path, oldestVersion, remedy)
	case strings.Contains(text, "Error looking up OrtGetApiBase"):
		return fmt.Errorf("%s is not the ONNX Runtime library: %s", path, remedy)
	default:
		return fmt.Errorf("%s does not load on this machine (%w): %s", path, err, remedy)
	}
}

func orSilent(notify func(string)) func(string) {
	if notify == nil {
		return func(string) {}
	}
	return notify
}
