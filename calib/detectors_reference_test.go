//go:build reference

package calib_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/calgrid/calgrid/internal/testenv"
)

func TestDetectorsAgreeWithReferenceAtFullSize(t *testing.T) {
	script := filepath.Join(testenv.Root(t), "reference", "calib_detectors.py")
	python := exec.CommandContext(t.Context(), testenv.Python(t), script, "--large")
	python.Stderr = os.Stderr
	output, err := python.Output()
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	compareDetectors(t, output)
}
