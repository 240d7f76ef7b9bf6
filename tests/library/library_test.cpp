#include <gmock/gmock.h>

#include <bit>
#include <conestream/conestream.hpp>
#include <cstring>
#include <future>
#include <locale>
#include <random>
#include <thread>

#include "config/config.hpp"
#include "gpu/device.hpp"
#include "io/volumes/volume_file.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/scanner.hpp"
#include "tests/support/with_files.hpp"

namespace conestream {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr int kColumns = 60, kRows = 40, kViews = 90;
constexpr double kRoundingHu = 2;  // On a GPU, half precision rounds partial sums by the batch.
const std::string kBareScanner = R"(
geometry: {source_to_axis_mm: 500, source_to_detector_mm: 750, views: 90, step_deg: 4}
volume: {size: [32, 30, 24], voxel_mm: 3, water_per_mm: 0.02}
detector:
  columns: 60
  rows: 40
  pixel_mm: 4
)";
const std::string kScanner = kBareScanner + "  dark: 100\n  flat: 40100\n";
const Growth kBall{.seeds = {{16, 15, 12}}, .lower = -500};

using Pixels = std::vector<std::uint16_t>;

std::vector<float> line_integrals(double angle_deg) {
  return test::ball_with_beads().project(pose_on({500, 750}, angle_deg, {4, 4}), kColumns, kRows).pixels;
}

Pixels exposure(double angle_deg, double dose = 1) {
  Pixels pixels;
  for (const float integral : line_integrals(angle_deg))
    pixels.push_back(std::lround(100 + dose * 40000 * std::exp(-integral)));
  return pixels;
}

template <class T>
FrameView view_of(const std::vector<T>& pixels) {
  return {pixels.data(), kColumns, kRows};
}

const std::vector<FrameView>& frames() {
  static std::vector<Pixels> pixels(kViews);
  static const std::vector<FrameView> views = [] {
    std::vector<FrameView> made(kViews);
    for (int view = 0; view < kViews; ++view) made[view] = view_of(pixels[view] = exposure(4 * view));
    return made;
  }();
  return views;
}

std::span<const float> voxels_of(const Result& result) { return {result.voxels(), result.grid().voxel_count()}; }

template <class Error>
auto throws(const std::string& cause) {
  return ::testing::ThrowsMessage<Error>(HasSubstr(cause));
}

class Library : public test::OnBothBackends {
 protected:
  static Processor processor() { return GetParam() == BackendKind::cuda ? Processor::cuda : Processor::cpu; }

  Session begun(const std::string& yaml = kScanner) const {
    Session session(Config::from_yaml(yaml), processor());
    session.begin();
    return session;
  }

  static void push(Session& session, int first, int end) {
    for (int view = first; view < end; ++view) session.push(view, frames()[view]);
  }

  double error_hu(const Result& result) const {
    return test::largest_difference(voxels_of(result), voxels_of(reconstruct(config, frames(), processor())));
  }

  const Config config = Config::from_yaml(kScanner);
};
RUN_ON_BOTH_BACKENDS(Library);

TEST_P(Library, RefinesThePushedScanOnce) {
  Session session = begun(kScanner + "refine: {iterate: true}\n");
  push(session, 0, kViews);
  const Result quick = session.finish();
  EXPECT_TRUE(quick.needs_refining() && !quick.is_refined() && !quick.wide());
  std::vector<double> shares;
  const Result refined = session.refine([&](double share, const std::string&) {
    shares.push_back(share);
    EXPECT_THAT([&] { session.begin(); }, throws<std::logic_error>("progress must not"));
    EXPECT_THAT([&] { session.cancel(); }, throws<std::logic_error>("progress must not"));
  });
  EXPECT_TRUE(shares.size() > 1 && std::ranges::is_sorted(shares));
  EXPECT_GT(refined.refinement().value().passes, 0);
  EXPECT_NEAR(refined.voxels()[refined.grid().offset({16, 15, 12})], 0, 20);
  EXPECT_NEAR(refined.grow(kBall).statistics().millilitres, quick.grow(kBall).statistics().millilitres, 8);
  EXPECT_EQ(refined.wide().value().status(), Status::degraded);
  EXPECT_TRUE(refined.implants().empty());
  EXPECT_THAT([&] { session.refine(); }, throws<std::logic_error>("no scan to refine"));
}

