// usage: cgo MILLISECONDS [SCENE...]
//
// Calls between Go and C. It also builds as a library, for ../host.c.
package main

// #cgo CFLAGS: -O2 -fomit-frame-pointer
// #include "calls.h"
import "C"

import "workloads/cpu"

var sink uint64

//go:noinline
func goLeaf() {
	value := sink
	for i := 0; i < 1<<20; i++ {
		value = value*6364136223846793005 + 1
	}
	sink = value
}

//export goMiddle
func goMiddle(depth C.int) {
	if depth > 0 {
		C.c_outer(depth - 1)
		return
	}
	goLeaf()
	C.c_leaf()
}

//export goNothing
func goNothing() {}

//export goCrossing
func goCrossing() {
	C.c_call_back_often()
}

//go:noinline
func nestedScene() {
	C.c_outer(1)
}

// Nearly all of its time goes to the switches themselves.
//
//go:noinline
func crossingScene() {
	for i := 0; i < 10000; i++ {
		C.c_nothing()
	}
	C.c_cross()
}

//go:noinline
func threadScene() {
	C.c_run_thread()
}

func main() {
	cpu.RunScenes(map[string]func(){
		"nested":   nestedScene,
		"crossing": crossingScene,
		"thread":   threadScene,
	})
}
