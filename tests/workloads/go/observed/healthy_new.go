//go:build go1.24

package main

import (
	"runtime"
	"time"
	"weak"
)

func waitOnNewerFeatures() {
	runtime.AddCleanup(new(finalized), func(channel chan int) {
		time.Sleep(time.Hour)
		close(channel)
	}, waiter())

	holder := new(request)
	holder.lock.Lock()
	go func() { holder.lock.Lock() }()
	handles.Store(weak.Make(holder), true)
}
