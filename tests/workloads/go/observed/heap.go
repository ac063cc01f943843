package main

import (
	"runtime"
	"runtime/debug"
	"time"
)

type node struct {
	next  *node
	other *node
	data  [6]uint64
}

var (
	kept    [][]byte
	dropped []byte
	table   = map[int]*node{}
	nodes   []*node
)

func inlinedMake(size int) []byte { return make([]byte, size) }

func inlinedKeep(size int) { kept = append(kept, inlinedMake(size)) }

//go:noinline
func keep(count, size int) {
	for i := 0; i < count; i++ {
		inlinedKeep(size)
	}
}

//go:noinline
func drop(count, size int) {
	for i := 0; i < count; i++ {
		dropped = inlinedMake(size)
	}
}

//go:noinline
func fillMap(count int) {
	for i := 0; i < count; i++ {
		table[i] = new(node)
	}
}

//go:noinline
func deep(depth int) {
	if depth > 0 {
		deep(depth - 1)
		return
	}
	keep(4, 4<<20)
}

//go:noinline
func keepLater() { keep(8, 8<<20) }

// With the collector off, the profile stays as it is between two readings.
func heapScene(int) func() {
	debug.SetGCPercent(-1)
	keep(2000, 4096)
	drop(100000, 200)
	fillMap(50000)
	deep(200)
	runtime.GC()
	drop(2, 8<<20)
	return func() {
		keepLater()
		runtime.GC()
	}
}

func collectorScene(cycles int) func() {
	debug.SetGCPercent(-1)
	return func() {
		debug.SetGCPercent(100)
		fillMap(100000)
		var stats runtime.MemStats
		for i := 0; i < 25; i++ {
			go receiver()
		}
		for ; int(stats.NumGC) < cycles; runtime.ReadMemStats(&stats) {
			drop(2000, 1000)
			time.Sleep(time.Millisecond)
		}
		debug.SetGCPercent(-1)
	}
}

// A heap of small objects that point all over it, and some leaks.
func largeScene(megabytes int) func() {
	nodes = make([]*node, megabytes<<20/72)
	for i := range nodes {
		nodes[i] = new(node)
	}
	for i, each := range nodes {
		each.next = nodes[i*7919%len(nodes)]
		each.other = nodes[i*104729%len(nodes)]
	}
	leakScene(100)
	return work
}

// A fixed amount of computing and allocating, to be timed.
func work() {
	for i := 0; i < 40; i++ {
		drop(20000, 64)
	}
}
