package diag_test

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestEscape(t *testing.T) {
	testenv.Equal(t, "escaped", diag.Escape("é\n\t\x1b\u009b\xed\xa0\x80\ufffd"), `é\n\t\x1b\xc2\x9b\xed\xa0\x80`+"\ufffd")
}
