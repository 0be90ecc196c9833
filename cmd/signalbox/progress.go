package main

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// progressAfter spares a short run the flash of a line.
	progressAfter = time.Second
	progressEvery = 250 * time.Millisecond
)

// A progressLine is the last line of a terminal, rewritten while a long run lasts.
// What is written to it goes above that line.
type progressLine struct {
	mu    sync.Mutex
	out   io.Writer
	shown bool
}

// showProgress keeps what describe returns on stderr, if that is a terminal, until stop.
// Until then, all other writes must go to notes.
func showProgress(stderr io.Writer, describe func(elapsed time.Duration) string) (notes io.Writer, stop func()) {
	if !takesEscapes(stderr) {
		return stderr, func() {}
	}
	line := &progressLine{out: stderr}
	return line, line.start(describe)
}

func (l *progressLine) start(describe func(elapsed time.Duration) string) (stop func()) {
	began, stopped := time.Now(), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for pause := progressAfter; ; pause = progressEvery {
			select {
			case <-time.After(pause):
				l.draw(describe(time.Since(began)))
			case <-stopped:
				_, _ = l.Write(nil) // only to erase the line
				return
			}
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
	}
}

func (l *progressLine) draw(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprint(l.out, "\r"+wrapOff+text+eraseLineEnd+wrapOn)
	l.shown = true
}

func (l *progressLine) Write(note []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shown {
		fmt.Fprint(l.out, "\r"+eraseLineEnd)
		l.shown = false
	}
	return l.out.Write(note)
}
