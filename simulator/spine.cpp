#include "simulator/spine.hpp"

#include <cmath>

#include "simulator/abdomen.hpp"

namespace conestream {
namespace {

constexpr int kLevelsEachWay = 5;
constexpr double kLevelMm = 36, kBodyHalfHeight = 13.5, kCortexMm = 1.3, kCortexHu = 1150;
constexpr double kPedicleRadius = 5, kScrewRadius = 3.25, kHeadRadius = 6.5, kRodRadius = 2.75, kBreachMm = 2;
// Along a pedicle's axis, backwards from its narrowest place.
constexpr double kTipMm = -30, kNeckMm = 19, kRodMm = 27, kHeadTopMm = 32;

/// One vertebra's place. Its own coordinates start in the middle of its body, and it leans with the lordosis.
class Level {
 public:
  /// L3 is 0, and L2 is 1.
  explicit Level(int number) {
    constexpr double kSwayMm = 6, kBendMm = 57;
    const double z = number * kLevelMm;
    origin_ = {0, 26 + kSwayMm * (1 - std::cos(z / kBendMm)), z - 3};
    lean_deg_ = -degrees(std::atan(kSwayMm / kBendMm * std::sin(z / kBendMm)));
  }

  Vec3 point(Vec3 own) const { return origin_ + rotated(own, {1, 0, 0}, radians(lean_deg_)); }

  void put(const std::vector<Shape>& own, Phantom& body) const {
    for (const Shape& part : Phantom{own}.moved(origin_, {1, 0, 0}, lean_deg_).shapes) body.parts.push_back(part);
  }

