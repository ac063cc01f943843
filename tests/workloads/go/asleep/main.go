// Two labelled goroutines that hold their threads for good: one in a system call, and one in C
// that Go called, that C called, that Go called.
package main

// #include <unistd.h>
// void goMiddle(void);
// static void c_outer(void) { goMiddle(); }
// static void c_sleep(void) { write(1, "\n", 1); for (;;) pause(); }
import "C"

import (
	"context"
	"runtime/pprof"
	"syscall"
)

//export goMiddle
func goMiddle() {
	C.c_sleep()
}

func inC(context.Context) {
	C.c_outer()
}

func inSystemCall(context.Context) {
	var pipe [2]int
	syscall.Pipe(pipe[:])
	for {
		syscall.Read(pipe[0], make([]byte, 1))
	}
}

func main() {
	go pprof.Do(context.Background(), pprof.Labels("place", "kernel", "key", "odd"), inSystemCall)
	pprof.Do(context.Background(), pprof.Labels("place", "c"), inC)
}
