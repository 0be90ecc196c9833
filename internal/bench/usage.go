package bench

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// clockTick is the unit of the times in /proc: USER_HZ is 100 on every Linux port that Go has.
const clockTick = 10 * time.Millisecond

// A usage is what some processes have consumed, together.
type usage struct {
	cpu                  time.Duration
	residentKiB, peakKiB int64
}

// UsageKnown reports whether this system tells a process's CPU time and memory, as Linux does in /proc.
func UsageKnown() bool {
	_, err := os.Stat("/proc/self/stat")
	return err == nil
}

// PeakMiB returns the most memory that a process has had resident, or zero on a system that does not tell.
func PeakMiB(pid int) (float64, error) {
	u, err := readUsage([]int{pid})
	return u.peakMiB(), err
}

func (u *usage) peakMiB() float64 { return float64(u.peakKiB) / 1024 }

// readUsage returns zeros unless UsageKnown.
func readUsage(pids []int) (total usage, err error) {
	if !UsageKnown() {
		return usage{}, nil
	}
	for _, pid := range pids {
		if err := total.addProcess(pid); err != nil {
			return usage{}, fmt.Errorf("reading the usage of process %d: %w", pid, err)
		}
	}
	return total, nil
}

func (u *usage) addProcess(pid int) error {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return err
	}
	return u.add(string(stat), string(status))
}

// add takes the text of a process's stat and status files; see proc(5).
func (u *usage) add(stat, status string) error {
	// The command's name may hold anything, so count from the bracket that ends it.
	const userTimeField = 11
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	times := strings.Join(fields[min(userTimeField, len(fields)):], " ")
	_, resident, _ := strings.Cut(status, "\nVmRSS:")
	_, peak, _ := strings.Cut(status, "\nVmHWM:")

	var user, system, residentKiB, peakKiB int64
	if _, err := fmt.Sscan(times, &user, &system); err != nil {
		return fmt.Errorf("no CPU time: %w", err)
	}
	if _, err := fmt.Sscan(resident, &residentKiB); err != nil {
		return fmt.Errorf("no resident size, so it may have exited: %w", err)
	}
	if _, err := fmt.Sscan(peak, &peakKiB); err != nil {
		peakKiB = 0 // some sandboxes keep no peak
	}
	u.cpu += time.Duration(user+system) * clockTick
	u.residentKiB += residentKiB
	u.peakKiB += peakKiB
	return nil
}