 private:
  Vec3 origin_;
  double lean_deg_;
};

/// A point on a pedicle's axis, or `inwards` of it, in the vertebra's coordinates. The left side is 1, and the right
/// -1.
Vec3 on_pedicle(double side, double along, double inwards = 0) {
  const Vec3 axis = normalized({0.275 * side, 1, 0});
  return Vec3{15.25 * side, 21, 3} + along * axis + inwards * side * cross({0, 0, 1}, axis);
}

/// A flat bone that stands upright between two points.
Shape blade(Vec3 from, Vec3 to, double half_thickness, double half_height) {
  const Vec3 across = normalized(cross(to - from, {0, 0, 1}));
  return {Shape::Kind::ellipsoid, (from + to) / 2, {half_thickness * across, {0, 0, half_height}, (to - from) / 2}};
}

/// Each of these has a cortex around spongy bone.
std::vector<Shape> pieces_of_vertebra() {
  std::vector<Shape> pieces{Shape::cylinder({}, {22.5, 16.5, kBodyHalfHeight}, 0),
                            blade({0, 35, -3}, {0, 71, -9}, 3.8, 10.5)};
  for (const double side : {-1, 1}) {
    Shape pedicle = blade(on_pedicle(side, -14), on_pedicle(side, 13), kPedicleRadius, 7.5);
    pedicle.kind = Shape::Kind::cylinder;
    pieces.push_back(pedicle);
    pieces.push_back(blade({22 * side, 29, -1}, {-4 * side, 43, -4}, 4, 12));       // The lamina.
    pieces.push_back(blade({14 * side, 28, 3}, {46 * side, 37, 4}, 3.3, 6));        // The transverse process.
    pieces.push_back(Shape::ellipsoid({20.5 * side, 36, 12}, {5.5, 7, 11}, 0));     // The upper joint.
    pieces.push_back(Shape::ellipsoid({11 * side, 39.5, -17}, {4.5, 5.5, 11}, 0));  // The lower joint.
  }
  return pieces;
}

/// All the cortex comes before all the spongy bone, so that the pieces join without walls between them.
std::vector<Shape> vertebra() {
  std::vector<Shape> parts = pieces_of_vertebra();
  for (const double end : {-1, 1})
    parts.push_back(Shape::cylinder({0, -0.5, end * (kBodyHalfHeight - 1.5)}, {24, 17.5, 1.5}, 0));
  for (Shape& part : parts) {
    part.per_mm = per_mm_of(kCortexHu);
    part.substance = Substance::bone;
  }
  for (Shape core : pieces_of_vertebra()) {
    for (Vec3& semi_axis : core.semi_axes) semi_axis = (1 - kCortexMm / norm(semi_axis)) * semi_axis;
    core.per_mm = natural_per_mm(Substance::spongy_bone);
    parts.push_back(core.of(Substance::spongy_bone));
  }
  return parts;
}

/// The disc above a vertebra with its nucleus, and the canal: fat around the sac of fluid, and that around the nerves.
std::vector<Shape> disc_and_canal() {
  constexpr double kHalf = kLevelMm / 2;
  return {Shape::cylinder({0, -0.5, kHalf}, {24.5, 18, 6.5}, per_mm_of(90)),
          Shape::ellipsoid({0, 2, kHalf}, {15, 10, 4}, per_mm_of(62)),
          Shape::cylinder({0, 27, 0}, {12, 10.5, kHalf + 1}, natural_per_mm(Substance::fat)).of(Substance::fat),
          Shape::cylinder({0, 25.5, 0}, {8.5, 7.5, kHalf + 1}, per_mm_of(10)),
          Shape::cylinder({0, 27.5, 0}, {5, 3.5, kHalf + 1}, per_mm_of(36))};
}

double breach_shift(int level, double side) {
  return level == 0 && side > 0 ? kPedicleRadius - kScrewRadius + kBreachMm : 0;
}

}  // namespace

Phantom spine(double size_mm) {
  Phantom body = abdomen();
  for (const std::vector<Shape>& parts : {disc_and_canal(), vertebra()}) {
    for (int level = -kLevelsEachWay; level <= kLevelsEachWay; ++level) Level(level).put(parts, body);
  }
  Level(2).put({Shape::sphere({7, -3, 0}, 5, per_mm_of(45))}, body);  // A lesion that has eaten bone.
  return body.scaled(size_mm / kSpineMm);
}

std::vector<TrueImplant> spine_implants(double size_mm) {
  const double scale = size_mm / kSpineMm;
  std::vector<TrueImplant> implants;
  for (int level = -1; level <= 1; ++level) {
    for (const double side : {-1, 1}) {
      const auto at = [&](double along) {
        return scale * Level(level).point(on_pedicle(side, along, breach_shift(level, side)));
      };
      implants.push_back({true, {at(kHeadTopMm), at(kTipMm)}, 2 * scale * kScrewRadius});
    }
  }
  for (const double side : {-1, 1}) {
    const Vec3 low = Level(-1).point(on_pedicle(side, kRodMm)), high = Level(1).point(on_pedicle(side, kRodMm));
    const Vec3 overhang = 13 * normalized(high - low);
    implants.push_back({false, {scale * (low - overhang), scale * (high + overhang)}, 2 * scale * kRodRadius});
  }
  return implants;
}

Phantom spine_with_screws(double size_mm) {
  Phantom body = spine();
  for (const TrueImplant& implant : spine_implants()) {
    const auto [from, to] = implant.ends;
    const Substance metal = implant.is_screw ? Substance::titanium : Substance::steel;
    body.parts.push_back(Shape::rod(from, to, implant.diameter_mm / 2, metal));
    if (!implant.is_screw) continue;
    body.parts.push_back(Shape::rod(from, from + (kHeadTopMm - kNeckMm) * normalized(to - from), kHeadRadius, metal));
  }
  const Vec3 beside_disc{-26, -2, kLevelMm / 2};
  Level(-2).put({{Shape::Kind::cylinder,
                  beside_disc,
                  {Vec3{0, 8, 0}, {0, 0, 26}, {1.5, 0, 0}},
                  natural_per_mm(Substance::titanium),
                  Substance::titanium}},
                body);
  return body.scaled(size_mm / kSpineMm);
}

}  // namespace conestream
