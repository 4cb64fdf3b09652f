#include "kernels/cuda/backend.hpp"

#include <map>

#include "base/text.hpp"

namespace relspace::cuda {
namespace {

// The memory of the back end's first GPU.
class GpuMemory : public Memory {
 public:
  explicit GpuMemory(const GpuGroup& gpus) : gpu_(gpus.all[0]), stream_(gpus.callers_stream) {}

  // Not from the GPU's pool: a caller's kernel may still read it, and only cudaFree waits for
  // that. What would crowd out the batches is managed memory, which the driver pages in and out.
  std::shared_ptr<void> allocate(Index bytes) const override {
    const OnGpu on(gpu_->number);
    const auto size = static_cast<size_t>(std::max<Index>(bytes, 1));
    void* address = nullptr;
    if (bytes > free_bytes() / 2 || cudaMalloc(&address, size) != cudaSuccess) {
      cudaGetLastError();
      check(cudaMallocManaged(&address, size, cudaMemAttachGlobal), "allocating memory");
    }
    return {address, [number = gpu_->number](void* memory) {
              release_on(number, [&] { cudaFree(memory); });
            }};
  }

  void copy(void* to, const void* from, Index bytes) const override {
    if (bytes == 0) return;
    const OnGpu on(gpu_->number);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copying");
    check(cudaStreamSynchronize(stream_), "copying");
  }

  bool on_device(const void* address) const override {
    const OnGpu on(gpu_->number);
    return cuda::on_device(address);
  }

 private:
  std::shared_ptr<Gpu> gpu_;
  cudaStream_t stream_;
};

class Driver : public GpuDriver {
  std::vector<std::string> names() override {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    require(status != cudaErrorInsufficientDriver, "there is no NVIDIA driver for CUDA ",
            CUDART_VERSION / 1000, " or later");
    check(status, "looking for GPUs");
    std::vector<std::string> all;
    all.reserve(count);
    for (int number = 0; number < count; ++number) all.emplace_back(properties_of(number).name);
    return all;
  }

  std::shared_ptr<const Backend> open(const std::vector<int>& numbers, void* stream) override {
    GpuGroup gpus{.callers_stream = static_cast<cudaStream_t>(stream)};
    for (const int number : numbers) {
      const OnGpu on(number);  // A forked process inherits the open GPUs, but cannot use them.
      if (!opened_[number]) opened_[number] = std::make_shared<Gpu>(number);
      gpus.all.push_back(opened_[number]);
    }
    auto backend = std::make_shared<Backend>();
    backend->name = "cuda:" + joined(numbers, ",");
    backend->memory = std::make_unique<GpuMemory>(gpus);
    backend->nearest = make_nearest(gpus);
    backend->products = make_products(gpus);
    backend->context = make_context(gpus);
#if RELSPACE_PYRAMID_MATCH
    backend->pyramid = make_pyramid(gpus);
#endif
    return backend;
  }

  std::map<int, std::shared_ptr<Gpu>> opened_;
};

}  // namespace

std::unique_ptr<GpuDriver> make_driver() { return std::make_unique<Driver>(); }

}  // namespace relspace::cuda

// The module's one exported name. The caller owns the result.
extern "C" RELSPACE_API relspace::GpuDriver* relspace_make_gpu_driver() {
  return relspace::cuda::make_driver().release();
}
