// A program to read from outside, which also writes Go's own profiles of itself.
//
// usage: observed SCENE [NUMBER]
//
// It sets the scene and prints a line. Then it obeys one command a line, and answers each:
// "write KIND PATH" saves a profile, and "go" runs the scene's second act.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime/pprof"
	"strconv"
	"strings"
)

var scenes = map[string]func(number int) (secondAct func()){
	"goroutines": goroutineScene,
	"crowd":      crowdScene,
	"heap":       heapScene,
	"block":      blockScene,
	"leaks":      leakScene,
	"healthy":    healthyScene,
	"collector":  collectorScene,
	"labelled":   labelledScene,
	"large":      largeScene,
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func write(kind, path string) {
	file, err := os.Create(path)
	must(err)
	must(pprof.Lookup(kind).WriteTo(file, 0))
	must(file.Close())
}

func main() {
	number := 0
	if len(os.Args) > 2 {
		number, _ = strconv.Atoi(os.Args[2])
	}
	secondAct := scenes[os.Args[1]](number)
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println("done") {
		if words := strings.Fields(lines.Text()); len(words) == 3 {
			write(words[1], words[2])
		} else {
			secondAct()
		}
	}
}
