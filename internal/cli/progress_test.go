package cli

import (
	"testing"
	"time"

	"github.com/calgrid/calgrid/internal/link"
)

func TestTimeLeftFollowsWorkAndFallsDuringALongJob(t *testing.T) {
	var p pace
	start := time.Now()
	for _, step := range []struct {
		seconds, jobs int
		work          link.Work
		want          string
	}{
		{0, 50, link.Work{Done: 900, Left: 400}, ""},
		{5, 50, link.Work{Done: 900, Left: 400}, ""},
		{10, 51, link.Work{Done: 1000, Left: 300}, ", 0.10 a second, about 30s left"},
		{20, 51, link.Work{Done: 1000, Left: 300}, ", 0.05 a second, about 20s left"},
		{50, 51, link.Work{Done: 1000, Left: 300}, ", 0.02 a second"},
		{60, 80, link.Work{Done: 1200, Left: 100}, ", 0.50 a second, about 20s left"},
	} {
		if got := p.describe(start.Add(time.Duration(step.seconds)*time.Second), step.jobs, step.work); got != step.want {
			t.Errorf("after %d s: %q, want %q", step.seconds, got, step.want)
		}
	}
}
