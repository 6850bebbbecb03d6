package cli

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/calgrid/calgrid/internal/link"
)

const (
	plainLineEvery = 10 * time.Second
	barSteps       = 1000
)

// progress shows a count on standard error: a bar on a terminal, and plain lines elsewhere.
type progress struct {
	unit     string
	pace     pace
	lastLine time.Time

	bars *mpb.Progress
	bar  *mpb.Bar
	text atomic.Pointer[string]
}

// update must not be called concurrently. The bar and the time left follow work, not the count.
func (p *progress) update(done, total int, work link.Work) {
	now := time.Now()
	if p.pace.started.IsZero() {
		if done == total {
			return
		}
		p.startBar()
	}
	text := fmt.Sprintf("%d of %d %s%s", done, total, p.unit, p.pace.describe(now, done, work))
	p.text.Store(&text)
	switch {
	case p.bar != nil:
		p.bar.SetCurrent(int64(barSteps * work.Done / max(1, work.Done+work.Left)))
	case now.Sub(p.lastLine) >= plainLineEvery:
		p.lastLine = now
		notify(text)
	}
}

func (p *progress) startBar() {
	if !term.IsTerminal(int(os.Stderr.Fd())) || os.Getenv("TERM") == "dumb" {
		return
	}
	p.text.Store(new(""))
	p.bars = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(32))
	p.bar = p.bars.AddBar(barSteps, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *p.text.Load() })))
}

func (p *progress) close() {
	if p.bar != nil {
		p.bar.Abort(false)
		p.bars.Wait()
	}
}

// pace measures this run alone, without what was done before it.
type pace struct {
	started, advanced              time.Time
	firstDone, firstWork, lastWork int
}

// describe returns the rate and the time left, once they are known. The pace is taken at the
// latest advance, so the time left falls, and does not rise, while a long job runs.
func (p *pace) describe(now time.Time, done int, work link.Work) string {
	if p.started.IsZero() {
		*p = pace{now, now, done, work.Done, work.Done}
	}
	if work.Done != p.lastWork {
		p.advanced, p.lastWork = now, work.Done
	}
	taken, gained := p.advanced.Sub(p.started), work.Done-p.firstWork
	if gained <= 0 || taken < time.Second {
		return ""
	}
	rate := float64(done-p.firstDone) / now.Sub(p.started).Seconds()
	left := time.Duration(float64(taken)*float64(work.Left)/float64(gained)) - now.Sub(p.advanced)
	if left <= 0 {
		return fmt.Sprintf(", %.2f a second", rate)
	}
	return fmt.Sprintf(", %.2f a second, about %s left", rate, left.Round(time.Second))
}
