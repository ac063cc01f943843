// A program that cannot reach its heap profile, so that the linker turns sampling off.
//
// usage: unprepared ROUNDS
//
// After a line of input, its three functions allocate 50%, 30% and 20% of the bytes.
package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
)

var sink []byte

//go:noinline
func small() {
	for i := 0; i < 8000; i++ {
		sink = make([]byte, 64)
	}
}

//go:noinline
func medium() {
	for i := 0; i < 300; i++ {
		sink = make([]byte, 1024)
	}
}

//go:noinline
func large() { sink = make([]byte, 204800) }

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	fmt.Println("ready")
	input := bufio.NewScanner(os.Stdin)
	input.Scan()
	for i := 0; i < rounds; i++ {
		small()
		medium()
		large()
	}
	fmt.Println("done")
	input.Scan()
}
