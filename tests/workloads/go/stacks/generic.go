//go:build go1.18
// +build go1.18

package main

//go:noinline
func generic[Number int | int64](rounds Number) {
	sink += leaf(int(rounds))
}

//go:noinline
func genericScene() {
	generic(1 << 20)
}

func init() {
	scenes["generic"] = genericScene
}
