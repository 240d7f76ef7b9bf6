#include "pipeline/scanner/flat_field_keeper.hpp"

#include <algorithm>
#include <iterator>

#include "core/error.hpp"
#include "stages/flat_field/darks_and_flats.hpp"
#include "stages/frames/frame_check.hpp"

namespace conestream {
namespace {

// The darks and the flats of four scans that are under way at once. The sets in force are kept as well.
constexpr std::size_t kSetsKept = 8;

/// The configuration's flat field, with whichever of the two sets there is in place of its own.
FlatField averaged(const Detector& detector, const CalibrationSet* darks, const CalibrationSet* flats) {
  FlatField field = detector.flat_field;
  const std::optional<double> flat_level = flats ? lit_level(flats->series()) : known_flat_level(field);
  const SeriesAverage dark = darks ? average_darks(darks->series(), flat_level) : known_dark(detector);
  if (darks) field.dark = darks->mean(dark, field.findings).picture;
  if (flats) {
    auto [picture, dose] = flats->mean(average_flats(flats->series(), dark, detector.saturation), field.findings);
    field.flat = std::move(picture);
    if (dose) field.dose = dose;
  } else if (flat_level) {
    check_flats_are_brighter(dark.level(), *flat_level);
  }
  return field;
}

FlatField fallen_back(FlatField older, std::string_view cause) {
  const bool has_flat = !older.flat.empty();
  older.findings.push_back({has_flat ? Severity::degraded : Severity::failed, "unusable_flat_field",
                            fmt::format("the newest darks and flats cannot be used, {}: {}",
                                        has_flat ? "so older ones were" : "and there is no older flat", cause)});
  return older;
}

}  // namespace

FlatFieldKeeper::FlatFieldKeeper(const std::shared_ptr<const Setup>& setup)
    : setup_(setup), configured_(setup, &setup->detector.flat_field) {}

void FlatFieldKeeper::check(const CalibrationFrame& frame) const {
  check_frame_size(frame.frame, setup_->detector);
  if (setup_->detector.values == Values::line_integrals) {
    throw InputError("detector.values is line_integrals, which takes no darks or flats");
  }
  if (frame.index >= kMaxCalibrationFrames) {
    throw InputError("darks and flats are numbered from 0 to at most {}", kMaxCalibrationFrames - 1);
  }
}

FlatFieldKeeper::Outcome FlatFieldKeeper::add(const std::string& scan, const CalibrationFrame& frame, Use use) {
  check(frame);
  auto own =
      std::ranges::find_if(sets_, [&](const OwnedSet& set) { return set.scan == scan && set.kind == frame.kind; });
  if (own != sets_.end()) {
    const CalibrationSet::Match match = own->frames.match(frame);
    if (match == CalibrationSet::Match::repeat) return {.is_repeat = true};
    if (match == CalibrationSet::Match::conflict) {
      sets_.erase(own);
      own = sets_.end();
    }
  }
  const bool begins_set = own == sets_.end();
  if (begins_set) own = sets_.insert(sets_.begin(), {scan, frame.kind, use});
  own->frames.add(frame);
  own->version = ++frames_added_;
  if (begins_set) forget_old_sets();
  return {.is_in_force = &*own == in_force(frame.kind), .begins_set = begins_set};
}

bool FlatFieldKeeper::conflicts(const std::string& scan, const CalibrationFrame& frame) const {
  const OwnedSet* set = set_for(scan, frame.kind);
  return set && set->scan == scan && set->frames.match(frame) == CalibrationSet::Match::conflict;
}

int FlatFieldKeeper::count_sets_of(const std::string& scan) const {
  return static_cast<int>(std::ranges::count(sets_, scan, &OwnedSet::scan));
}

std::shared_ptr<const FlatField> FlatFieldKeeper::flat_field(const std::string& scan) {
  const OwnedSet* darks = set_for(scan, FrameKind::dark);
  const OwnedSet* flats = set_for(scan, FrameKind::flat);
  if (!darks && !flats) return configured_;
  const std::pair versions(darks ? darks->version : 0, flats ? flats->version : 0);
  if (versions != cached_versions_) {
    try {
      cached_ = std::make_shared<FlatField>(
          averaged(setup_->detector, darks ? &darks->frames : nullptr, flats ? &flats->frames : nullptr));
      const auto lasts = [](const OwnedSet* set) { return !set || set->use == Use::all_later_scans; };
      if (lasts(darks) && lasts(flats) && !cached_->flat.empty()) last_good_ = cached_;
    } catch (const InputError& error) {
      cached_ = std::make_shared<FlatField>(fallen_back(*last_good_, error.what()));
    }
    cached_versions_ = versions;
  }
  return cached_;
}

bool FlatFieldKeeper::lacks_flat() const {
  return setup_->detector.values == Values::intensity && configured_->flat.empty() && !in_force(FrameKind::flat);
}

const FlatFieldKeeper::OwnedSet* FlatFieldKeeper::in_force(FrameKind kind) const {
  const auto found = std::ranges::find_if(
      sets_, [&](const OwnedSet& set) { return set.kind == kind && set.use == Use::all_later_scans; });
  return found == sets_.end() ? nullptr : &*found;
}

const FlatFieldKeeper::OwnedSet* FlatFieldKeeper::set_for(const std::string& scan, FrameKind kind) const {
  const auto own =
      std::ranges::find_if(sets_, [&](const OwnedSet& set) { return set.scan == scan && set.kind == kind; });
  return own == sets_.end() ? in_force(kind) : &*own;
}

void FlatFieldKeeper::forget_old_sets() {
  for (auto set = std::next(sets_.begin(), std::min(kSetsKept, sets_.size())); set != sets_.end();) {
    set = &*set == in_force(set->kind) ? std::next(set) : sets_.erase(set);
  }
}

}  // namespace conestream
