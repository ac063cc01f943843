package main

import (
	"context"
	"net"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"syscall"
	"time"
)

var (
	quiet = make(chan int)
	full  = make(chan int)
	held  sync.Mutex
	group sync.WaitGroup
	cond  = sync.NewCond(new(sync.Mutex))
	spins uint64
)

func receiver() { <-quiet }
func sender()   { full <- 1 }
func locker()   { held.Lock() }
func joiner()   { group.Wait() }
func sleeper()  { time.Sleep(time.Hour) }

func selector() {
	select {
	case <-quiet:
	case full <- 1:
	}
}

func signalled() {
	cond.L.Lock()
	cond.Wait()
}

func acceptor() {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix"})
	must(err)
	listener.Accept()
}

func inSystemCall() {
	var ends [2]int
	must(syscall.Pipe(ends[:]))
	for {
		syscall.Read(ends[0], make([]byte, 1))
	}
}

//go:noinline
func recurse(depth int) int {
	if depth == 0 {
		receiver()
		return 0
	}
	return recurse(depth-1) + 1
}

//go:noinline
func spin() {
	for {
		spins++
	}
}

//go:noinline
func spinner() { spin() }

// Waits until every other goroutine has reached the place where it stays.
func settle() {
	for text := make([]byte, 4<<20); ; time.Sleep(time.Millisecond) {
		all := string(text[:runtime.Stack(text, true)])
		if !strings.Contains(all, "[runnable") && strings.Count(all, "[running") == 1 {
			return
		}
	}
}

func goroutineScene(int) func() {
	held.Lock()
	group.Add(1)
	for i, body := range []func(){receiver, sender, selector, locker, joiner, signalled, sleeper,
		acceptor, inSystemCall} {
		for n := 0; n <= i%3; n++ {
			go body() // starts the waiters
		}
	}
	go recurse(40)
	pprof.Do(context.Background(), pprof.Labels("tenant", "blue", "state", "mine"),
		func(context.Context) { go recurse(3) })
	settle()
	runtime.GC()
	return func() { go spinner() }
}

func crowdScene(count int) func() {
	var started sync.WaitGroup
	started.Add(count)
	for i := 0; i < count; i++ {
		go func(depth int) {
			started.Done()
			recurse(depth)
		}(i % 8)
	}
	started.Wait()
	return work
}

func labelledScene(int) func() {
	pprof.Do(context.Background(), pprof.Labels("tenant", "blue"),
		func(context.Context) { go spinner() })
	return runtime.GC
}
