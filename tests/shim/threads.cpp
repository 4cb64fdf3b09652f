#include "tests/shim/threads.hpp"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <cstring>

#include "base/random.hpp"
#include "tests/shim/machine.hpp"

namespace relspace::shim {

Coordinate threadIdx, blockIdx, blockDim, gridDim;
std::span<std::byte> shared_memory;

namespace {

namespace context = boost::context;
using cuda::Piece;

constexpr int warp_size = 32;

enum class State { finished, at_barrier, in_warp_meeting, polling, polling_again };

struct Copy {
  Piece* to;
  Piece value;
  int group;
};

const std::function<void()>* kernel = nullptr;

// A fibre that runs the kernel again and again.
struct Thread {
  State state = State::finished;
  void (*operation)(const Lanes&) = nullptr;
  void* arguments = nullptr;
  std::vector<Copy> copies;
  int groups = 0;
  context::fiber scheduler;
  context::fiber self;

  // Stacks of unequal sizes start in different sets of the cache.
  explicit Thread(size_t number)
      : self(std::allocator_arg, context::fixedsize_stack((128 << 10) + number * 320),
             [this](context::fiber&& caller) {
               for (scheduler = std::move(caller); kernel != nullptr; pause(State::finished)) {
                 (*kernel)();
               }
               return std::move(scheduler);
             }) {}

  void pause(State why) {
    state = why;
    scheduler = std::move(scheduler).resume();
  }
};

// Never destroyed: that would unwind the fibres by an exception, which ASan cannot follow.
auto& threads = *new std::vector<std::unique_ptr<Thread>>;

Thread& running() { return *threads[threadIdx.x]; }

std::vector<Index> in_order(Index count) {
  static Random random(1);
  std::vector<Index> order = first_indices(count);
  if (machine.order == Order::backward) std::ranges::reverse(order);
  if (machine.order == Order::shuffled) random.shuffle(order);
  return order;
}

// A warp runs as far ahead of the others as it can, which is what exposes a missing barrier.
State run_warp(Index warp, const std::vector<Index>& lane_order) {
  const auto lanes = std::span(threads).subspan(warp * warp_size, warp_size);
  const Thread& first = *lanes[lane_order[0]];
  for (Lanes arguments;; first.operation(arguments)) {
    for (const Index lane : lane_order) {
      Thread& thread = *lanes[lane];
      threadIdx.x = warp * warp_size + lane;
      thread.self = std::move(thread.self).resume();
      if (thread.state != first.state ||
          (first.state == State::in_warp_meeting && thread.operation != first.operation)) {
        fault("the lanes of a warp went different ways");
      }
      arguments[lane] = thread.arguments;
    }
    if (first.state != State::in_warp_meeting) return first.state;
    ++machine.warp_meetings;
  }
}

void run_block(const std::vector<Index>& warp_order, const std::vector<Index>& lane_order) {
  std::vector states(warp_order.size(), State::polling);
  const auto warps_in = [&](State state) { return std::ranges::count(states, state); };
  for (int idle_rounds = 0; warps_in(State::finished) < std::ssize(states);) {
    const bool released = warps_in(State::at_barrier) == std::ssize(states);
    bool moved = false;
    for (const Index warp : warp_order) {
      State& state = states[warp];
      if (state == State::finished || (state == State::at_barrier && !released)) continue;
      state = run_warp(warp, lane_order);
      moved |= state != State::polling_again;
    }
    if (warps_in(State::finished) > 0 && warps_in(State::at_barrier) > 0) {
      fault("a warp returned before a barrier");
    }
    idle_rounds = moved ? 0 : idle_rounds + 1;
    if (idle_rounds > 1) fault("the warps wait for one another for ever");
  }
  for (unsigned i = 0; i < blockDim.x; ++i) {
    if (!threads[i]->copies.empty()) fault("a thread returned with a copy under way");
  }
}

}  // namespace

void run_grid(const Shape& shape, const std::function<void()>& thread) {
  while (threads.size() < shape.threads)
    threads.push_back(std::make_unique<Thread>(threads.size()));
  std::vector<Piece> shared(shape.shared_bytes / sizeof(Piece));
  shared_memory = std::as_writable_bytes(std::span(shared));
  kernel = &thread;
  gridDim.x = shape.blocks;
  blockDim.x = shape.threads;
  const std::vector<Index> warp_order = in_order(shape.threads / warp_size);
  const std::vector<Index> lane_order = in_order(warp_size);
  for (const Index block : in_order(shape.blocks)) {
    blockIdx.x = block;
    if (!shared.empty()) std::memset(shared.data(), machine.fill, shared_memory.size());
    run_block(warp_order, lane_order);
  }
  kernel = nullptr;
}

void fault(const char* what) {
  std::fprintf(stderr, "CUDA shim, block %u, thread %u: %s\n", blockIdx.x, threadIdx.x, what);
  std::abort();
}

void meet_block() { running().pause(State::at_barrier); }

void wait_until(const std::function<bool()>& ready) {
  for (State state = State::polling; !ready(); state = State::polling_again) running().pause(state);
}

void meet_warp(void (*operation)(const Lanes&), void* arguments) {
  Thread& thread = running();
  thread.operation = operation;
  thread.arguments = arguments;
  thread.pause(State::in_warp_meeting);
}

void start_copy(Piece* to, const Piece* from) {
  if (machine.architecture < 80) {
    *to = *from;
    return;
  }
  running().copies.push_back({to, *from, running().groups});
  std::memset(to, 0xa5, sizeof(Piece));
}

void group_copies() { ++running().groups; }

void finish_copies(int unfinished_groups) {
  Thread& thread = running();
  std::erase_if(thread.copies, [&](const Copy& copy) {
    const bool due = copy.group < thread.groups - unfinished_groups;
    if (due) *copy.to = copy.value;
    return due;
  });
}

}  // namespace relspace::shim
