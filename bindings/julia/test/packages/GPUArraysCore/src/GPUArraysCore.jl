"Not the real package. It has a type of the same name and shape, for the tests."
module GPUArraysCore

using Serialization: Serialization, AbstractSerializer

abstract type AbstractGPUArray{T,N} <: DenseArray{T,N} end

# The real arrays serialize themselves too, and upload their data wherever they are read.
Serialization.serialize(::AbstractSerializer, ::AbstractGPUArray) = error("on the GPU")

end
