// usage: stacks MILLISECONDS [SCENE...]
//
// Each scene spends its time under one kind of frame or one of the runtime's stack switches.
package main

import (
	"runtime"

	"workloads/cpu"
)

var scenes = map[string]func(){
	"leaf":      leafScene,
	"assembly":  assemblyScene,
	"inlined":   inlinedScene,
	"wrapper":   wrapperScene,
	"deep":      deepScene,
	"system":    systemScene,
	"growth":    growthScene,
	"clock":     clockScene,
	"syscall":   syscallScene,
	"spawn":     spawnScene,
	"signal":    signalScene,
	"fault":     faultScene,
	"scheduler": schedulerScene,
	"collector": collectorScene,
	"labels":    labelsScene,
}

func main() {
	runtime.GOMAXPROCS(2)
	cpu.RunScenes(scenes)
}
