# shellcheck shell=sh
# The part of tests/gpu/run that is about users' kernels. That script sets the variables.
# shellcheck disable=SC2154,SC2317

# kernel_result DEVICE OPERATIONS COUNT FILE OPTION... prints the results, without the timings.
kernel_result() {
    device=$1 operations=$2 size=$3
    shift 3
    case $operations in *hist*) set -- "$@" --bins 0:20:8 ;; esac
    "$farcall" reduce "$operations" --count "$size" --seed 7 --launcher local --device "$device" \
        --csv --kernel "$@"
}

same_kernel_bits() {
    on_gpu=$(kernel_result gpu "$@") && on_cpu=$(kernel_result cpu "$@") || return
    printf '%s\n' "$on_gpu" | tail -n 1 | cut -c 1-100
    [ "$on_gpu" = "$on_cpu" ]
}

# mishap ADDRESS OPTION... runs a job with a mishap, and then one with none, on the same worker.
# Only the GPU meets sample 1000, as the check against the CPU ends before it.
mishap() {
    address=$1
    shift
    task='"reduce":"sum","kernel":"tests/kernels/mishaps.c","count":2000,"retries":0'
    lines=$(printf '{%s,"param":{"at":%s,"address":%s}}\n' "$task" 1000 "$address" "$task" -1 0 |
        "$farcall" run - --launcher local --device gpu -j 1 --keep-order --json "$@")
    printf '%s\n' "$lines"
    printf '%s\n' "$lines" | grep -qF '"id":2,"status":"ok","result":{"one":{"sum":2000.0}}'
}

outlives_a_fault() {
    mishap 8 && printf '%s\n' "$lines" | grep -q '"id":1,"status":"failed".*ILLEGAL_ADDRESS'
}

outlives_an_endless_sample() {
    mishap 0 --timeout 6s && printf '%s\n' "$lines" | grep -q '"id":1,"status":"failed".*"code":"timed_out"'
}

blames_the_kernel_for_an_overflow() {
    "$farcall" reduce sum --kernel tests/kernels/deep.c --param depth=20000 --count 9 --retries 0 \
        --launcher local --device gpu -j 1 2>&1 | grep 'overflows the [0-9]* KiB of stack'
}

mebibytes_in_use() {
    nvidia-smi --id="$uuid" --query-gpu=memory.used --format=csv,noheader,nounits
}

gives_the_stack_back() {
    pool=--pool=test-gpu-$$
    "$farcall" up "$pool" --launcher local --device gpu -j 1 || return
    "$farcall" reduce sum --expr u0 --count 1 "$pool" && before=$(mebibytes_in_use) &&
        "$farcall" reduce sum --kernel tests/kernels/locals.c --count 1e5 "$pool" &&
        sleep 2 && after=$(mebibytes_in_use) &&
        echo "$before MiB were in use before, and $after MiB after" &&
        [ "$((after - before))" -lt 256 ]
    status=$?
    "$farcall" down "$pool"
    return "$status"
}

# shellcheck disable=SC2086 # the words of $kernel and $market are a file and its options
check_kernels() {
    market="--param=spot=100 --param=rate=0.05 --param=vol=0.2 --param=years=1"
    european="examples/european.c $market"
    for kernel in examples/pi.c "$european --param=strike=100" \
        "examples/asian.c $market --param=strike=100 --param=steps=252" \
        "examples/asian_f32.c $market --param=strike=100 --param=steps=252" \
        "examples/slab.c --param=depth=2 --param=albedo=0.9" \
        "tests/kernels/dialect.c --param=half=0.5 --param=gamma=3" \
        "tests/kernels/draws.c --param=pattern=0 --param=draws=30 --param=steered=1" \
        tests/kernels/recursion.c; do
        check "${kernel%% *} gives the CPU's bits" \
            same_kernel_bits sum,var,min,max,argmax,hist "$samples" $kernel
    done
    for operations in mean mean,stderr; do
        check "a kernel that is built for $operations alone gives the CPU's bits" \
            same_kernel_bits "$operations" "$samples" $european --param=strike=100
    done
    check "points that share launches give the CPU's bits" \
        same_kernel_bits mean,stderr 10007 $european --param=strike=50:150:0.5
    check "slow samples give the CPU's bits" \
        same_kernel_bits mean,var 300001 tests/kernels/walk.c --param=steps="$slow_steps"
    check "a kernel's fault fails its job alone" outlives_a_fault
    check "an endless sample fails its job alone" outlives_an_endless_sample
    check "a stack overflow is blamed on the kernel" blames_the_kernel_for_an_overflow
    case $gpu in
    *stand-in*) echo "== left out: the memory in use, which only nvidia-smi can tell" ;;
    *) check "large locals are given back" gives_the_stack_back ;;
    esac
}
