package main

import (
	"net"
	"runtime"
	"sync"
	"time"
)

const turn = 40 * time.Millisecond

//go:noinline
func waitForLock(lock *sync.Mutex) {
	lock.Lock()
	lock.Unlock()
}

//go:noinline
func waitForChannel(channel chan int) { <-channel }

//go:noinline
func waitInSelect(one, other chan int) {
	select {
	case <-one:
	case <-other:
	}
}

//go:noinline
func waitForNetwork(connection net.Conn) { connection.Read(make([]byte, 1)) }

func connectedPair() (net.Conn, net.Conn) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix"})
	must(err)
	defer listener.Close()
	near, err := net.Dial("unix", listener.Addr().String())
	must(err)
	far, err := listener.Accept()
	must(err)
	return near, far
}

// In each round, four goroutines wait for different lengths of time.
func blockScene(rounds int) func() {
	near, far := connectedPair()
	return func() {
		runtime.SetBlockProfileRate(1)
		for round := 0; round < rounds; round++ {
			var lock sync.Mutex
			one, other := make(chan int), make(chan int)
			lock.Lock()
			go waitForLock(&lock)
			go waitForChannel(one)
			go waitInSelect(other, quiet)
			go waitForNetwork(near)
			for _, release := range []func(){func() { far.Write([]byte{1}) }, func() { close(one) },
				lock.Unlock, func() { close(other) }} {
				time.Sleep(turn)
				release()
			}
		}
		time.Sleep(turn)
	}
}