TEST_P(Library, AScanThatNeedsNoRefiningKeepsItsQuickVolume) {
  Session session = begun();
  const Result quick = session.reconstruct(frames());
  EXPECT_FALSE(quick.needs_refining());
  EXPECT_EQ(session.refine().voxels(), quick.voxels());
}

TEST_P(Library, AnotherThreadCancelsARefinementWhichGivesItsFramesBack) {
  Session session = begun(kScanner + "refine: {iterate: true}\n");
  const auto owner = std::make_shared<int>();
  session.reconstruct(frames(), {}, LentFrames::keep, owner);
  EXPECT_GT(owner.use_count(), 1);
  std::future<void> cancelling;
  const auto cancel_meanwhile = [&](double, const std::string&) {
    if (!cancelling.valid()) cancelling = std::async(std::launch::async, [&] { session.cancel(); });
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  };
  EXPECT_THROW(session.refine(cancel_meanwhile), Cancelled);
  cancelling.get();
  EXPECT_EQ(owner.use_count(), 1);
  EXPECT_LT(error_hu(session.reconstruct(frames())), kRoundingHu);
}

TEST_P(Library, ReconstructsWaterAndItsBeads) {
  const Result result = reconstruct(config, frames(), processor());
  EXPECT_EQ(result.status(), Status::complete);
  EXPECT_EQ(result.views_used(), kViews);
  EXPECT_TRUE(result.is_hounsfield() && result.warnings().empty());
  EXPECT_THAT(result.grid().origin_mm, ElementsAre(-46.5, -43.5, -34.5));
  EXPECT_NEAR(result.voxels()[result.grid().offset({16, 15, 12})], 0, 20);
  EXPECT_GT(result.voxels()[result.grid().offset({22, 18, 14})], 700);
  const Slice slice = result.slice(1, 18);
  EXPECT_EQ(slice.pixels.at(14 * slice.columns + 22), result.voxels()[result.grid().offset({22, 18, 14})]);
}

TEST_P(Library, TakesFramesInAnyOrderFromOneReusedBuffer) {
  std::vector<int> order(kViews);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937(1));
  Session session = begun();
  EXPECT_EQ(session.processor(), processor());
  Pixels buffer(kColumns * kRows);
  for (const int view : order) {
    std::memcpy(buffer.data(), frames()[view].pixels, 2 * buffer.size());
    session.push(view, view_of(buffer));
    std::ranges::fill(buffer, 0);
  }
  EXPECT_LT(error_hu(session.finish()), kRoundingHu);
}

TEST_P(Library, ReadsFramesFromItsOwnMemory) {
  constexpr std::size_t kPixels = std::size_t{kColumns} * kRows;
  Session session = begun();
  const std::shared_ptr<void> memory = session.allocate_frames(kViews * kPixels * sizeof(std::uint16_t));
  for (int view = 0; view < kViews; ++view) {
    std::uint16_t* const pixels = static_cast<std::uint16_t*>(memory.get()) + view * kPixels;
    std::ranges::copy(exposure(4 * view), pixels);
    session.lend(view, {pixels, kColumns, kRows}, memory);
  }
  EXPECT_LT(error_hu(session.finish()), kRoundingHu);
}

TEST_P(Library, TakesFramesFromGpuMemoryAlone) {
  Session session = begun();
  EXPECT_THAT([&] { session.push_from_gpu(0, frames()[0]); },
              ::testing::ThrowsMessage<std::invalid_argument>(HasSubstr("GPU memory")));
  if constexpr (gpu::kBuilt) {
    if (processor() != Processor::cuda) return;
    constexpr int kPitch = 64;
    const Volume padded = Volume::zeros({{kPitch, kRows, 1}}, PixelType::uint16);
    for (int view = 0; view < kViews; ++view) {
      const Pixels pixels = exposure(4 * view);
      for (int row = 0; row < kRows; ++row) {
        std::copy_n(&pixels[row * kColumns], kColumns, &padded.voxels<std::uint16_t>()[row * kPitch]);
      }
      const Volume there = gpu::upload(padded);
      session.push_from_gpu(view, {there.data.get(), SampleType::uint16, kColumns, kRows, 2 * kPitch});
    }
    EXPECT_LT(error_hu(session.finish()), kRoundingHu);
  }
}

