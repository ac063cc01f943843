// Calls main.probed a known number of times, from stacks that grow and move, and then waits.
package main

import (
	"fmt"
	"os"
)

//go:noinline
func probed(number int) int {
	return number + 1
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return probed(descend(depth - 1))
}

func main() {
	calls := 0
	for round := 0; round < 20; round++ {
		done := make(chan int)
		go func() { done <- descend(500) }()
		calls += <-done
	}
	fmt.Println(calls)
	os.Stdin.Read(make([]byte, 1))
}
