// A fixed amount of work, in Go that the first releases compile.
package main

var sink uint64

func leaf(rounds int) uint64 { // leaf starts
	value := uint64(rounds)
	for i := 0; i < rounds; i++ { // the loop
		value = value*6364136223846793005 + 1
	}
	return value // leaf ends
}

// Calling through variables keeps the compiler from inlining.
var callLeaf = leaf
var callMiddle = middle

func middle() {
	sink += callLeaf(1 << 27) // calls leaf
}

func main() {
	callMiddle()
}
