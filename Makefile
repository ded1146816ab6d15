VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null | sed 's/^v//' | grep . || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-X github.com/hotlit/hotlit/internal/host/version.release=$(VERSION)'

# scripts/setup.sh may have put an LLVM here, for a user who is not root.
WITH_LLVM = if [ -z "$$HOTLIT_LLVM" ] && [ -x .llvm/bin/clang ]; then export HOTLIT_LLVM="$(CURDIR)/.llvm"; fi;

.PHONY: run test build lint bench dist

run: build ## Compile, rewrite and check the standard suite
	@sh scripts/setup.sh run
	@$(WITH_LLVM) bin/hotlit run testdata/hotswap

test: build ## Run all Go tests, the standard suite among them; lint does the vetting
	@sh scripts/setup.sh test
	go test -count=1 -vet=off ./...

build: ## Build bin/hotlit and bin/hotswap-rewrite
	@echo "building bin/hotlit and bin/hotswap-rewrite"
	@$(BUILD) -o bin/ ./cmd/...

lint:
	go run $(LINT) run ./...

bench: build ## Time hotlit beside LLVM's lit
	@sh scripts/setup.sh test
	go run ./bench $(BENCHFLAGS)

dist: ## Pack an archive for each platform into dist/
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=hotlit_$(VERSION)_$${os}_$$arch; \
		echo "packing dist/$$name.tar.gz"; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -o dist/$$name/ ./cmd/...; \
		cp -R README.md LICENSE docs examples dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > SHA256SUMS
