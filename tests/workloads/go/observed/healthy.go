package main

import (
	"context"
	"math/rand"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"
)

type link struct {
	next    *link
	channel chan int
}

type finalized struct{ channel chan int }

var handles sync.Map

// Returns the only other reference to what a new goroutine waits on.
func waiter() chan int {
	channel := make(chan int)
	go func() { <-channel }()
	return channel
}

func waitOnTimers() {
	go func() { <-time.After(time.Hour) }()
	go func() { <-time.NewTicker(time.Hour).C }()
	channel := waiter()
	time.AfterFunc(time.Hour, func() { close(channel) })
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	go func() {
		defer cancel()
		<-ctx.Done()
	}()
	go func() {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGUSR2)
		<-signals
	}()
}

func waitOnFinalizers() {
	runtime.SetFinalizer(&finalized{waiter()}, func(f *finalized) { close(f.channel) })
	channel := waiter()
	runtime.SetFinalizer(new(finalized), func(*finalized) { close(channel) })
}

func waitBehindChain(length int) {
	head := &link{channel: waiter()}
	for i := 0; i < length; i++ {
		head = &link{next: head}
	}
	handles.Store(length, head)
}

// Each goroutine would wake the next, and the first is still to be woken.
func waitInRow(length int) {
	channel := waiter()
	for i := 0; i < length; i++ {
		own, next := make(chan int), channel
		go func() { next <- <-own }()
		channel = own
	}
	handles.Store("row", channel)
}

func rest(turn int) {
	if turn%20000 == 0 {
		time.Sleep(100 * time.Microsecond)
	}
}

func scatterWaiters() []chan int {
	slots := make([]chan int, 20000)
	for i := 0; i < 200; i++ {
		slots[i] = waiter()
	}
	return slots
}

func shuffle(slots []chan int) {
	random := rand.New(rand.NewSource(1))
	for turn := 0; ; turn++ {
		i, j := random.Intn(len(slots)), random.Intn(len(slots))
		slots[i], slots[j] = slots[j], slots[i]
		rest(turn)
	}
}

// The references go round between goroutines, in a new object each time.
func passAround() {
	ring := []chan *link{make(chan *link, 8), make(chan *link), make(chan *link, 8)}
	for i := range ring {
		go func(from, to chan *link) {
			for turn := 0; ; turn += 100 {
				to <- &link{channel: (<-from).channel}
				rest(turn)
			}
		}(ring[i], ring[(i+1)%len(ring)])
	}
	for i := 0; i < 6; i++ {
		ring[0] <- &link{channel: waiter()}
	}
}

// Requests come and go, and their stacks grow and move.
func serve() {
	for ; ; time.Sleep(200 * time.Microsecond) {
		var group sync.WaitGroup
		for i := 0; i < 20; i++ {
			group.Add(1)
			go func() {
				defer group.Done()
				reply := waiter()
				var large [4096]byte
				time.Sleep(time.Duration(rand.Intn(3)+int(large[rand.Intn(9)])) * time.Millisecond)
				close(reply)
			}()
		}
		drop(200, 1000)
		group.Wait()
	}
}

// No goroutine here leaks, though the way to wake each is hard to see.
func healthyScene(int) func() {
	waitOnTimers()
	waitBehindChain(3)
	waitBehindChain(300)
	waitInRow(50)
	go func() {
		// This finalizer holds up the others, which wait in the runtime's queue.
		runtime.SetFinalizer(new(finalized), func(*finalized) { time.Sleep(time.Hour) })
		for i := 0; i < 100; i++ {
			waitOnFinalizers()
			waitOnNewerFeatures()
			time.Sleep(100 * time.Millisecond)
		}
	}()
	go shuffle(scatterWaiters())
	passAround()
	go serve()
	return runtime.GC
}
