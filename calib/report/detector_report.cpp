#include <algorithm>

#include "calib/report/reports.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kPictureSide = 520, kFramesToJudgeNoise = 16;

int stride_for(int columns, int rows) { return (std::max(columns, rows) + kPictureSide - 1) / kPictureSide; }

Image<Rgb> thumbnail(const Image<float>& image) {
  const int stride = stride_for(image.columns, image.rows);
  Image<float> small((image.columns + stride - 1) / stride, (image.rows + stride - 1) / stride);
  for (int row = 0; row < small.rows; ++row) {
    for (int column = 0; column < small.columns; ++column)
      small.at(column, row) = image.at(column * stride, row * stride);
  }
  return GreyScale::of(small)(small);
}

/// Every bad pixel shows, however far the picture is shrunk.
Image<Rgb> defect_picture(const Image<Flaw>& flaws, const Image<std::uint8_t>& earlier_map) {
  constexpr Rgb kGood{238, 238, 238}, kBad{0, 0, 0}, kNew{213, 94, 0};
  const int stride = stride_for(flaws.columns, flaws.rows);
  Image<Rgb> picture((flaws.columns + stride - 1) / stride, (flaws.rows + stride - 1) / stride, kGood);
  for (int row = 0; row < flaws.rows; ++row) {
    for (int column = 0; column < flaws.columns; ++column) {
      Rgb& colour = picture.at(column / stride, row / stride);
      if (flaws.at(column, row) == Flaw::none || colour.red == kNew.red) continue;
      colour = !earlier_map.empty() && earlier_map.at(column, row) == 0 ? kNew : kBad;
    }
  }
  return picture;
}

void describe_series(Report& report, const std::string& name, const SeriesAverage& series) {
  report.fact(name, "{} of {} frames used, {} stray values left out; level {:.6g}, noise {:.3g} rms",
              series.frames_used(), series.levels.size(), series.stray_hits, median(series.mean.pixels), series.noise);
  if (!series.rejected.empty()) {
    report.warn("{}: {} frames are unlike the rest and were left out, the first being frame {}", name,
                series.rejected.size(), series.rejected.front());
  }
  if (series.frames_used() < kFramesToJudgeNoise) {
    report.warn("{}: with fewer than {} frames, noisy and blinking pixels can be missed", name, kFramesToJudgeNoise);
  }
}

void describe_flaws(Report& report, const DetectorCalibration& panel) {
  const std::vector<Flaw>& flaws = panel.flaws.pixels;
  const std::size_t bad = flaws.size() - std::ranges::count(flaws, Flaw::none);
  report.fact("Bad pixels", "{} of {} ({:.3f}%)", bad, flaws.size(), 100.0 * bad / flaws.size());
  for (std::size_t flaw = 1; flaw < kFlawNames.size(); ++flaw) {
    report.fact(fmt::format("  {}", kFlawNames[flaw]), "{}", std::ranges::count(flaws, static_cast<Flaw>(flaw)));
  }
  const auto& [lines, cluster_sizes, singles] = panel.groups;
  report.fact("Lines", "{}", lines.size());
  report.fact("Clusters", "{}, of up to {} pixels", cluster_sizes.size(), quantile(cluster_sizes, 1));
  report.fact("Single pixels", "{}", singles);
  std::vector<std::vector<std::string>> rows{{"Line", "From pixel", "Length"}};
  for (const auto [column, row, width, height] : lines) {
    rows.push_back({width == 1 ? fmt::format("column {}", column) : fmt::format("row {}", row),
                    std::to_string(width == 1 ? row : column), std::to_string(width * height)});
  }
  if (!lines.empty()) report.table("Bad lines", rows);
}

void describe_change(Report& report, const Image<Flaw>& flaws, const Image<std::uint8_t>& earlier_map) {
  int counts[2][2] = {};
  for (std::size_t pixel = 0; pixel < flaws.pixels.size(); ++pixel) {
    ++counts[earlier_map.pixels[pixel] != 0][flaws.pixels[pixel] != Flaw::none];
  }
  report.fact("Since the earlier map", "{} new, {} still bad, {} no longer bad", counts[0][1], counts[1][1],
              counts[1][0]);
}

void describe_lag(Report& report, const LagCalibration& lag) {
  std::string terms;
  for (const auto& [share, decay] : lag.terms) {
    terms += fmt::format("{}{:.3g}% with a decay of {:.3g}", terms.empty() ? "" : ", ", 100 * share, decay);
  }
  report.fact("Lag", "{}", terms.empty() ? "none measurable" : terms);
  report.plot("Afterglow", {"frames since the beam went off",
                            "share of the lit signal",
                            {},
                            {{"fitted", lag.fitted}, {"measured", lag.measured}}});
}

}  // namespace

Report report_on(const DetectorCalibration& panel, const Image<std::uint8_t>& earlier_map) {
  Report report("Detector calibration");
  describe_series(report, "Darks", panel.darks);
  describe_series(report, "Flats", panel.flats);
  describe_flaws(report, panel);
  if (!earlier_map.empty()) describe_change(report, panel.flaws, earlier_map);
  if (panel.lag) describe_lag(report, *panel.lag);
  report.picture("Dark", thumbnail(panel.darks.mean));
  report.picture("Flat less dark", thumbnail(panel.response));
  report.plot("Level of each dark", {"frame", "mean", {}, {{"", panel.darks.levels}}});
  report.plot("Level of each flat", {"frame", "mean", {}, {{"", panel.flats.levels}}});
  report.picture(earlier_map.empty() ? "Bad pixels" : "Bad pixels, the new ones in orange",
                 defect_picture(panel.flaws, earlier_map));
  return report;
}

}  // namespace conestream
