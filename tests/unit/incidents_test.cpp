// The slips that are guessed from a kernel's numbers, and the near misses at which none may be.
#include "analyzers/kernels/incidents.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

namespace cuwhy {
namespace {

constexpr Address kBuffer = 0x7f0000000000;

class NoFacts final : public Facts {
 public:
  const Environment* environment() override { return nullptr; }
  const Device* device(int /*ordinal*/) override { return nullptr; }
  const GpuCode* code(const Module& /*module*/) override { return nullptr; }
  const KernelResources* resources(const Module&, const Kernel&, int /*device*/) override { return nullptr; }
  std::optional<std::string> package_of(const Module& /*module*/) override { return {}; }
  const std::vector<Site>* frames(Address /*address*/) override { return nullptr; }
  std::optional<PointerFact> pointer(Address /*address*/) override { return {}; }
  std::optional<std::uint64_t> free_memory(int /*device*/) override { return {}; }
  std::optional<std::string> identifier_at(Address /*address*/) override { return {}; }
  std::optional<int> filter_mode_of(Address /*reference*/) override { return {}; }
  std::optional<std::vector<std::string>> driver_log() override { return {}; }
};

// fill(float*, long...) writes the elements from `first` to `last` outside a buffer, the first by the thread at x, y.
struct Overrun {
  std::uint64_t bytes = 0;
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};
  std::vector<std::int64_t> numbers;
  std::int64_t first = 0;
  std::int64_t last = first;
  std::uint32_t x = 0;
  std::uint32_t y = 0;
  std::uint64_t threads = 1;
  std::uint64_t pitch = 0;
  MemoryObject::Kind kind = MemoryObject::Kind::Allocation;
  bool faults = false;
};

std::vector<unsigned char> bytes_of(std::uint64_t value) {
  std::vector<unsigned char> bytes(sizeof value);
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

Incident incident_of(const Overrun& overrun) {
  Incident incident;
  incident.launch = {.kernel = "_Z4fillPf" + std::string(overrun.numbers.size(), 'l'),
                     .grid = overrun.grid,
                     .block = overrun.block,
                     .arguments = {bytes_of(kBuffer)}};
  for (const std::int64_t number : overrun.numbers) incident.launch.arguments.push_back(bytes_of(number));
  incident.launch.origin.api = Api::cudaLaunchKernel;
  incident.faults = overrun.faults;
  incident.block = {overrun.x / overrun.block.x, overrun.y / overrun.block.y, 0};
  incident.thread = {overrun.x % overrun.block.x, overrun.y % overrun.block.y, 0};
  incident.threads = overrun.threads;
  incident.action = Incident::Action::Write;
  incident.bytes = sizeof(float);
  incident.address = incident.lowest = kBuffer + overrun.first * sizeof(float);
  incident.highest = kBuffer + overrun.last * sizeof(float);
  incident.object = {.kind = overrun.kind, .start = kBuffer, .size = overrun.bytes, .pitch = overrun.pitch};
  if (overrun.kind == MemoryObject::Kind::Allocation) {
    incident.pointer = kBuffer;
    incident.argument = 0;
  }
  return incident;
}

IncidentWords words_of(const Incident& incident) {
  NoFacts facts;
  return explain_simulated(incident, facts);
}

// The guess with its fix, or "none".
std::string slip_of(const Overrun& overrun) {
  const Cause cause = words_of(incident_of(overrun)).cause;
  for (const Evidence& evidence : cause.evidence) {
    if (evidence.guess) return evidence.text + " " + cause.fix;
  }
  return "none";
}

testing::AssertionResult guesses(const Overrun& overrun, std::string_view words) {
  const std::string slip = slip_of(overrun);
  return slip.find(words) != std::string::npos ? testing::AssertionSuccess() : testing::AssertionFailure() << slip;
}

constexpr Dim3 line(std::uint32_t length) { return {length, 1, 1}; }

TEST(Incidents, AnOverrunGivesTheArgumentAndTheNumbers) {
  const IncidentWords words = words_of(incident_of({4000, line(4), line(256), {1000}, 1000, 1023, 1000}));
  EXPECT_EQ(words.headline, "kernel fill wrote past the end of its buffer");
  EXPECT_EQ(words.cause.rule, "kernel.out-of-bounds");
  EXPECT_EQ(words.cause.summary, "fill wrote 4 bytes just past the 4000 bytes of argument 1 (float*).");
  EXPECT_EQ(words.cause.evidence.at(0).text,
            "there is room for 1000 floats, and this line wrote elements 1000 to 1023.");
  EXPECT_EQ(words.cause.evidence.at(1).text, "a GPU would not report this.");
  EXPECT_EQ(words.cause.figure.value_or(Figure{}).width, 24 * sizeof(float));
}

TEST(Incidents, NoBoundCheckNeedsEachThreadAtItsOwnElement) {
  EXPECT_TRUE(guesses({4000, line(4), line(256), {1000}, 1000, 1023, 1000}, "where n is argument 2"));
  EXPECT_TRUE(guesses({4000, line(4), line(256), {}, 1000, 1023, 1000}, "where n is 1000."));
  EXPECT_EQ(slip_of({4000, line(4), line(256), {1000}, 1000, 1023, 17}), "none");
  EXPECT_EQ(slip_of({4000, line(4), line(256), {1000}, 1000, 1010, 1000}), "none");
}

TEST(Incidents, NoBoundCheckInAnImage) {
  EXPECT_TRUE(guesses({100 * 50 * 4, {7, 4, 1}, {16, 16, 1}, {100, 50}, 5000, 6411, 0, 50}, "y >= height"));
  EXPECT_TRUE(guesses({512 * 50, {7, 4, 1}, {16, 16, 1}, {512}, 6400, 8175, 0, 50, 9, 512}, "y >= height"));
  EXPECT_EQ(slip_of({100 * 50 * 4, {7, 4, 1}, {16, 16, 1}, {100, 50}, 5000, 6411, 3, 20}), "none");
}

TEST(Incidents, OneTooManyIsToldFromACountThatIsTooLarge) {
  EXPECT_TRUE(guesses({4096, line(5), line(256), {1024}, 1024, 1024, 1024}, "`<=`"));
  EXPECT_TRUE(guesses({4096, line(5), line(256), {1025}, 1024, 1024, 1024}, "a count of at most 1024"));
  EXPECT_EQ(slip_of({4096, line(1), line(256), {1024}, 1025, 1025}), "none");
}

TEST(Incidents, AMissingSizeofNeedsAsManyElementsAsBytes) {
  EXPECT_TRUE(guesses({3000, line(12), line(256), {3000}, 750, 2999, 750}, "`3000 * sizeof(float)`"));
  EXPECT_TRUE(guesses({3000, line(1), line(32), {60, 50}, 750, 2938, 14}, "argument 2 times argument 3 is 3000"));
  EXPECT_TRUE(guesses({3000, line(12), line(256), {3000}, 750, 3071, 750}, "`3000 * sizeof(float)`"));
  EXPECT_EQ(slip_of({3000, line(1), line(32), {3000}, 750, 760, 14}), "none");
  EXPECT_EQ(slip_of({3000, line(1), line(32), {3000}, 750, 90000, 14}), "none");
  EXPECT_EQ(slip_of({3000, line(1), line(32), {}, 750, 2900, 14}), "none");
}

TEST(Incidents, AFaultShowsOnlyTheStartOfAnOverrun) {
  Overrun overrun{1 << 24, line(1 << 16), line(256), {}, 1 << 22, (1 << 22) + 255, 1 << 22};
  EXPECT_EQ(slip_of(overrun), "none");
  overrun.faults = true;
  EXPECT_TRUE(guesses(overrun, "`16777216 * sizeof(float)`"));
}

TEST(Incidents, ACountInBytesNeedsAGridForTheElements) {
  EXPECT_TRUE(guesses({2000, line(2), line(256), {2000}, 500, 511, 500}, "pass 500"));
  EXPECT_TRUE(guesses({2000, line(2), line(256), {500}, 500, 511, 500}, "if (i >= n)"));
}

TEST(Incidents, APitchInBytesIsToldFromOneRowTooMany) {
  EXPECT_TRUE(guesses({512 * 64, line(64), line(100), {512}, 16 * 512, 63 * 512 + 99, 1600, 0, 9, 512}, "(char*)"));
  EXPECT_EQ(slip_of({512 * 64, line(65), line(100), {512}, 64 * 128, 64 * 128 + 99, 6400, 0, 9, 512}), "none");
  EXPECT_EQ(slip_of({512 * 64, line(64), line(100), {128}, 16 * 512, 63 * 512 + 99, 1600, 0, 9, 512}), "none");
}

TEST(Incidents, AnOverflowNeedsABufferThatHoldsTheTrueIndex) {
  constexpr std::int64_t kWrapped = 2200000000 - (std::int64_t{1} << 32);
  EXPECT_TRUE(guesses({.bytes = 9000000000, .first = kWrapped}, "index 2200000000"));
  EXPECT_TRUE(guesses({.bytes = 3000000000, .first = kWrapped / 4}, "byte 2200000000"));
  EXPECT_EQ(slip_of({.bytes = 8000000000, .first = kWrapped}), "none");
  EXPECT_TRUE(guesses({.bytes = 105032704, .numbers = {1100000000}, .first = 26258176, .last = 26258200}, "32 bits"));
  EXPECT_EQ(slip_of({.bytes = 105032704, .numbers = {1100000001}, .first = 26258176, .last = 26258200}), "none");
}

TEST(Incidents, AStencilStepsOverOnlyAtTheEdge) {
  EXPECT_TRUE(guesses({2000, line(2), line(250), {}, -1}, "`i - 1`"));
  EXPECT_TRUE(guesses({2000, line(2), line(250), {}, 0xffffffff}, "unsigned"));
  EXPECT_TRUE(guesses({2000, line(2), line(250), {}, 500, 500, 499}, "`i + 1`"));
  EXPECT_TRUE(guesses({100 * 50 * 4, {7, 4, 1}, {16, 16, 1}, {100, 50}, -100, -1, 0, 0, 100}, "row above"));
  EXPECT_TRUE(guesses({100 * 50 * 4, {7, 4, 1}, {16, 16, 1}, {100, 50}, 5000, 5099, 0, 49, 100}, "row below"));
  EXPECT_EQ(slip_of({100 * 50 * 4, {7, 4, 1}, {16, 16, 1}, {100, 50}, 5000, 5099, 0, 25, 100}), "none");
  EXPECT_EQ(slip_of({2000, line(2), line(250), {}, -1, -1, 77}), "none");
  EXPECT_EQ(slip_of({2000, line(2), line(250), {}, -1, -1, 0, 0, 200}), "none");
  EXPECT_EQ(slip_of({2000, line(2), line(250), {}, -37}), "none");
}

TEST(Incidents, AStructuresSizeShowsInTheStepBetweenThreads) {
  Incident incident = incident_of({12000, line(4), line(256), {1000}, 3001, 3070, 1000, 0, 24});
  incident.launch.kernel = "_Z4fillP5Pointl";
  EXPECT_EQ(words_of(incident).cause.evidence.back().text,
            "the launch has 1024 threads for 1000 elements of Point, and each seems to take one with no bound check.");
  incident.thread.x = 7;
  EXPECT_EQ(words_of(incident).cause.fix, "find where the index comes from, and keep it within the array.");
}

TEST(Incidents, DynamicSharedMemoryCountsBytes) {
  Overrun overrun{512, line(8), line(512), {}, 128, 511, 128};
  overrun.kind = MemoryObject::Kind::DynamicShared;
  EXPECT_TRUE(guesses(overrun, "<<<grid, block, 512 * sizeof(T)>>>"));
  overrun.kind = MemoryObject::Kind::Shared;
  EXPECT_TRUE(guesses(overrun, "blocks of at most 128 threads"));
  overrun = {0, line(8), line(512), {}, 0, 511};
  overrun.kind = MemoryObject::Kind::DynamicShared;
  EXPECT_NE(words_of(incident_of(overrun)).cause.fix.find("needs 2048 bytes"), std::string::npos);
}

TEST(Incidents, ABadFreeIsToldByWhatWasFreed) {
  Incident incident = incident_of({64});
  incident.kind = Incident::Kind::BadFree;
  EXPECT_EQ(words_of(incident).cause.fix, "free it on the host, as cudaFree does for cudaMalloc.");
  incident.object = {.kind = MemoryObject::Kind::Heap, .start = kBuffer, .size = 64};
  EXPECT_EQ(words_of(incident).headline, "kernel fill freed a block twice");
  incident.address += 8;
  EXPECT_EQ(words_of(incident).cause.fix, "keep the pointer that malloc or new gave, and free that.");
}

TEST(Incidents, TheSiteIsTheInnermostFrameThatIsTheUsers) {
  Incident incident = incident_of({4000});
  incident.frames = {{"_Z9atomicAddPff", "/opt/sdk/include/sm_20_atomic_functions.hpp", 82},
                     {"_Z3addPf", "/src/include/add.cuh", 3},
                     {"_Z4fillPf", "/src/fill.cu", 9}};
  const IncidentWords words = words_of(incident);
  EXPECT_EQ(words.site, (Site{"add", "/src/include/add.cuh", 3}));
  EXPECT_EQ(words.callers, (std::vector<Site>{{"fill", "/src/fill.cu", 9}}));
}

TEST(Incidents, AnyIncidentHasWordsOfBoundedLength) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto number = [&] { return static_cast<std::int64_t>(random()) >> random() % 64; };
  for (int round = 0; round < 20000; ++round) {
    Incident incident = incident_of(
        {random() % (std::uint64_t{1} << random() % 40), line(4), line(256), {number(), number()}, number(), number()});
    incident.kind = static_cast<Incident::Kind>(round % (static_cast<int>(Incident::Kind::SurfaceOutOfBounds) + 1));
    incident.bytes = random() % 17;
    incident.text = std::string(random() % 3000, 'x');
    if (random() % 4 == 0) incident.object.reset();
    const IncidentWords words = words_of(incident);
    std::size_t length = words.cause.summary.size() + words.cause.fix.size();
    for (const Evidence& evidence : words.cause.evidence) length += evidence.text.size();
    ASSERT_TRUE(words.cause.summary.ends_with('.') && words.cause.fix.ends_with('.')) << words.cause.rule;
    ASSERT_LT(length, 1200U) << words.cause.summary;
    ASSERT_EQ(words.is_warning, incident.kind == Incident::Kind::Unwritten ||
                                    incident.kind == Incident::Kind::SplitBarrier ||
                                    incident.kind == Incident::Kind::WrongSpace);
  }
}

}  // namespace
}  // namespace cuwhy