TEST_P(Library, ReadsEveryTypeAndLayoutInOneScan) {
  Session session = begun();
  for (int view = 0; view < kViews; view += 3) {
    const Pixels first = exposure(4 * view), second = exposure(4 * view + 4), third = exposure(4 * view + 8);
    session.push(view, view_of(std::vector<float>(first.begin(), first.end())));

    std::vector<std::uint32_t> bottom_up(64 * kRows);
    for (int row = 0; row < kRows; ++row)
      std::copy_n(&second[row * kColumns], kColumns, &bottom_up[64 * (kRows - 1 - row)]);
    session.lend(view + 1, {&bottom_up[64 * (kRows - 1)], kColumns, kRows, -64 * 4});

    Pixels swapped = third;
    for (std::uint16_t& pixel : swapped) pixel = std::rotl(pixel, 8);
    FrameView big_endian = view_of(swapped);
    big_endian.swapped_bytes = true;
    session.push(view + 2, big_endian);
  }
  EXPECT_LT(error_hu(session.finish()), kRoundingHu);
}

TEST_P(Library, ReadsAFrameThatStatesNoStrides) {
  std::vector<FrameView> plain(kViews);
  for (int view = 0; view < kViews; ++view) {
    plain[view].pixels = frames()[view].pixels;
    plain[view].columns = kColumns, plain[view].rows = kRows;
  }
  plain[0] = {static_cast<const unsigned char*>(frames()[0].pixels), SampleType::uint16, kColumns, kRows};
  EXPECT_EQ(error_hu(reconstruct(config, plain, processor())), 0);
}

TEST_P(Library, RefusesABufferThatIsStillLent) {
  Session session = begun();
  session.lend(0, frames()[0]);
  EXPECT_THAT([&] { session.lend(1, frames()[0]); }, throws<std::invalid_argument>("that of view 0"));
  push(session, 1, kViews);
  EXPECT_LT(error_hu(session.finish()), kRoundingHu);
  session.begin();
  EXPECT_NO_THROW(session.lend(1, frames()[0]));
}

TEST_P(Library, HoldsALentFrameUntilTheScanIsOver) {
  Session session = begun();
  for (const bool finishes : {false, true}) {
    session.begin();
    const auto owner = std::make_shared<int>();
    for (int view = 0; view < kViews; ++view) session.lend(view, frames()[view], owner);
    EXPECT_GT(owner.use_count(), kViews);
    if (finishes) {
      EXPECT_LT(error_hu(session.finish()), kRoundingHu);
    }
    session.cancel();
    EXPECT_EQ(owner.use_count(), 1);
  }
}

TEST_P(Library, UsesMeasuredAnglesDosesAndPushedFlats) {
  Session session = begun(kBareScanner);
  EXPECT_THAT([&] { push(session, 0, 1); }, throws<std::invalid_argument>("there is no flat"));
  for (const int level : {90, 110}) session.push_dark(view_of(Pixels(kColumns * kRows, level)));
  for (const int level : {40000, 40200}) session.push_flat(view_of(Pixels(kColumns * kRows, level)), 2);
  for (int scan = 0; scan < 2; ++scan, session.begin()) {
    for (int view = 0; view < kViews; ++view) {
      const double angle = 4 * view + 40, dose = 1 + view % 3 * 0.1;
      session.push(view, view_of(exposure(angle, dose)), {angle, 2 * dose});
    }
    EXPECT_THAT([&] { session.push_dark(frames()[0]); }, throws<std::logic_error>("before"));
    EXPECT_LT(error_hu(session.finish()), 3);
  }
}

TEST_P(Library, TakesDarksFlatsAndBadPixelsFromMemory) {
  std::vector<std::uint8_t> bad(kColumns * kRows);
  bad[20 * kColumns + 30] = 255;
  Config bare = Config::from_yaml(kBareScanner);
  bare.set_dark({view_of(Pixels(bad.size(), 100))}).set_flat({view_of(std::vector(bad.size(), 40100.0))});
  EXPECT_EQ(error_hu(reconstruct(bare, frames(), processor())), 0);
  Session session(bare.set_bad_pixels({bad.data(), SampleType::uint8, kColumns, kRows}), processor());
  session.begin();
  for (int view = 0; view < kViews; ++view) {
    Pixels pixels = exposure(4 * view);
    pixels[20 * kColumns + 30] = 0;
    session.push(view, view_of(pixels));
  }
  EXPECT_LT(error_hu(session.finish()), 100);
}

