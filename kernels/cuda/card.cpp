#include "kernels/cuda/card.hpp"

#include "base/text.hpp"
#include "kernels/cuda/libraries.hpp"

namespace relspace::cuda {
namespace {

// The runtime cannot restore "no card": going back to its default, card 0, would open that card.
// So the driver's context is saved and restored.
struct ContextCalls {
  int (*get)(void**) = reinterpret_cast<decltype(get)>(library_symbol("libcuda.so.1",
                                                                      "cuCtxGetCurrent"));
  int (*set)(void*) = reinterpret_cast<decltype(set)>(library_symbol("libcuda.so.1",
                                                                     "cuCtxSetCurrent"));
};

template <class T>
std::shared_ptr<T> owned(int number, T* handle, cudaError_t (*destroy)(T*)) {
  return {handle, [=](T* /*handle*/) { release_on(number, [=] { destroy(handle); }); }};
}

// When a stream is waited for, the pool gives back the unused memory above `kept_bytes`.
std::shared_ptr<CUmemPoolHandle_st> new_pool(int number, std::uint64_t kept_bytes) {
  cudaMemPoolProps kind{};
  kind.allocType = cudaMemAllocationTypePinned;
  kind.location.type = cudaMemLocationTypeDevice;
  kind.location.id = number;
  cudaMemPool_t made = nullptr;
  check(cudaMemPoolCreate(&made, &kind), "making a memory pool");
  auto pool = owned(number, made, cudaMemPoolDestroy);
  check(cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
        "making a memory pool");
  return pool;
}

std::shared_ptr<CUstream_st> new_stream(int number) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  return owned(number, stream, cudaStreamDestroy);
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  if (status == cudaErrorMemoryAllocation) {
    throw OutOfMemory(text("the GPU ran out of memory while ", action));
  }
  throw Error(text("CUDA failed while ", action, ": ", cudaGetErrorString(status)));
}

OnCard::OnCard(int number) {
  static const ContextCalls context;
  set_context_ = context.set;
  require(context.get(&previous_) == 0,
          "CUDA does not run in a process that was forked after its parent used it, or is ending");
  const cudaError_t status = cudaSetDevice(number);
  if (status != cudaSuccess) set_context_(previous_);
  check(status, "opening a card");
}

OnCard::~OnCard() { set_context_(previous_); }

void release_on(int number, const std::function<void()>& release) noexcept {
  try {
    const OnCard on(number);
    release();
    cudaGetLastError();
  } catch (const std::exception&) {
    return;  // The card is gone, and its memory with it.
  }
}

cudaDeviceProp properties_of(int number) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, number), "reading a card's properties");
  return properties;
}

Index free_bytes() {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring free memory");
  return static_cast<Index>(free);
}

cudaPointerAttributes attributes_of(const void* address) {
  cudaPointerAttributes attributes{};
  if (address != nullptr) check(cudaPointerGetAttributes(&attributes, address), "placing an array");
  return attributes;
}

bool on_device(const void* address) {
  const cudaMemoryType type = attributes_of(address).type;
  return type == cudaMemoryTypeDevice || type == cudaMemoryTypeManaged;
}

Buffer<void> Lane::allocate_bytes(Index bytes) const {
  void* address = nullptr;
  check(cudaMallocFromPoolAsync(&address, std::max<Index>(bytes, 1), pool.get(), stream.get()),
        "allocating a batch");
  return {address, [owner = card->shared_from_this(), order = stream.get()](void* memory) {
            release_on(owner->number, [&] { cudaFreeAsync(memory, order); });
          }};
}

void Lane::copy(void* to, const void* from, Index bytes) const {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.get()), "copying");
}

void Lane::fill(void* to, int byte, Index bytes) const {
  if (bytes > 0) check(cudaMemsetAsync(to, byte, bytes, stream.get()), "filling memory");
}

void Lane::wait() const { check(cudaStreamSynchronize(stream.get()), "running kernels"); }

Card::Card(int card_number) : number(card_number) {
  const OnCard on(number);
  const auto pool = new_pool(number, lanes.size() * largest_batch_bytes);
  for (Lane& lane : lanes) {
    void* pinned = nullptr;
    check(cudaMallocHost(&pinned, Lane::pinned_bytes), "pinning host memory");
    lane = {.card = this, .pool = pool, .pinned = owned(number, pinned, cudaFreeHost)};
    lane.stream = new_stream(number);
  }
  lasting = {this, new_pool(number, largest_batch_bytes / 4), new_stream(number)};
}

TurnOnCard::TurnOnCard(Card& card) : card_(card) {
  require<UsageError>(card.user != std::this_thread::get_id(),
                      "a progress callback cannot use cuda:", card.number,
                      ", since the call that it reports on has that card");
  card.in_use.lock();
  card.user = std::this_thread::get_id();
}

TurnOnCard::~TurnOnCard() {
  card_.user = std::thread::id();
  card_.in_use.unlock();
}

}  // namespace relspace::cuda
