package kernel

// #include "kernel.h"
import "C"

import (
	"context"
	"runtime"
	"sync/atomic"
)

// Queue collects commands, and computes nothing before [Queue.Run]. One call into C for a whole
// batch lets Go's monitor thread sleep: a call for each command has it wake thousands of times
// a second, which costs two cores 4%. The zero value is ready for one goroutine at a time.
type Queue struct {
	Scratch
	commands []C.command
}

// Run does the commands in order, on the calling thread, and empties the queue. When ctx ends
// it stops with ctx's error.
func (q *Queue) Run(ctx context.Context) error {
	if len(q.commands) == 0 {
		return ctx.Err()
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	for _, c := range q.commands {
		for _, pointer := range []any{
			c.y.data, c.x.data, c.addend.data, c.rows, c.scales, c.bias, c.panels, c.offsets, c.pool, c.picks,
			c.keys.data, c.values.data, c.scores.data, c.key_panels, c.value_panels,
		} {
			pinner.Pin(pointer)
		}
	}
	stop := new(int32)
	defer context.AfterFunc(ctx, func() { atomic.StoreInt32(stop, 1) })()
	C.run(&q.commands[0], C.long(len(q.commands)), (*C.int32_t)(stop))
	clear(q.commands)
	q.commands = q.commands[:0]
	return ctx.Err()
}

func (q *Queue) add(c C.command) { q.commands = append(q.commands, c) }
