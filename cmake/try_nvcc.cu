// Needs of the toolkit and of the host compiler what the CUDA module needs.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cusolverDn.h>

#include <algorithm>
#include <cmath>
#include <span>

__global__ void kernel() {}

int main() { kernel<<<1, 1>>>(); }
