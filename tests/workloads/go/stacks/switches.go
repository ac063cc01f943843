package main

import (
	"runtime"
	"syscall"
	"time"
)

var buffer = make([]byte, 1<<20)

// runtime.Stack does its work on the system stack.
//
//go:noinline
func systemScene() {
	for i := 0; i < 200; i++ {
		runtime.Stack(buffer, false)
	}
}

//go:noinline
func grow(done chan<- uint64) {
	done <- recurse(900, 0)
}

// A new goroutine starts with a small stack, and has to copy it several times.
//
//go:noinline
func growthScene() {
	done := make(chan uint64)
	for i := 0; i < 20; i++ {
		go grow(done)
		<-done
	}
}

//go:noinline
func clockScene() {
	start := time.Now()
	for i := 0; i < 5000; i++ {
		time.Now()
		time.Since(start)
	}
}

//go:noinline
func syscallScene() {
	zeroes, _ := syscall.Open("/dev/zero", syscall.O_RDONLY, 0)
	for i := 0; i < 20; i++ {
		syscall.Read(zeroes, buffer)
	}
	syscall.Close(zeroes)
}

// The parent waits in vfork with its return address in a register.
//
//go:noinline
func spawnScene() {
	if child, err := syscall.ForkExec("/no such program", nil, nil); err == nil {
		syscall.Wait4(child, nil, 0, nil)
	}
}

// The runtime's handler takes the signal, and ignores it.
//
//go:noinline
func signalScene() {
	runtime.LockOSThread()
	process, thread := syscall.Getpid(), syscall.Gettid()
	for i := 0; i < 500; i++ {
		syscall.Tgkill(process, thread, syscall.SIGUSR1)
	}
	runtime.UnlockOSThread()
}

// The load is its first instruction, so the byte before it is another function's.
//
//go:noinline
func load(pointer *uint64) uint64 {
	return *pointer // faults
}

//go:noinline
func afterFault() {
	recover()
	sink += leaf(1 << 18)
}

//go:noinline
func faultScene() {
	defer afterFault()
	sink += load(nil)
}

//go:noinline
func yield(done chan<- bool) {
	for i := 0; i < 5000; i++ {
		runtime.Gosched()
	}
	done <- true
}

//go:noinline
func schedulerScene() {
	done := make(chan bool)
	go yield(done)
	<-done
}

type node struct{ left, right *node }

func tree(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

//go:noinline
func collectorScene() {
	root := tree(15)
	runtime.GC()
	runtime.KeepAlive(root)
}
