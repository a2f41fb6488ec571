package sourcemaps_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestTooManyEntriesAreRefusedBeforeAnyIsStored(t *testing.T) {
	section := `{"offset":{"line":0,"column":0},"map":{"mappings":"` + strings.Repeat("C,", 10_000_001) + `"}}`
	data := []byte(`{"sections":[` + section + "," + section + "]}")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := sourcemaps.Decode(data)
	runtime.ReadMemStats(&after)
	testenv.Fails(t, err, "limit of 20 million")
	allocated := float64(after.TotalAlloc - before.TotalAlloc)
	testenv.Between(t, "bytes allocated for each of the map's", allocated/float64(len(data)), 0, 3)
}
