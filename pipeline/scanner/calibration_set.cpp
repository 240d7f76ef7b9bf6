#include "pipeline/scanner/calibration_set.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "stages/flat_field/darks_and_flats.hpp"

namespace conestream {
namespace {

Frame copy_of(const Frame& frame) {
  return frame.visit([&]<class Raw>(std::span<const Raw> pixels) {
    Image<Raw> image(frame.columns, frame.rows);
    std::ranges::copy(pixels, image.pixels.begin());
    return to_frame(std::move(image));
  });
}

}  // namespace

CalibrationSet::Match CalibrationSet::match(const CalibrationFrame& frame) const {
  const auto known = entries_.find(frame.index);
  if (known == entries_.end()) return Match::missing;
  return known->second.fingerprint == fingerprint(frame.frame, {}, frame.dose) ? Match::repeat : Match::conflict;
}

void CalibrationSet::add(const CalibrationFrame& frame) {
  entries_[frame.index] = {fingerprint(frame.frame, {}, frame.dose), frame.dose, level_of(frame.frame)};
  const auto place = std::ranges::lower_bound(held_, frame.index, {}, &CalibrationFrame::index);
  held_.insert(place, {frame.kind, frame.index, copy_of(frame.frame)});
  const std::size_t most_held = std::max(most_held_bytes_ / held_.front().frame.bytes(), kFewestHeld);
  for (; held_.size() > most_held; held_.pop_back()) others_.add(held_.back().frame);
}

Series CalibrationSet::series() const {
  return {held_.front().kind == FrameKind::dark ? "darks" : "flats", static_cast<int>(held_.size()),
          [this](int place) { return held_[place].frame; }};
}

CalibrationSet::Mean CalibrationSet::mean(const SeriesAverage& held, std::vector<Finding>& findings) const {
  std::vector<int> numbers(held_.size());
  std::ranges::transform(held_, numbers.begin(), &CalibrationFrame::index);
  report_left_out(series(), held, findings, numbers);

  const auto first_other = entries_.upper_bound(numbers.back());
  const auto is_alike = [&](const auto& entry) { return held.accepted.has(entry.second.level); };
  const auto odd_other = std::find_if_not(first_other, entries_.end(), is_alike);
  Mean mean{held.mean};
  if (odd_other != entries_.end()) {
    const std::string name = series().name;
    findings.push_back({Severity::correction, name + "_left_out",
                        fmt::format("the {} from frame {} on were left out, because frame {} is unlike the first ones",
                                    name, first_other->first, odd_other->first)});
  } else if (others_.count() > 0) {
    const float share = static_cast<float>(others_.count()) / static_cast<float>(others_.count() + held.frames_used());
    std::ranges::transform(held.mean.pixels, others_.mean().pixels, mean.picture.pixels.begin(),
                           [share](float first, float later) { return std::lerp(first, later, share); });
  }

  double dose_sum = 0, doses = 0;
  const auto last_used = odd_other == entries_.end() ? entries_.end() : first_other;
  for (auto entry = entries_.begin(); entry != last_used; ++entry) {
    if (!entry->second.dose || !is_alike(*entry)) continue;
    dose_sum += *entry->second.dose;
    ++doses;
  }
  if (doses > 0) mean.dose = dose_sum / doses;
  return mean;
}

}  // namespace conestream
