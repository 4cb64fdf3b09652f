#include <gmock/gmock.h>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/staging.hpp"
#include "kernels/operations/arrays.hpp"
#include "tests/kernels/nearest_oracle.hpp"
#include "tests/kernels/sample_matrices.hpp"
#include "tests/shim/machine.hpp"

namespace relspace {
namespace {

using shim::machine;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::shared_ptr<const Backend> open(const shim::Machine& wanted, const std::vector<int>& gpus = {0},
                                    void* stream = nullptr) {
  machine = wanted;
  return cuda::make_driver()->open(gpus, stream);
}

using Results = std::vector<std::vector<float>>;

template <class T>
void keep(Results& results, const Matrix<T>& matrix) {
  results.emplace_back(matrix.values.begin(), matrix.values.end());
}

Results nearest_results(const Backend& backend, Element element, bool paired = false) {
  Random random(1);
  const auto a = random_sets(element, {30, 0, 17, 40, 9, 33}, 40, random);
  const auto b = random_sets(element, {25, 38, 2, 0, 31, 20}, 40, random);
  const auto [forward, backward] = ask(backend, a, b, {.paired = paired});
  Results results;
  for (const Answer* answer : {&forward, &backward}) {
    keep(results, answer->values.storage);
    keep(results, answer->indices.storage);
    keep(results, answer->folded.storage);
  }
  return results;
}

// From descriptors to a kernel matrix, through the context and pyramid kernels.
Results results_from(const Backend& backend, float first_value, float first_centre) {
  Random random(2);
  const std::vector<Index> offsets{0, 20, 20, 50, 64, 90};
  const std::vector<Index> centres = first_indices(90);
  auto points = uniform_matrix(90, 30, random);
  points(0, 0) = first_value;
  auto prototypes = uniform_matrix(40, 30, random);
  prototypes(1, 0) = first_centre;
  auto positions = whole_matrix<float>(90, 2, 9, random);
  positions(1, 0) = first_value;
  Matrix<float> values(90, 40);
  Matrix<float> sums(3 * 90, 40);
  backend.context->gibbs(points, prototypes, 2, values);
  backend.context->context_sums({values, positions, offsets, centres, 0.1, false, 3, sums});
  Results results{values.values, sums.values};
  if (!backend.pyramid) return results;

  const std::vector<std::int32_t> children{1, 3, 5, 5, 5, 5};
  auto nodes = uniform_matrix(5, 30, random);
  nodes(1, 0) = first_centre;
  Matrix<std::int32_t> counts(5, 5);
  Matrix<float> kernel(5, 5);
  backend.pyramid->bin(points, offsets, {nodes, children}, counts);
  backend.pyramid->intersect(counts, counts, std::vector{1, 2, 2, 4, 4}, kernel);
  keep(results, counts);
  keep(results, kernel);
  return results;
}

Results other_results(const Backend& backend) { return results_from(backend, 0.5, 0.5); }

// The public calls learn of such a value only after these kernels have run.
TEST(UncheckedValues, SpoilOnlyTheirOwnSet) {
  const auto backend = open({});
  const Results clean = other_results(*backend);
  for (const float value : {NAN, INFINITY, -3e38F}) {
    const Results spoilt = results_from(*backend, value, 0.5);
    for (size_t i = 0; i < clean.size(); ++i) EXPECT_EQ(spoilt[i].back(), clean[i].back()) << i;
  }
}

TEST(UncheckedValues, InCentresLoseNoPointOfAHistogram) {
  const auto backend = open({});
  if (!backend->pyramid) GTEST_SKIP() << why_no_pyramid_match;
  for (const float value : {NAN, INFINITY, -3e38F}) {
    const std::vector<float> counts = results_from(*backend, 0.5, value)[2];
    EXPECT_EQ(counts[1] + counts[2], 20);
    EXPECT_EQ(counts[3] + counts[4], counts[1]);
  }
}

const std::vector<std::function<Results(const Backend&)>> jobs{
    [](const Backend& backend) { return nearest_results(backend, Element::uint8); },
    [](const Backend& backend) { return nearest_results(backend, Element::float32); },
    [](const Backend& backend) { return nearest_results(backend, Element::float16, true); },
    other_results};

TEST(Batches, LessMemoryMeansMoreBatchesAndTheSameBits) {
  for (const auto& job : jobs) {
    const Results expected = job(*open({}));
    const Index launches = machine.launches[0];
    EXPECT_EQ(job(*open({.fill = 0xff, .capacity = 90'000})), expected);
    EXPECT_GT(machine.launches[0], launches);
    EXPECT_EQ(machine.pending_frees, 0);
    EXPECT_EQ(machine.used_bytes[0], 0);
  }
}

TEST(Batches, AGpuWithoutPoolsGivesTheSameBitsAndKeepsNoMemory) {
  for (const auto& job : jobs) {
    const Results expected = job(*open({}));
    EXPECT_EQ(job(*open({.fill = 0xff, .capacity = 90'000, .has_pools = false})), expected);
    EXPECT_EQ(machine.used_bytes[0], 0);
  }
}

TEST(Batches, AGpuWithoutManagedMemorySaysThatItIsFull) {
  const auto backend = open({.capacity = 1000, .has_managed_memory = false});
  EXPECT_THAT([&] { backend->memory->allocate(2000); },
              ThrowsMessage<Error>(HasSubstr("ran out of memory")));
}

TEST(Batches, AnyOneAllocationMayFail) {
  for (const auto& job : jobs) {
    Index allocations = 0;
    const Results expected = job(*open({.refuses = [&](Index) { return ++allocations < 0; }}));
    for (Index failing = 0; failing < allocations; ++failing) {
      Index seen = 0;
      ASSERT_EQ(job(*open({.refuses = [&](Index) { return seen++ == failing; }})), expected)
          << failing;
      ASSERT_EQ(machine.failed_allocations, 1);
      ASSERT_EQ(machine.used_bytes[0], 0);
    }
  }
}

TEST(Batches, ShrinkUntilTheirAllocationsSucceed) {
  const Results expected = other_results(*open({}));
  EXPECT_EQ(other_results(*open({.refuses = [](Index bytes) { return bytes > 13'000; }})),
            expected);
  EXPECT_GT(machine.failed_allocations, 2);
}

TEST(Batches, SetsLargerThanTheGpuAreStreamed) {
  Random random(3);
  const auto queries = random_sets(Element::uint8, {5}, 64, random);
  const auto gallery = random_sets(Element::uint8, Sizes(20, 100), 64, random);
  const auto backend = open({.capacity = gallery.descriptors.size() / 2});
  Oracle(queries, gallery, {}).check(ask(*backend, queries, gallery, {}).first);

  const auto huge = random_sets(Element::uint8, {2000}, 64, random);
  EXPECT_THAT([&] { ask(*backend, queries, huge, {}); },
              ThrowsMessage<Error>(HasSubstr("ran out of memory")));
  EXPECT_EQ(machine.used_bytes[0], 0);
}

TEST(Batches, AResidentMatrixMayBeLargerThanTheGpu) {
  const auto backend = open({.capacity = 1000});
  const Matrix<float> matrix(100, 100, 7);
  const DeviceMatrix<float> resident = copy_to(*backend, matrix.view());
  EXPECT_TRUE(backend->memory->on_device(resident.view().data));
  EXPECT_FALSE(backend->memory->on_device(matrix.values.data()));
  EXPECT_EQ(resident.download(), matrix);
}

TEST(Batches, MatricesLargerThanThePinnedBufferPassInPieces) {
  machine = {};
  const auto gpu = std::make_shared<cuda::Gpu>(0);
  const cuda::OnGpu on(0);
  cuda::Stream& stream = gpu->streams[0];
  for (const Index rows : {2, 1000}) {
    Matrix<double> sent(rows, 1'100'000 / rows);
    std::iota(sent.values.begin(), sent.values.end(), 0);
    Matrix<double> received(rows, sent.columns);
    const auto on_gpu = cuda::input<double>(stream, sent);
    cuda::copy_out<double>(stream, received, on_gpu.view);
    EXPECT_TRUE(received == sent);
  }
}

TEST(Queue, OperationsOnDeviceArraysDoNotWait) {
  const auto backend = open({});
  Random random(4);
  const auto points = upload(*backend, uniform_matrix(300, 40, random));
  const DeviceMatrix<float> products(*backend, 300, 5);
  const DeviceMatrix<float> distributions(*backend, 300, 5);
  backend->products->transform_rows(points, points.row_range(0, 5).transposed(), products);
  backend->context->gibbs(products, products.row_range(0, 5), 1, distributions);
  EXPECT_THAT(machine.waits, testing::IsEmpty());
  distributions.download();
  EXPECT_THAT(machine.waits, testing::ElementsAre(testing::Pair(testing::_, 1)));
  EXPECT_THAT(machine.uploads, testing::ElementsAre(300 * 40 * sizeof(float)));
  EXPECT_THAT(machine.downloads, testing::ElementsAre(300 * 5 * sizeof(float)));
}

TEST(Queue, UploadsOfAnySizeArrive) {
  const auto backend = open({});
  std::vector<DeviceMatrix<const std::int32_t>> uploaded;
  for (const Index size : {0, 1, 1000, 1001, 8192, 8193, 900'000, 900'000, 2'000'000}) {
    std::vector<std::int32_t> values(size);
    std::iota(values.begin(), values.end(), size);
    uploaded.push_back(upload(*backend, values));
  }
  for (const auto& row : uploaded) {
    std::vector<std::int32_t> expected(row.columns);
    std::iota(expected.begin(), expected.end(), row.columns);
    EXPECT_TRUE(row.download().values == expected) << row.columns;
  }
}

TEST(ShimDeathTest, AKernelCannotBeGivenTheHostsMemory) {
  Matrix<float> on_host(1, 1);
  EXPECT_DEATH(open({})->run(Fill<float>{on_host}), "not on its GPU");
}

TEST(ShimDeathTest, TheHostCannotReadAGpusMemory) {
  const auto backend = open({});
  const DeviceMatrix<float> resident = copy_to(*backend, Matrix<float>(1, 1, 7).view());
  EXPECT_DEATH(std::exit(resident(0, 0) == 7 ? 0 : 1), "");
  EXPECT_EQ(resident.download()(0, 0), 7);
}

TEST(GpuGroup, TwoShareTheWorkAndGiveTheSameBits) {
  for (const auto& job : jobs) {
    const Results expected = job(*open({}));
    const Index alone = machine.launches[0];
    EXPECT_EQ(job(*open({.gpus = 3}, {1, 2})), expected);
    EXPECT_EQ(machine.launches[0], 0);
    EXPECT_GT(machine.launches[1], alone / 2);
    EXPECT_GT(machine.launches[2], alone / 2);
  }
}

TEST(GpuGroup, WorkFollowsItsArrays) {
  machine = {.gpus = 2};
  const auto driver = cuda::make_driver();
  const Matrix<float> points(9, 2, 1);
  const auto second = driver->open({1}, nullptr);
  const DeviceMatrix<float> resident = copy_to(*second, points.view());
  Matrix<float> out(9, 9);
  driver->open({0, 1}, nullptr)->context->gibbs(resident.view(), points, 1, out);
  EXPECT_EQ(out, Matrix<float>(9, 9, 1 / 9.0F));
  EXPECT_EQ(machine.launches[0], 0);
  EXPECT_THAT([&] { driver->open({0}, nullptr)->context->gibbs(resident.view(), points, 1, out); },
              ThrowsMessage<UsageError>(HasSubstr("lies on cuda:1, but the work is on cuda:0")));
}

TEST(GpuGroup, TheCallersGpuIsRestoredAndItsStreamAwaited) {
  for (const int current : {0, -1}) {
    shim::current_gpu() = 1;
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    shim::current_gpu() = current;
    nearest_results(*open({.gpus = 2}, {1}, stream), Element::uint8);
    EXPECT_EQ(shim::current_gpu(), current);
    EXPECT_EQ(machine.waits[stream], 3);  // Two packings and a search.
    cudaStreamDestroy(stream);
  }
}

TEST(GpuGroup, ACrashOnOneFailsTheCall) {
  const auto backend = open({.gpus = 2, .crashes_on = 1}, {0, 1});
  EXPECT_THAT([&] { other_results(*backend); }, ThrowsMessage<Error>(HasSubstr("launch failure")));
  EXPECT_EQ(machine.used_bytes[0] + machine.used_bytes[1], 0);
}

TEST(GpuGroup, ACheckpointThatCancelsOrAsksForTheGpuLeavesItUsable) {
  const auto backend = open({});
  Random random(5);
  const auto packed = backend->nearest->pack(random_sets(Element::uint8, {5}, 8, random));
  Matrix<float> folded(1, 1, -1);
  NearestTask task{.a = {packed.get()}, .b = {packed.get()}, .forward = {.folded = folded}};
  task.checkpoint = [] { throw Cancelled(); };
  EXPECT_THROW(backend->nearest->nearest(task), Cancelled);
  task.checkpoint = [&] { backend->nearest->pack(packed->source); };
  EXPECT_THAT([&] { backend->nearest->nearest(task); },
              ThrowsMessage<UsageError>(HasSubstr("a progress callback cannot use cuda:0")));
  task.checkpoint = {};
  backend->nearest->nearest(task);
  EXPECT_EQ(folded(0, 0), 0);
}

}  // namespace
}  // namespace relspace
