package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
)

const simulatedRouters = 500

// simulationReport matches what the test prints, and the number of routers with which that begins.
var simulationReport = regexp.MustCompile(`(?s) *(\d+) routers, each.*\n--- PASS`)

// simulation runs a large mesh in synthetic time, which only a test can have. The test fails unless the mesh converges.
func simulation(ctx context.Context, _ suite) (figure, error) {
	output, err := exec.CommandContext(ctx, "go", "test", "-trimpath", "-vet=off", "-count=1", "-timeout=30m", "-v", "./internal/sim/fleet",
		"-run", "^TestFleet$", fmt.Sprint("-fleet.routers=", simulatedRouters)).CombinedOutput()
	if err != nil {
		return figure{}, fmt.Errorf("%w:\n%s", err, output)
	}
	report := simulationReport.FindStringSubmatch(string(output))
	if report == nil {
		return figure{}, fmt.Errorf("the test made no report:\n%s", output)
	}
	routers, err := strconv.ParseFloat(report[1], 64)
	return figure{Value: routers, Note: "\n" + report[0]}, err
}
