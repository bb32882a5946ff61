BUILD ?= build
PACKAGES := g++ cmake ninja-build pkg-config libabsl-dev libfast-float-dev libfmt-dev libgflags-dev \
	libgmock-dev libgoogle-glog-dev libgtest-dev libhiredis-dev libisal-dev libjemalloc-dev libluajit-5.1-dev \
	liblz4-dev liblzf-dev libmicrohttpd-dev libssl-dev liburing-dev libxxhash-dev lua-cjson-dev openssl python3 \
	libhwy-dev libicu-dev libsimdjson-dev libstemmer-dev libxapian-dev zlib1g-dev

.PHONY: build package run test bench bench-quick configure clean

build: configure
	cmake --build $(BUILD) --target cairn-server cairn-admin cairn-bench cairn-scaling-bench

package: build
	@tools/scripts/install-packages dpkg-dev file
	cd $(BUILD) && cpack

run: build
	$(BUILD)/cairn-server --dir data $(ARGS)

test: configure
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --output-on-failure -j $$(nproc)

bench: build
	@tools/scripts/install-packages dataset-fashion-mnist
	redis-compat-tests/clients/install
	cmake --build $(BUILD) --target cairn-search-bench
	tools/bench/run --build $(BUILD) $(ARGS)

bench-quick: build
	tools/bench/run --build $(BUILD) --quick $(ARGS)

configure:
	@tools/scripts/install-packages $(PACKAGES)
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_ARGS)

clean:
	rm -rf $(BUILD)
