// usage: orders PORT
//
// An HTTP service that prices an order.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"regexp"
	"sort"
)

type item struct {
	Name  string
	Price int
}

var discounted = regexp.MustCompile(`-\d*7$`)

func priceOrder(answer http.ResponseWriter, _ *http.Request) {
	items := make([]item, 1500)
	for price := range items {
		items[price] = item{fmt.Sprint("item-", price*7919%1000), price}
	}
	sort.Slice(items, func(left, right int) bool { return items[left].Name < items[right].Name })
	text, _ := json.Marshal(items)
	_ = json.Unmarshal(text, &items)
	sum := 0
	for _, each := range items {
		if discounted.MatchString(each.Name) {
			sum += each.Price
		}
	}
	fmt.Fprint(answer, sum)
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(priceOrder)))
}
