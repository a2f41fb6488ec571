package page

import (
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestAClassesFileIsFoundOutsideItsPackagesDirectory(t *testing.T) {
	dir := NewDir(t)
	dir.Write("app/Job.kt", []byte("package com.shop.app"))
	dir.Write("Map.java", []byte("package mine;"))
	reader := sourceReader{roots: []string{dir.Path(".")}}
	for name, want := range map[string][]string{
		"com/shop/app/Job.kt": {"package com.shop.app"}, "mine/Map.java": {"package mine;"}, "java/util/Map.java": nil,
	} {
		Equal(t, name, reader.search(name).lines, want)
	}
}
