// Writes each kind of profile that Go's runtime has into the directory given.
package main

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"sort"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var kept [][]byte
var sink int

func mix(x int) int {
	return (x*31 + x>>3) ^ x/7 // the inlined line
}

//go:noinline
func descend(depth int) int {
	if depth > 0 {
		return descend(depth-1) + 1
	}
	x := 1
	for i := 0; i < 1000000; i++ {
		x = mix(x + i)
	}
	return x
}

//go:noinline
func sortWords() {
	var words []string
	for i := 0; i < 10000; i++ {
		words = append(words, strconv.Itoa(i*7919%10007))
	}
	sort.Strings(words)
	kept = append(kept, make([]byte, 100000))
}

func contend() {
	var lock sync.Mutex
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			lock.Lock()
			time.Sleep(10 * time.Millisecond)
			lock.Unlock()
		}()
	}
	group.Wait()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(filepath.Join(os.Args[1], name))
	check(err)
	return file
}

func main() {
	runtime.MemProfileRate = 4096
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	check(pprof.StartCPUProfile(create("cpu.pb.gz")))
	for cpuTime() < 600*time.Millisecond {
		sink += descend(5)
		sortWords()
	}
	pprof.StopCPUProfile()
	contend()
	for i := 0; i < 3; i++ {
		pprof.Do(context.Background(), pprof.Labels("job", "nap"), func(context.Context) {
			go time.Sleep(time.Hour)
		})
	}
	runtime.GC()
	for _, name := range []string{"heap", "allocs", "block", "mutex", "goroutine"} {
		check(pprof.Lookup(name).WriteTo(create(name+".pb.gz"), 0))
		check(pprof.Lookup(name).WriteTo(create(name+".txt"), 1))
	}
}
