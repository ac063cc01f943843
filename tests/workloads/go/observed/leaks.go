package main

import (
	"context"
	"runtime"
	"sync"
)

type request struct {
	lock  sync.Mutex
	reply chan int
}

func leakSender() {
	result := make(chan int)
	go func() { result <- 1 }() // starts a sender
}

func leakReceiver() {
	holder := &request{reply: make(chan int)}
	go func() { <-holder.reply }()
}

func leakSelector() {
	work, stop := make(chan int), make(chan int)
	go func() {
		select {
		case <-work:
		case <-stop:
		}
	}()
}

func leakLocker() {
	holder := new(request)
	holder.lock.Lock()
	go func() { holder.lock.Lock() }()
}

func leakJoiner() {
	group := &struct {
		sync.WaitGroup
		name string
	}{}
	group.Add(1)
	go func() { group.Wait() }()
}

func leakSignalled() {
	cond := sync.NewCond(new(sync.Mutex))
	go func() {
		cond.L.Lock()
		cond.Wait()
	}()
}

func leakOnNil() {
	var none chan int
	go func() { <-none }()
}

func leakOnContext() {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		<-ctx.Done()
	}()
}

// Each could wake the other.
func leakPair() {
	one, other := make(chan int), make(chan int)
	go func() { other <- <-one }()
	go func() { one <- <-other }()
}

// Ten goroutines leak in each round, beside some that only wait.
func leakScene(rounds int) func() {
	for round := 0; round < rounds; round++ {
		done := make(chan int)
		go func() {
			defer close(done)
			for _, leak := range []func(){leakSender, leakReceiver, leakSelector, leakLocker,
				leakJoiner, leakSignalled, leakOnNil, leakOnContext, leakPair} {
				leak()
			}
		}()
		<-done
	}
	go receiver()
	settle()
	return runtime.GC
}
