package main

import (
	"context"
	"fmt"
	"runtime/pprof"
	"strings"
)

//go:noinline
func withOne(context.Context) {
	sink += leaf(1 << 20)
}

//go:noinline
func withNested(context.Context) {
	systemScene()
}

//go:noinline
func withSixteen(context.Context) {
	sink += leaf(1 << 20)
}

//go:noinline
func withTooMany(context.Context) {
	sink += leaf(1 << 20)
}

//go:noinline
func withAwkward(context.Context) {
	sink += leaf(1 << 20)
}

//go:noinline
func withNone() {
	sink += leaf(1 << 20)
}

func numbered(count int) pprof.LabelSet {
	var pairs []string
	for i := 0; i < count; i++ {
		pairs = append(pairs, fmt.Sprint("key", i), fmt.Sprint("value", i))
	}
	return pprof.Labels(pairs...)
}

//go:noinline
func labelsScene() {
	background := context.Background()
	pprof.Do(background, pprof.Labels("tenant", "blue"), func(outer context.Context) {
		withOne(outer)
		pprof.Do(outer, pprof.Labels("tenant", "green", "route", "/pay"), withNested)
	})
	pprof.Do(background, numbered(16), withSixteen)
	pprof.Do(background, numbered(100), withTooMany)
	pprof.Do(background, pprof.Labels(
		"thread", "mine",
		"pid", "none",
		"long", strings.Repeat("v", 1000),
		strings.Repeat("k", 1000), "long",
		"bytes", "a\xffb\x00c",
		"empty", "",
	), withAwkward)
	withNone()
}