TEST_P(Library, RefusesABadFrameAndKeepsTheScan) {
  Session session = begun();
  push(session, 0, 10);
  const auto refuses = [&](int view, FrameView frame, const std::string& cause, Readings readings = {}) {
    EXPECT_THAT([&] { session.push(view, frame, readings); }, throws<std::invalid_argument>(cause));
  };
  const Pixels pixels = exposure(0);
  refuses(9, frames()[20], "view 9: this scan has that view already");
  refuses(kViews, frames()[0], "0 to 89");
  refuses(-1, frames()[0], "0 to 89");
  refuses(10, {pixels.data(), kRows, kColumns}, "40 columns and 60 rows");
  refuses(10, {pixels.data(), kColumns, kRows, kColumns}, "lie 60 bytes apart");
  refuses(10, {static_cast<const float*>(nullptr), kColumns, kRows}, "null");
  refuses(10, view_of(line_integrals(0)), "line integrals");
  refuses(10, frames()[10], "angle", {.angle_deg = NAN});
  refuses(10, frames()[10], "dose", {.dose = 0});
  EXPECT_THAT([&] { session.begin(); }, throws<std::logic_error>("a scan is open"));
  push(session, 10, kViews);
  EXPECT_LT(error_hu(session.finish()), kRoundingHu);
  EXPECT_THAT([&] { push(session, 0, 1); }, throws<std::logic_error>("begin()"));
}

TEST_P(Library, TellsOfMissingViewsAndNeverReturnsAFailedScan) {
  std::vector<std::string> lines;
  Session session = begun();
  set_log_handler([&](LogLevel, const std::string& line) { lines.push_back(line); });
  push(session, 0, 7);
  session.push(7, view_of(Pixels(kColumns * kRows, 100)));
  push(session, 9, kViews);
  const Result degraded = session.finish();
  set_log_handler({});
  EXPECT_EQ(degraded.status(), Status::degraded);
  EXPECT_THAT(degraded.missing_views(), ElementsAre(7, 8));
  EXPECT_THAT(lines, ::testing::Contains("view 7 was left out: it is blank"));
  EXPECT_EQ(lines, degraded.warnings());
  EXPECT_THAT(degraded.findings(),
              ElementsAre(::testing::FieldsAre(Result::Severity::warning, "discarded_view", lines.front()),
                          ::testing::FieldsAre(Result::Severity::degraded, "missing_views", ::testing::_)));

  session.begin();
  push(session, 0, 20);
  EXPECT_THAT([&] { session.finish(); }, ::testing::Throws<ScanFailed>(::testing::Truly([](const ScanFailed& error) {
                return error.result().status() == Status::failed && error.result().views_used() == 20;
              })));
  EXPECT_LT(error_hu(session.reconstruct(frames())), kRoundingHu);
}

TEST_P(Library, ShowsSlicesWhileSeveralThreadsPush) {
  Session session = begun();
  EXPECT_FALSE(session.slice(2, 12));
  auto other = std::async(std::launch::async, [&] { push(session, 45, kViews); });
  push(session, 0, 45);
  while (session.views_done() < kViews) session.slice(2, 12), std::this_thread::yield();
  other.get();
  const Slice live = session.slice(2, 12).value();
  const Result result = session.finish();
  EXPECT_NEAR(live.pixels.at(18 * 32 + 22), result.slice(2, 12).pixels.at(18 * 32 + 22), 5);
  EXPECT_FALSE(session.slice(2, 12));
  EXPECT_LT(error_hu(result), kRoundingHu);
}

TEST_P(Library, CancelsFromAnotherThreadAndGoesOn) {
  Session session(config, processor());
  for (int attempt = 0; attempt < 10; ++attempt) {
    auto scan = std::async(std::launch::async, [&] { return session.reconstruct(frames()); });
    while (scan.wait_for(std::chrono::microseconds(100 * attempt)) != std::future_status::ready) session.cancel();
    try {
      EXPECT_LT(error_hu(scan.get()), kRoundingHu);
    } catch (const Cancelled&) {
      EXPECT_EQ(session.views_pushed(), 0);
    }
  }
  EXPECT_LT(error_hu(session.reconstruct(frames())), kRoundingHu);
}

