package main

var sink uint64

// Has no frame, so a walk by frame pointers skips its caller.
//
//go:noinline
func leaf(rounds int) uint64 {
	value := uint64(rounds)
	for i := 0; i < rounds; i++ {
		value = value*6364136223846793005 + 1
	}
	return value
}

//go:noinline
func leafScene() {
	sink += leaf(1 << 20)
}

func countInFramePointer(rounds int)

//go:noinline
func assemblyScene() {
	countInFramePointer(1 << 20)
}

// An interrupt comes just after a slow instruction. With one division, that can always be outside.
func innerInlined(value uint64) uint64 {
	return value/(value>>40|3)/(value&7|1) + value*31 // the hot line
}

func outerInlined(value uint64) uint64 {
	return innerInlined(value) // calls inner
}

//go:noinline
func inlinedScene() {
	value := sink | 1<<62
	for i := 0; i < 1<<17; i++ {
		value = outerInlined(value) // calls outer
	}
	sink = value
}

type worker interface{ work() }

type pair struct{ rounds, unused int }

//go:noinline
func (p pair) work() {
	sink += leaf(p.rounds)
}

// A call through the interface goes by way of a generated (*pair).work.
var wrapped worker = pair{rounds: 1 << 20}

//go:noinline
func wrapperScene() {
	wrapped.work()
}

//go:noinline
func recurse(depth, rounds int) uint64 {
	if depth == 1 {
		return leaf(rounds)
	}
	return recurse(depth-1, rounds) + 1
}

//go:noinline
func deepScene() {
	sink += recurse(1000, 1<<22)
}
