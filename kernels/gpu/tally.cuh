/* All that a struct fc_summary keeps of one output, on the GPU. A kernel makes one tally for each
 * of its outputs. Every thread of the block calls start, then add as often as it has samples (at
 * most FC_GPU_THREAD_SAMPLES), and then finish. No thread may leave early: both ends are barriers.
 *
 * A loop that adds four samples at a time must have the same number of rounds in all of a warp's
 * lanes, and end each with __syncwarp(). The rare branch has loops of its own, in which the
 * compiler lets lanes yield. They then come out of it apart, and would stay apart for good, at a
 * fifth to a fourteenth of the speed. */
#ifndef FC_KERNELS_GPU_TALLY_CUH
#define FC_KERNELS_GPU_TALLY_CUH

#include "kernels/gpu/extremes.cuh"
#include "kernels/gpu/histogram.cuh"
#include "kernels/gpu/window.cuh"

struct fc_shared_nonfinite {
    fc_atomic64 inverted_first_nan, inverted_first_nonfinite;
    uint32_t nans, positive_infinities, negative_infinities;

    template <typename Real> FC_METHOD void add(Real x, uint64_t index) {
        atomicAdd(x > 0 ? &positive_infinities : x < 0 ? &negative_infinities : &nans, 1U);
        atomicMax(&inverted_first_nonfinite, (fc_atomic64)~index);
        if (x != x)
            atomicMax(&inverted_first_nan, (fc_atomic64)~index);
    }

    FC_METHOD void publish(fc_gpu_totals *totals) const {
        if (threadIdx.x != 0 || (nans | positive_infinities | negative_infinities) == 0)
            return;
        atomicAdd((fc_atomic64 *)&totals->nans, (fc_atomic64)nans);
        atomicAdd((fc_atomic64 *)&totals->positive_infinities, (fc_atomic64)positive_infinities);
        atomicAdd((fc_atomic64 *)&totals->negative_infinities, (fc_atomic64)negative_infinities);
        atomicMax((fc_atomic64 *)&totals->inverted_first_nan, inverted_first_nan);
        atomicMax((fc_atomic64 *)&totals->inverted_first_nonfinite, inverted_first_nonfinite);
    }
};

struct fc_shared_tally {
    fc_shared_sums sums;
    fc_shared_nonfinite nonfinite;
    fc_shared_extremes extremes;
};
static_assert(sizeof(fc_shared_tally) <= FC_GPU_TALLY_SHARED_BYTES, "the host counts on this");

/* The window of a job that wants no sums. It only tells finite samples from the rest. */
template <typename Real, bool ALL_FINITE> struct fc_no_window {
    FC_METHOD bool holds(Real x) const {
        return ALL_FINITE || fc_is_finite(x);
    }
    template <typename Samples> FC_METHOD void add(const Samples &) {
    }
    FC_METHOD void add_stray(fc_shared_sums &, Real) {
    }
    FC_METHOD void carry() {
    }
    FC_METHOD void drain(fc_shared_sums &) const {
    }
};

template <bool CONDITION, typename Then, typename Else> struct fc_choose { typedef Then type; };
template <typename Then, typename Else> struct fc_choose<false, Then, Else> { typedef Else type; };

/* `Window` is what sums the samples, if sums are wanted. */
template <typename Real, unsigned WANTS,
          typename Window = fc_window<Real, (WANTS & FC_WANT_SQUARES) != 0>>
struct fc_tally {
    fc_shared_tally &shared;
    const fc_gpu_records &records;
    const unsigned record;
    fc_histogram histogram;
    typename fc_choose<(WANTS & FC_WANT_SUM) != 0, Window,
                       fc_no_window<Real, Window::ALL_FINITE>>::type window;
    fc_extremes<Real> extremes;

    FC_METHOD fc_tally(fc_shared_tally &shared, const fc_gpu_records &records, unsigned record,
                       const fc_gpu_binning &binning, uint32_t *shared_slots)
        : shared(shared), records(records), record(record), histogram{binning, shared_slots} {
    }

    FC_METHOD void start() {
#pragma unroll 1
        for (unsigned k = threadIdx.x; k < FC_EXACT_DIGITS; k += blockDim.x) {
            shared.sums.sum.halves[k][0] = shared.sums.sum.halves[k][1] = 0;
            shared.sums.squares.halves[k][0] = shared.sums.squares.halves[k][1] = 0;
        }
        if (threadIdx.x == 0)
            shared.nonfinite = {};
        if (WANTS & FC_WANT_HISTOGRAM)
            histogram.clear();
        __syncthreads();
    }

    FC_METHOD void add(Real x, uint64_t index) {
        add_to_sums(x, index);
        if ((WANTS & FC_WANT_EXTREMES) && extremes.reached_by(x))
            extremes.offer(x, index, x, index);
        if (WANTS & FC_WANT_HISTOGRAM)
            histogram.add(x, global_slots());
    }

    /* Four samples from `index` on, with one branch for all that is rare. */
    FC_METHOD void add(const Real (&x)[4], uint64_t index) {
        bool usual = true;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            usual &= window.holds(x[i]);
            if (WANTS & FC_WANT_EXTREMES)
                usual &= !extremes.reached_by(x[i]);
            if (WANTS & FC_WANT_HISTOGRAM)
                histogram.add(x[i], global_slots());
        }
        if (__builtin_expect(usual, true))
            window.add(x);
        else
            add_unusual(x[0], x[1], x[2], x[3], index);
    }

    FC_METHOD void finish() {
        window.drain(shared.sums);
        if (WANTS & FC_WANT_EXTREMES)
            extremes.drain(shared.extremes);
        __syncthreads();
        fc_gpu_totals *totals = (fc_gpu_totals *)address();
        if (WANTS & FC_WANT_SUM)
            shared.sums.sum.publish(totals->sum);
        if (WANTS & FC_WANT_SQUARES)
            shared.sums.squares.publish(totals->squares);
        shared.nonfinite.publish(totals);
        if (WANTS & FC_WANT_EXTREMES)
            extremes.publish(shared.extremes,
                             (fc_gpu_extremes *)(address() + records.extremes_offset));
        if (WANTS & FC_WANT_HISTOGRAM)
            histogram.publish(global_slots());
    }

  private:
    FC_METHOD uint64_t address() const {
        return records.address + (uint64_t)record * records.record_bytes;
    }

    FC_METHOD fc_atomic64 *global_slots() const {
        return (fc_atomic64 *)(address() + sizeof(fc_gpu_totals));
    }

    FC_METHOD void add_to_sums(Real x, uint64_t index) {
        if (__builtin_expect(window.holds(x), true))
            window.add(x);
        else if (fc_is_finite(x))
            window.add_stray(shared.sums, x);
        else
            shared.nonfinite.add(x, index);
    }

    /* The samples move up in turn, since an indexed array would live in local memory. */
    FC_METHOD void add_unusual(Real x, Real second, Real third, Real fourth, uint64_t index) {
#pragma unroll 1
        for (int i = 0; i < 4; i++, x = second, second = third, third = fourth) {
            add_to_sums(x, index + i);
            if (WANTS & FC_WANT_EXTREMES)
                extremes.offer(x, index + i, x, index + i);
        }
    }
};

#endif
