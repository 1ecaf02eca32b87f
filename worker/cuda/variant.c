#include "worker/cuda/variant.h"

#include <stdio.h>

unsigned fc_variant_wants(unsigned wants) {
    wants &= FC_WANT_ALL;
    if (wants & FC_WANT_SQUARES)
        wants |= FC_WANT_SUM;
    if (wants & (FC_WANT_EXTREMES | FC_WANT_POSITIONS))
        wants |= FC_WANT_EXTREMES | FC_WANT_POSITIONS;
    return wants;
}

struct fc_variant fc_variant_of(const struct fc_reduction *reduction) {
    const struct fc_stream *stream = &reduction->stream;
    return (struct fc_variant){stream->dist, stream->dtype, fc_variant_wants(reduction->wants)};
}

unsigned fc_variant_number(struct fc_variant variant) {
    return (variant.dist * 2 + variant.dtype) * (FC_WANT_ALL + 1) + variant.wants;
}

struct fc_cuda_program fc_variant_program(struct fc_variant variant,
                                          struct fc_variant_source *source) {
    snprintf(source->text, sizeof source->text,
             "#define FC_FUSED_DIST %u\n#define FC_FUSED_DTYPE %u\n#define FC_FUSED_WANTS %u\n"
             "#include \"kernels/gpu/fused.cu\"\n",
             (unsigned)variant.dist, (unsigned)variant.dtype, variant.wants);
    return (struct fc_cuda_program){.main = {"built-in-reduction.cu", source->text}};
}
