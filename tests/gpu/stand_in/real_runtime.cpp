// The library's own object for these functions is then left out of the link.
#include "kernels/cuda/runtime.cu"
