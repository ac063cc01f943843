// usage: server MILLISECONDS PROFILE
//
// An HTTP service and its clients, on loopback. Go's own profiler watches the whole run.
package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"sort"
	"sync"

	"workloads/cpu"
)

type item struct {
	Name  string
	Price float64
	Tags  map[string]int
}

type order struct {
	Items  []item
	Digest string
}

var validName = regexp.MustCompile(`^[a-z]+(-[a-z]+)*-[0-9]+$`)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newOrder(size int) order {
	var made order
	for i := 0; i < size; i++ {
		made.Items = append(made.Items, item{
			Name:  fmt.Sprintf("stainless-steel-widget-%d", i),
			Price: float64(i*7919%1000) / 7,
			Tags:  map[string]int{"aisle": i, "shelf": i % 5},
		})
	}
	return made
}

func decodeOrder(body io.Reader) (decoded order) {
	check(json.NewDecoder(body).Decode(&decoded))
	return decoded
}

func validate(items []item) {
	for _, item := range items {
		if !validName.MatchString(item.Name) {
			panic(item.Name)
		}
	}
}

func rank(items []item) {
	sort.Slice(items, func(i, j int) bool { return items[i].Price < items[j].Price })
}

func digest(items []item) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(fmt.Sprint(items))))
}

func handleOrder(response http.ResponseWriter, request *http.Request) {
	received := decodeOrder(request.Body)
	validate(received.Items)
	rank(received.Items)
	received.Digest = digest(received.Items)
	check(json.NewEncoder(response).Encode(received))
}

func placeOrder(client *http.Client, url string) {
	body, err := json.Marshal(newOrder(100))
	check(err)
	response, err := client.Post(url, "application/json", bytes.NewReader(body))
	check(err)
	defer response.Body.Close()
	decodeOrder(response.Body)
	io.Copy(io.Discard, response.Body)
}

func main() {
	profile, err := os.Create(os.Args[2])
	check(err)
	// StartCPUProfile complains, and keeps this rate instead of its own 100.
	runtime.SetCPUProfileRate(250)
	check(pprof.StartCPUProfile(profile))
	defer pprof.StopCPUProfile()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go http.Serve(listener, http.HandlerFunc(handleOrder))

	budget := cpu.Start()
	var clients sync.WaitGroup
	for i := 0; i < 4; i++ {
		clients.Add(1)
		go func() {
			defer clients.Done()
			client := &http.Client{Transport: &http.Transport{}}
			for budget.Remains() {
				placeOrder(client, "http://"+listener.Addr().String())
			}
		}()
	}
	clients.Wait()
}
