// A hot call to a function that the compiler finds too large to inline, unless a profile says to.
package main

func scramble(value uint64) uint64 {
	value = (value^value>>30)*0xbf58476d1ce4e5b9 + value>>7
	value = (value^value>>27)*0x94d049bb133111eb + value>>9
	value = (value^value>>31)*0xd6e8feb86659fd93 + value>>11
	value = (value^value>>29)*0x9e3779b97f4a7c15 + value>>13
	value = (value^value>>28)*0xc2b2ae3d27d4eb4f + value>>15
	value = (value^value>>26)*0xff51afd7ed558ccd + value>>17
	value = (value^value>>25)*0xc4ceb9fe1a85ec53 + value>>19
	return value ^ value>>32
}

var sink uint64

//go:noinline
func hot() {
	for i := 0; i < 20000000; i++ {
		sink = scramble(sink + 1) // the hot call
	}
}

func main() {
	sink = scramble(1) // the cold call
	hot()
}
