// Decodes an OTLP request from standard input with OpenTelemetry's own library, and prints its
// profiles as JSON. An index that is out of range, or a dictionary that breaks the rules, fails.
package main

import (
	"encoding/json"
	"io"
	"log"
	"os"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

type frame struct {
	Name, File, Binary, BuildID, Kind string
	Line                              int64
}

type sample struct {
	Frames []frame
	Values []int64
	Times  int
}

type profile struct {
	Attributes             map[string]any
	Scope, ID              string
	Type, Unit, PeriodType string
	Period                 int64
	Time, Duration         uint64
	Samples                []sample
}

func text(dictionary pprofile.ProfilesDictionary, index int32) string {
	return dictionary.StringTable().At(int(index))
}

func attribute(dictionary pprofile.ProfilesDictionary, indices pcommon.Int32Slice, key string) string {
	for _, index := range indices.All() {
		if pair := dictionary.AttributeTable().At(int(index)); text(dictionary, pair.KeyStrindex()) == key {
			return pair.Value().Str()
		}
	}
	return ""
}

func checkZeroEntries(dictionary pprofile.ProfilesDictionary) {
	if text(dictionary, 0) != "" ||
		!dictionary.MappingTable().At(0).Equal(pprofile.NewMapping()) ||
		!dictionary.LocationTable().At(0).Equal(pprofile.NewLocation()) ||
		!dictionary.FunctionTable().At(0).Equal(pprofile.NewFunction()) ||
		!dictionary.LinkTable().At(0).Equal(pprofile.NewLink()) ||
		!dictionary.AttributeTable().At(0).Equal(pprofile.NewKeyValueAndUnit()) ||
		!dictionary.StackTable().At(0).Equal(pprofile.NewStack()) {
		log.Fatal("a table does not start with its zero value")
	}
}

func framesOf(dictionary pprofile.ProfilesDictionary, stack int32) []frame {
	frames := []frame{}
	for _, index := range dictionary.StackTable().At(int(stack)).LocationIndices().All() {
		location := dictionary.LocationTable().At(int(index))
		mapping := dictionary.MappingTable().At(int(location.MappingIndex()))
		place := frame{Binary: text(dictionary, mapping.FilenameStrindex())}
		place.BuildID = attribute(dictionary, mapping.AttributeIndices(), "process.executable.build_id.gnu")
		place.Kind = attribute(dictionary, location.AttributeIndices(), "profile.frame.type")
		if location.Lines().Len() == 0 {
			frames = append(frames, place)
		}
		for _, line := range location.Lines().All() {
			function := dictionary.FunctionTable().At(int(line.FunctionIndex()))
			place.Name = text(dictionary, function.NameStrindex())
			place.File = text(dictionary, function.FilenameStrindex())
			place.Line = line.Line()
			frames = append(frames, place)
		}
	}
	return frames
}

func convert(dictionary pprofile.ProfilesDictionary, source pprofile.Profile) profile {
	result := profile{
		ID:         source.ProfileID().String(),
		Type:       text(dictionary, source.SampleType().TypeStrindex()),
		Unit:       text(dictionary, source.SampleType().UnitStrindex()),
		PeriodType: text(dictionary, source.PeriodType().TypeStrindex()),
		Period:     source.Period(),
		Time:       uint64(source.Time()),
		Duration:   source.DurationNano(),
		Samples:    []sample{},
	}
	for _, item := range source.Samples().All() {
		result.Samples = append(result.Samples,
			sample{framesOf(dictionary, item.StackIndex()), item.Values().AsRaw(), item.TimestampsUnixNano().Len()})
	}
	return result
}

func main() {
	body, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	request, err := (&pprofile.ProtoUnmarshaler{}).UnmarshalProfiles(body)
	if err != nil {
		log.Fatal(err)
	}
	checkZeroEntries(request.Dictionary())
	profiles := []profile{}
	for _, resource := range request.ResourceProfiles().All() {
		for _, scope := range resource.ScopeProfiles().All() {
			for _, source := range scope.Profiles().All() {
				result := convert(request.Dictionary(), source)
				result.Attributes = resource.Resource().Attributes().AsRaw()
				result.Scope = scope.Scope().Name()
				profiles = append(profiles, result)
			}
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(profiles); err != nil {
		log.Fatal(err)
	}
}
