package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"
)

// patience bounds every wait. Only a test that fails spends it.
const patience = 30 * time.Second

// binary is the path of the signalbox under test.
var binary string

func TestMain(m *testing.M) {
	run := func() error { return buildAndRun(m) }
	if orders := os.Getenv(witnessVariable); orders != "" {
		run = func() error { return runWitness(orders) }
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "signalbox-interop-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	binary = filepath.Join(dir, "signalbox")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	build := exec.Command("go", "build", "-pgo=off", fmt.Sprintf("-race=%t", hasRaceDetector()), "-o", binary, "../cmd/signalbox")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building signalbox: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

func hasRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
