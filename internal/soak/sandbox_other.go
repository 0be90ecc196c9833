//go:build !linux

package main

import "errors"

func soak(options) error { return errors.New("a run needs Linux; -check works anywhere") }
