VERSION   := $(shell sed -n 's/^const version = "\(.*\)"/\1/p' jitconv/cli/version.go)
PLATFORMS := linux-amd64 linux-arm64 linux-riscv64 darwin-arm64
FUZZTIME  ?= 5m
JDKS      ?= 11 21
NODES     ?= 22 24
# The versions of CPython that its reader knows, and those that also have a free-threaded build to test.
PYTHONS   := 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15
THREADED  := 3.13t 3.14t
# The versions of Ruby that its reader knows.
RUBIES    := 3.1 3.2 3.3 3.4 4.0
# The commit of the last release. The benchmark compares with it, and CI checks the API against it.
RELEASED  := ae6e30e

export CGO_ENABLED = 0

.PHONY: build test test-arm64 test-jdks test-nodes test-pythons python-offsets php-offsets bench fuzz dist clean

build:
	go build -o bin/ ./cmd/...

test:
	go test -timeout 25m ./...

# The tests that need only Go, under qemu-user. The others skip, since PATH lacks their programs.
test-arm64:
	tools=$$(mktemp -d) && trap 'rm -r "$$tools"' EXIT && chmod 755 "$$tools" && \
		for tool in go qemu-aarch64 sh bash cat chmod cp env head ls mkdir touch tr true yes; do ln -s "$$(which $$tool)" "$$tools" || exit; done && \
		env -i HOME="$$HOME" PATH="$$tools" GOCACHE="$$(go env GOCACHE)" GOMODCACHE="$$(go env GOMODCACHE)" \
			CGO_ENABLED=0 GOARCH=arm64 JITCONV_EMULATOR="$$tools/qemu-aarch64" go test -short -vet=off -exec qemu-aarch64 $(TESTFLAGS) ./...

# The JVM's and Node's tests, on the versions between those that CI has. They need micromamba.
test-jdks:
	for version in $(JDKS); do test -d bin/jdk$$version || micromamba create -y -q -p $(CURDIR)/bin/jdk$$version -c conda-forge openjdk=$$version || exit; done
	JITCONV_OTHER_JAVA=$$(echo $(JDKS:%=$(CURDIR)/bin/jdk%/bin/java) | tr ' ' :) go test -run TestLiveJVM ./jitconv/internal/testing/e2e

test-nodes:
	for version in $(NODES); do test -d bin/node$$version || micromamba create -y -q -p $(CURDIR)/bin/node$$version -c conda-forge nodejs=$$version || exit; done
	JITCONV_OTHER_NODE=$$(echo $(NODES:%=$(CURDIR)/bin/node%/bin/node) | tr ' ' :) go test -run 'TestLive.*(Node|Inlined)' ./jitconv/internal/testing/e2e

.PHONY: test-rubies ruby-offsets

bin/ruby%/bin/ruby:
	micromamba create -y -q -p $(CURDIR)/bin/ruby$* -c conda-forge 'ruby=$*'

# Ruby's tests, on all versions. It needs micromamba.
test-rubies: $(RUBIES:%=bin/ruby%/bin/ruby)
	JITCONV_OTHER_RUBY=$$(echo $(abspath $^) | tr ' ' :) go test -run 'Rub(y|ies)' \
		./jitconv/internal/live/ruby ./jitconv/internal/testing/e2e

# For a new version of Ruby, add it to RUBIES and run this.
ruby-offsets: $(RUBIES:%=bin/ruby%/bin/ruby)
	jitconv/internal/live/ruby/generator/generate $^ > bin/table.go
	mv bin/table.go jitconv/internal/live/ruby

bin/python%/bin/python:
	micromamba create -y -q -p $(CURDIR)/bin/python$* -c conda-forge 'python=$(*:t=).*$(if $(filter %t,$*),=*_cp$(subst .,,$*))'

# CPython's tests, on all versions. It needs micromamba.
test-pythons: $(patsubst %,bin/python%/bin/python,$(PYTHONS) $(THREADED))
	JITCONV_OTHER_PYTHON=$$(echo $(abspath $^) | tr ' ' :) go test -run 'Python|Interpreter|Headers' \
		./jitconv/internal/live/cpython ./jitconv/internal/testing/e2e

# For a new version of CPython, add it to PYTHONS and run this.
python-offsets: $(PYTHONS:%=bin/python%/bin/python)
	jitconv/internal/live/cpython/generator/generate $^ > bin/table.go
	mv bin/table.go jitconv/internal/live/cpython

# For a new version of PHP, name the directory of each version's headers in PHP_HEADERS, oldest first, and run this.
php-offsets:
	table=$$(jitconv/internal/live/php/generator/generate $(or $(PHP_HEADERS),$(error set PHP_HEADERS))) && \
		printf '%s\n' "$$table" > jitconv/internal/live/php/table.go

# BENCHFLAGS='-only node' runs one group; BENCHFLAGS=-h lists the rest.
bench: build bin/released/jitconv
	go run ./jitconv/internal/testing/bench $(BENCHFLAGS)

bin/released/jitconv: Makefile
	source=$$(mktemp -d) && trap 'rm -r "$$source"' EXIT && \
		git archive $(RELEASED) | tar -x -C "$$source" && go build -C "$$source" -o $(CURDIR)/$@ ./cmd/jitconv

fuzz:
	for package in $$(grep -rl --include='*_test.go' '^func Fuzz' . | xargs -n 1 dirname | sort -u); do \
		for target in $$(go test $$package -list '^Fuzz' | grep '^Fuzz'); do \
			go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x || exit; \
		done; \
	done

dist: build
	rm -rf dist
	mkdir -p dist/common/man dist/common/completions
	cp -R README.md CHANGELOG.md docs dist/common
	mkdir -p dist/common/fixtures/workloads
	cp fixtures/workloads/primes.js dist/common/fixtures/workloads
	bin/jitconv generate man  > dist/common/man/jitconv.1
	bin/jitconv generate bash > dist/common/completions/jitconv.bash
	bin/jitconv generate zsh  > dist/common/completions/_jitconv
	bin/jitconv generate fish > dist/common/completions/jitconv.fish
	for platform in $(PLATFORMS); do \
		name=jitconv-$(VERSION)-$$platform && cp -R dist/common dist/$$name && \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -trimpath -buildvcs=auto -o dist/$$name/ ./cmd/... && \
		tar -C dist -czf dist/$$name.tar.gz $$name && rm -r dist/$$name || exit; \
	done
	rm -r dist/common
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > SHA256SUMS

clean:
	rm -rf bin dist
