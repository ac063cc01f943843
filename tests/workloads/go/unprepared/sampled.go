//go:build sampled
// +build sampled

package main

import "runtime"

// With this in it, the linker leaves heap sampling on.
func init() { runtime.MemProfile(nil, false) }
