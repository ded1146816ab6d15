package terminal

import "time"

// Status shows how work of unknown length is going, until stop is called.
// A terminal keeps the line up to date, and a log gets a new one now and then.
func (d *Display) Status(line func() string) (stop func()) {
	const inLog = 10 * time.Second
	if d.progress == nil {
		return d.every(inLog, func(time.Time) { d.Printf("%s\n", line()) })
	}
	return d.every(redrawInterval, func(time.Time) {
		text := line()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.progress.draw(text)
	})
}

const redrawInterval = 100 * time.Millisecond

// every calls f at an interval. stop also removes the progress line.
func (d *Display) every(interval time.Duration, f func(now time.Time)) (stop func()) {
	quit, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		tick := time.NewTicker(interval)
		defer tick.Stop()
		for {
			select {
			case <-quit:
				d.Printf("")
				return
			case now := <-tick.C:
				f(now)
			}
		}
	}()
	return func() {
		close(quit)
		<-ended
	}
}
