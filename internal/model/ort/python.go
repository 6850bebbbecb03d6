package ort

import (
	"context"
	"os/exec"
	"strings"
	"time"
)

// pythonPackage returns the folder of the active Python's onnxruntime, or "". It does not import the package.
func pythonPackage(ctx context.Context) string {
	return askPython(ctx, `import importlib.util
print(importlib.util.find_spec("onnxruntime").submodule_search_locations[0])`)
}

// pythonPath returns the folders that the active Python imports from.
func pythonPath(ctx context.Context) []string {
	return strings.FieldsFunc(askPython(ctx, `print("\n".join(sys.path))`), func(r rune) bool { return r == '\n' })
}

// askPython returns what a script prints, or "" if it fails or there is no Python.
// The script has sys, and can import nothing from the working directory.
func askPython(ctx context.Context, script string) string {
	const preamble = "import sys\nsys.path = [p for p in sys.path if p]\n"
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, python := range []string{"python3", "python"} {
		if _, err := exec.LookPath(python); err != nil {
			continue
		}
		out, err := exec.CommandContext(ctx, python, "-c", preamble+script).Output()
		if err != nil {
			return ""
		}
		return strings.TrimSpace(string(out))
	}
	return ""
}
