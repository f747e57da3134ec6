package cluster

import (
	"fmt"
	"os"
	"testing"
	"time"
)

// ticks is the time of all cores since the machine started.
type ticks struct{ spare, busy int }

// coresHaveTime watches them for half a second.
func coresHaveTime(t *testing.T) bool {
	before := readTicks(t)
	time.Sleep(500 * time.Millisecond)
	after := readTicks(t)
	return after.spare-before.spare >= (after.busy-before.busy)/10
}

func readTicks(t *testing.T) ticks {
	var user, nice, system, idle, disk int
	text, err := os.ReadFile("/proc/stat")
	if err == nil {
		_, err = fmt.Sscanf(string(text), "cpu %d %d %d %d %d", &user, &nice, &system, &idle, &disk)
	}
	if err != nil {
		t.Errorf("cannot read the load: %v", err)
	}
	return ticks{spare: idle + disk, busy: user + nice + system}
}
