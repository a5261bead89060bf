#!/bin/sh
# Rebuilds the objects in this folder. Needs clang and lld 14 (the last with code object v2) and 19.
set -eu
cd "$(dirname "$0")"

build() {
    clang=$1 target=$2 version=$3 output=$4
    shift 4
    "$clang" -target amdgcn-amd-amdhsa -mcpu="$target" -mcode-object-version="$version" -O2 -nogpulib \
        -cl-std=CL2.0 -cl-kernel-arg-info -fno-ident -Wno-unused-command-line-argument probe.cl -o "$output" "$@"
    chmod -x "$output"
}

build clang-14 gfx803 2 v2.hsaco
build clang-14 gfx701 3 v3.hsaco
build clang-19 gfx600 4 v4.hsaco
build clang-19 gfx900 5 v5.hsaco -gline-tables-only -fdebug-compilation-dir=.
build clang-19 gfx906 6 v6.hsaco
build clang-19 gfx900 5 unlinked.o -c -gline-tables-only -fdebug-compilation-dir=.
build clang-19 gfx900 5 preemptible.o -c -fvisibility=default
build clang-19 gfx90a:xnack+ 5 cdna2.hsaco
build clang-19 gfx942 5 cdna3.hsaco -mllvm -amdgpu-kernarg-preload-count=4

bundle() {
    prefix=hipv4-amdgcn-amd-amdhsa-
    clang-offload-bundler-19 --type=o --targets="host-x86_64-unknown-linux-gnu,$prefix-gfx600,$prefix-gfx900" \
        --input=/dev/null --input=v4.hsaco --input=v5.hsaco "$@"
}

bundle --output=plain.hipfb
bundle --output=compressed.hipfb --compress