TEST_P(Library, ResultsOutliveLaterScansAndTheirSession) {
  std::optional<Session> session = begun();
  const Result first = session->reconstruct(frames());
  const Segment early = first.grow(kBall);
  std::vector<FrameView> turned = frames();
  std::ranges::rotate(turned, turned.begin() + 20);
  for (int scan = 0; scan < 3; ++scan) EXPECT_GT(error_hu(session->reconstruct(turned)), 500);
  session.reset();
  EXPECT_LT(error_hu(first), kRoundingHu);
  EXPECT_NEAR(early.statistics().millilitres, 4.0 / 3 * std::numbers::pi * 64, 12);
  for (const Segment& late : {first.grow(kBall), grow({first.voxels(), first.grid()}, kBall)}) {
    EXPECT_EQ(std::memcmp(late.mask(), early.mask(), first.grid().voxel_count()), 0);
  }
  EXPECT_THAT([&] { first.grow({.seeds = {{0, 0, 0}}, .lower = 0}); },
              throws<std::invalid_argument>("outside the range"));
}

class LibraryFiles : public test::WithFiles {};

TEST_F(LibraryFiles, SavesThePipelinesOwnVolumeTurnedToThePatient) {
  const auto path = put("scanner.yaml", kScanner + "patient_position: FFP\n");
  std::vector<Frame> raw;
  for (const FrameView& view : frames())
    raw.push_back({PixelType::uint16, kColumns, kRows, {std::make_shared<int>(), view.pixels}});
  const Volume expected =
      to_patient(test::reconstruct(load_config(path), raw, BackendKind::cpu).volume, PatientPosition::ffp);

  testing::internal::CaptureStderr();
  const Result result = reconstruct(Config::from_file(path), frames(), Processor::cpu);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  result.save(folder / "volume.nrrd");
  result.grow(kBall).save(folder / "mask.nii.gz");
  const Volume saved = read_volume(folder / "volume.nrrd");
  EXPECT_EQ(test::largest_difference(saved.voxels<float>(), expected.voxels<float>()), 0);
  EXPECT_EQ(saved.grid.step, expected.grid.step);
  EXPECT_EQ(read_grid(folder / "mask.nii.gz").origin, expected.grid.origin);
  result.save_dicom(folder / "series", {{"patient_id", "7"}});
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "series"), {}), 24);
}

TEST_F(LibraryFiles, TheStreamsLocaleSpoilsNoHeader) {
  struct DecimalComma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const Result result = reconstruct(Config::from_yaml(kScanner), frames(), Processor::cpu);
  const std::locale before = std::locale::global(std::locale(std::locale(), new DecimalComma));
  EXPECT_NO_THROW(result.save(folder / "volume.mha"));
  EXPECT_NO_THROW(result.save(folder / "volume.nrrd"));
  std::locale::global(before);
  EXPECT_EQ(read_grid(folder / "volume.nrrd").origin, read_grid(folder / "volume.mha").origin);
}

TEST_F(LibraryFiles, TellsBadInputFromTroubleWithFiles) {
  const Result result = reconstruct(Config::from_yaml(kScanner).set_patient_position("HFS"), frames(), Processor::cpu);
  EXPECT_THAT([&] { Config::from_file(folder / "none.yaml"); }, throws<FileError>("none.yaml"));
  EXPECT_THAT([&] { result.save(folder / "none/volume.nii"); }, throws<FileError>("does not exist"));
  EXPECT_THAT([&] { result.save(folder / "volume.txt"); }, throws<std::invalid_argument>(".nrrd"));
  EXPECT_THAT([&] { result.save_dicom(folder / "series", {{"name", "A"}}); },
              throws<std::invalid_argument>("patient_name"));
  EXPECT_THAT([&] { Config::from_yaml(kScanner + "  colums: 3\n"); }, throws<std::invalid_argument>("line 10"));
  EXPECT_THAT([&] { Config::from_yaml(kBareScanner + "  flat: f.tif\n", folder); },
              throws<std::invalid_argument>(folder / "f.tif"));
}

}  // namespace
}  // namespace conestream
