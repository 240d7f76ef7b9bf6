#include "stages/implants/construct.hpp"

#include <algorithm>

namespace conestream {
namespace {

constexpr double kThinnestRodMm = 2.4, kThickestWireMm = 3.2;
constexpr double kShortestWireMm = 20;  // The filling of a tooth's root is shorter.
constexpr double kLongestScrewMm = 150, kLongestHeadlessScrewMm = 35;
constexpr double kBrightestAnatomyHu = 6000;

double length_of(const std::vector<Vec3>& path) {
  double length = 0;
  for (std::size_t n = 1; n < path.size(); ++n) length += norm(path[n] - path[n - 1]);
  return length;
}

/// A head is wider than the shank, and a tip is narrower. Nothing is known of an end that is cut off.
std::optional<int> head_by_width(const Tube& tube) {
  const auto width = [&](int end) { return tube.ends[end].is_cut ? 1 : tube.ends[end].width; };
  if (std::abs(width(0) - width(1)) < 0.2) return {};
  return width(0) > width(1) ? 0 : 1;
}

/// From an end to the next point of the axis.
Vec3 inward_from(const Tube& tube, int end) {
  if (tube.bends.empty()) return tube.ends[1 - end].at - tube.ends[end].at;
  return (end == 0 ? tube.bends.front() : tube.bends.back()) - tube.ends[end].at;
}

/// The length of the part of a tube, at one end, that may lie within another.
double last_stretch_mm(const Tube& tube, int end) {
  constexpr double kUsualMm = 12;
  const double not_round = norm(tube.ends[end].at - tube.ends[end].last_round);
  return std::max(std::min(kUsualMm, norm(inward_from(tube, end)) / 2), not_round);
}

/// Points of the axis in an end's last stretch, going outward.
std::vector<Vec3> approach_to(const Tube& tube, int end) {
  constexpr double kStepMm = 0.1;
  const Vec3 step = kStepMm * normalized(inward_from(tube, end));
  std::vector<Vec3> points;
  for (int n = static_cast<int>(last_stretch_mm(tube, end) / kStepMm); n >= 0; --n)
    points.push_back(tube.ends[end].at + n * step);
  return points;
}

/// The place on the side of another tube where an end lies, as a screw's head does on a rod. The head may be tilted.
std::optional<Vec3> seat_on(const Tube& other, const Tube& tube, int end) {
  constexpr double kPlayMm = 3, kLeastOverhangMm = 2;
  if (std::abs(dot(tube.direction(), other.direction())) > std::cos(radians(25))) return {};  // They run side by side.
  const auto distance = [&](Vec3 point) { return other.distance_to(point); };
  const double reach = tube.seen_radius + other.seen_radius + kPlayMm;
  if (distance(tube.ends[end].at) > reach + last_stretch_mm(tube, end))
    return {};  // Most pairs end here, which saves time.
  const Vec3 closest = std::ranges::min(approach_to(tube, end), {}, distance), seat = other.nearest_to(closest);
  const bool is_at_side = std::min(norm(seat - other.ends[0].at), norm(seat - other.ends[1].at)) > kLeastOverhangMm;
  return distance(closest) < reach && is_at_side ? std::optional(seat) : std::nullopt;
}

/// Contrast agent and enamel can be as bright as dim metal. But a row of teeth is round only here and there, and a
/// vessel goes on, or turns away, where its trace stops.
bool is_surely_metal(const Tube& tube) {
  constexpr double kShortestDimMm = 10, kLongestEvenVesselMm = 60;
  if (tube.level > kBrightestAnatomyHu) return true;
  const double span = norm(tube.ends[1].last_round - tube.ends[0].last_round);
  if (tube.round_length < std::max(kShortestDimMm, 0.8 * span)) return false;
  return tube.round_length > kLongestEvenVesselMm ||
         (tube.bends.empty() && (tube.ends[0].is_free || tube.ends[1].is_free));
}

/// A rod joins screws, so others end on it at places well apart. If only one does, it must have no head of its own.
bool carries_others(const Tube& tube, const std::vector<Tube>& tubes) {
  constexpr double kApartMm = 10, kLongestPieceMm = 20;
  std::vector<Vec3> seats;
  for (const Tube& other : tubes) {
    // The pieces of a winding vessel end on each other too.
    if (!is_surely_metal(other) && (!other.bends.empty() || other.round_length < kLongestPieceMm)) continue;
    for (const int end : {0, 1}) {
      if (const std::optional<Vec3> seat = seat_on(tube, other, end)) seats.push_back(*seat);
    }
  }
  if (seats.empty() || tube.diameter < kThinnestRodMm) return false;
  const auto is_apart = [&](Vec3 seat) { return norm(seat - seats.front()) > kApartMm; };
  const auto rests_on = [&](const Tube& other) { return seat_on(other, tube, 0) || seat_on(other, tube, 1); };
  return std::ranges::any_of(seats, is_apart) || (!head_by_width(tube) && std::ranges::none_of(tubes, rests_on));
}

/// The axis runs on through a rod's metal, but the implant ends where it enters the rod.
Vec3 end_at(const Tube& rod, const Tube& tube, int end) {
  for (const Vec3& point : approach_to(tube, end)) {
    if (rod.distance_to(point) < rod.diameter / 2) return point;
  }
  return tube.ends[end].at;
}

/// How a tube lies among the others.
struct Role {
  bool carries = false;
  std::array<bool, 2> is_on_rod{};
  std::optional<int> head;
};

/// Nothing for what is too small for any kind.
std::optional<ImplantKind> kind_of(const Tube& tube, const Role& role, double length) {
  const bool is_cut = tube.ends[0].is_cut || tube.ends[1].is_cut, is_on_rod = role.is_on_rod[0] || role.is_on_rod[1];
  if (role.carries) return ImplantKind::rod;
  if (tube.diameter < kThinnestRodMm) {
    const bool has_wide_head = role.head && tube.ends[*role.head].width > 1.3 && tube.level > kBrightestAnatomyHu;
    if (has_wide_head && length < kLongestHeadlessScrewMm) return ImplantKind::screw;
    return tube.round_length > (is_cut ? kShortestWireMm / 2 : kShortestWireMm) ? std::optional(ImplantKind::wire)
                                                                                : std::nullopt;
  }
  if (role.is_on_rod[0] && role.is_on_rod[1]) return ImplantKind::rod;  // A cross-link.
  if (!role.head && tube.diameter < kThickestWireMm && length > kLongestHeadlessScrewMm) return ImplantKind::wire;
  const bool is_short = length < (role.head ? kLongestScrewMm : kLongestHeadlessScrewMm);
  return is_short && (tube.bends.empty() || is_on_rod) ? ImplantKind::screw : ImplantKind::rod;
}

std::optional<Implant> implant_from(const Tube& tube, const std::vector<const Tube*>& rods) {
  Implant implant{
      .path_mm = tube.path(), .diameter_mm = tube.diameter, .leaves_field = tube.ends[0].is_cut || tube.ends[1].is_cut};
  std::vector<Vec3>& path = implant.path_mm;
  Role role{.carries = std::ranges::count(rods, &tube) > 0, .head = head_by_width(tube)};
  for (const Tube* rod : rods) {
    for (const int end : {0, 1}) {
      if (role.carries || !seat_on(*rod, tube, end)) continue;
      role.is_on_rod[end] = true;
      role.head = end;
      (end == 0 ? path.front() : path.back()) = end_at(*rod, tube, end);
    }
  }
  if (!role.carries && !role.is_on_rod[0] && !role.is_on_rod[1] && !is_surely_metal(tube)) return {};
  implant.length_mm = length_of(path);
  const std::optional<ImplantKind> kind = kind_of(tube, role, implant.length_mm);
  if (!kind) return {};
  implant.kind = *kind;
  implant.has_head = role.head && kind == ImplantKind::screw;
  if (implant.has_head ? role.head == 1 : path.front().z < path.back().z) std::ranges::reverse(path);
  return implant;
}

}  // namespace

std::vector<Implant> implants_among(const std::vector<Tube>& tubes) {
  std::vector<const Tube*> rods;
  for (const Tube& tube : tubes) {
    if (carries_others(tube, tubes)) rods.push_back(&tube);
  }
  std::vector<Implant> implants;
  for (const Tube& tube : tubes) {
    if (std::optional<Implant> implant = implant_from(tube, rods)) implants.push_back(std::move(*implant));
  }
  std::ranges::stable_sort(implants, {}, [](const Implant& each) {
    return std::pair(each.kind, -each.path_mm.front().z - each.path_mm.back().z);
  });
  return implants;
}

}  // namespace conestream
