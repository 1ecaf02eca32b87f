# shellcheck shell=sh
# The part of tests/gpu/run that is about data, arrays, tallies, statistics and the samplers. That
# script sets the variables.
# shellcheck disable=SC2154,SC2317

# same_answers OPERATIONS COUNT OPTION... compares the files of all the answers.
same_answers() {
    operations=$1 size=$2
    shift 2
    for device in gpu cpu; do
        "$farcall" reduce "$operations" --count "$size" --seed 7 --offset 3 --launcher local \
            --device "$device" -o "$answers/$device.npz" "$@" >/dev/null 2>"$answers/errors" ||
            { cat "$answers/errors" && return 1; }
    done
    cmp "$answers/gpu.npz" "$answers/cpu.npz"
}

check_studies() {
    answers=$(mktemp -d) || return
    check "a map of photons has the CPU's bits" same_answers mean,stderr "$samples" \
        --kernel examples/photons.c --param mu_a=10 --param mu_s=90 --param g=0.75 \
        --param depth=0.02 --param radius=0.05
    check "deposits, arrays and skipped samples have the CPU's bits" \
        same_answers sum,stderr,var,argmin,max,hist,cov "$samples" \
        --kernel tests/kernels/deposits.c --bins 0:2:9 --bins sometimes=0.1:3:20000:log
    check "a basket with data and a control has the CPU's bits" \
        same_answers mean,stderr,corr "$samples" --kernel examples/basket.c --control average=100 \
        --data correlation=examples/correlation.csv --param spot=100 --param strike=100 \
        --param rate=0.05 --param vol=0.3 --param years=1
    seq "$((50 * slow_steps))" >"$answers/x.txt"
    check "a bootstrap has the CPU's bits" same_answers mean,median 101 \
        --kernel examples/bootstrap.c --data "x=$answers/x.txt"
    check "data in a kernel that only sums has the CPU's bits" same_answers mean,var "$samples" \
        --expr 'x[farcall_below(rng, x.count)]' --data "x=$answers/x.txt"
    check "a value at risk has the CPU's bits" same_answers quantile,tailmean "$samples" \
        --at 0.5,0.999 --kernel examples/risk.c --param value=1e6 --param vol=0.01 --param df=4
    check "a stream's median has the CPU's bits" same_answers median "$samples" --dist normal
    check "Sobol's points have the CPU's bits" same_answers mean,stderr "$samples" \
        --kernel examples/keister.c --param dimensions=9 --generator sobol
    check "time courses have the CPU's bits" same_answers mean,std,median "$((5 * slow_steps))" \
        --kernel examples/gillespie.c --param birth=10 --param decay=0.5 --param duration=10
    check "the samplers have the CPU's bits" same_answers sum,var,max "$samples" \
        --kernel tests/kernels/samplers.c
    rm -r "$answers"
}
