// Places are in mm and LPS, and values are those of a CT without contrast agent.
#include "simulator/abdomen.hpp"

#include <cmath>

#include "simulator/noise.hpp"

namespace conestream {
namespace {

constexpr double kHalfLength = 210;
constexpr double kMuscleHu = 48, kBloodHu = 42, kFatHu = -95;

class Abdomen {
 public:
  Abdomen() {
    add_wall();
    add_bowel();
    add_liver();
    add_left_organs();
    for (const double side : {-1, 1}) {
      add_kidney(side);
      add_back_muscles(side);
    }
    add_vessels();
    add_lesions();
  }

  Phantom phantom;

 private:
  void put(Shape shape, double hounsfield) {
    shape.per_mm = per_mm_of(hounsfield);
    phantom.parts.push_back(shape.of(hounsfield == kFatHu ? Substance::fat : Substance::water));
  }
  void blob(Vec3 center, Vec3 radii, double hounsfield, double turn_deg = 0) {
    put(Shape::ellipsoid(center, radii, 0, turn_deg), hounsfield);
  }
  void ball(Vec3 center, double radius, double hounsfield) { put(Shape::sphere(center, radius, 0), hounsfield); }
  void vessel(Vec3 from, Vec3 to, double radius) { put(Shape::rod(from, to, radius, Substance::water), kBloodHu); }

  /// It runs through the whole body.
  void column(double x, double y, double half_width, double half_depth, double hounsfield, double turn_deg = 0) {
    Shape shape = Shape::ellipsoid({x, y, 0}, {half_width, half_depth, kHalfLength}, 0, turn_deg);
    shape.kind = Shape::Kind::cylinder;
    put(shape, hounsfield);
  }

  /// Skin, the fat under it, two sheets of muscle, and the fat around the organs.
  void add_wall() {
    column(0, 0, 172.5, 120, 30);
    column(0, 0, 170.5, 118, kFatHu);
    column(0, -6, 153, 97, kMuscleHu);
    column(0, -6, 146, 93, kFatHu);
    column(0, -6, 144.5, 92.5, kMuscleHu);
    column(0, -6, 136, 94, kFatHu);
    for (const double side : {-1, 1}) column(34 * side, -96, 32, 6.5, kMuscleHu, 9 * side);
  }

  void add_back_muscles(double side) {
    column(70 * side, 64, 27, 10, kMuscleHu - 4, -22 * side);
    column(40 * side, 83, 33, 22, kMuscleHu, -12 * side);
    column(20 * side, 80, 20, 24, kFatHu);
    column(17 * side, 82, 20.5, 21, kMuscleHu - 6);
    // The psoas thickens and moves outwards on its way down.
    put({Shape::Kind::ellipsoid, {46 * side, 26, -65}, {Vec3{19, 0, 0}, {0, 22, 0}, {-16 * side, 14, 140}}},
        kMuscleHu + 4);
  }

  void add_liver() {
    blob({-78, -12, 85}, {52, 62, 105}, 60, 12);
    blob({-22, -52, 110}, {66, 30, 58}, 60, -8);
    blob({-52, -52, 32}, {13, 17, 28}, 12, -25);  // The gall bladder.
    for (const Vec3 end : {Vec3{-112, 10, 60}, {-100, -38, 105}, {-84, 24, 120}, {5, -58, 112}}) {
      vessel({-48, -24, 78}, end, 3.2);
    }
  }

  /// The spleen, the stomach with its gas, and the pancreas.
  void add_left_organs() {
    blob({103, 18, 112}, {21, 44, 56}, 50, 28);
    blob({60, -38, 115}, {40, 32, 62}, 36, 25);
    blob({60, -38, 115}, {35, 27, 56}, 14, 25);
    blob({58, -52, 118}, {24, 11, 40}, -1000, 10);
    blob({-4, -26, 46}, {16, 13, 22}, 40);
    blob({36, -24, 64}, {46, 12, 17}, 40, 18);
  }

  void add_kidney(double side) {
    const Vec3 center{74 * side, 26, 22 + 9 * side}, pole{-9 * side, 7, 54};
    const auto lobe = [&](Vec3 offset, double width, double depth, double length, double hounsfield) {
      Shape shape = Shape::ellipsoid(center + offset, {width, depth, 1}, 0, 35 * side);
      shape.semi_axes[2] = length * pole;
      put(shape, hounsfield);
    };
    lobe({}, 31, 26, 1.08, kFatHu);
    lobe({}, 27, 22, 1, 34);
    lobe({-10 * side, -7, 0}, 17, 8, 0.5, kFatHu);
    lobe({-13 * side, -9, 0}, 10, 3.5, 0.22, 8);
    vessel(center + Vec3{-17 * side, -15, 8}, {8 * side, -6, 40}, 2.6);
  }

  void add_loop(Vec3 center, Vec3 half_length, double radius, bool has_gas) {
    const auto lumen = [&](Vec3 offset, double inner, double hounsfield) {
      Shape shape = Shape::rod(center + offset - half_length, center + offset + half_length, inner, Substance::water);
      shape.kind = Shape::Kind::ellipsoid;
      shape.semi_axes[2] = (1 - (radius - inner) / norm(half_length)) * half_length;
      put(shape, hounsfield);
    };
    lumen({}, radius, 40);
    lumen({}, radius - 2.5, 16);
    if (has_gas) lumen({0, -0.25 * radius, 0}, 0.5 * radius, -1000);
  }

  /// Loops of the small bowel at fixed, irregular places, and the colon down each flank.
  void add_bowel() {
    const Noise noise(5);
    std::uint64_t draws = 0;
    const auto spread = [&](double most) { return most * (2 * noise.uniform(draws++) - 1); };
    for (int layer = 0; layer < 5; ++layer) {
      for (const Vec3 place :
           {Vec3{-62, -52, 0}, {-26, -62, 0}, {8, -44, 0}, {38, -66, 0}, {52, -28, 0}, {80, -46, 0}}) {
        const Vec3 center = place + Vec3{spread(6), spread(5), 8 - 42.0 * layer + spread(10)};
        const Vec3 half_length{spread(32), spread(12), 24};
        const double radius = 14 + spread(2);
        add_loop(center, half_length, radius, spread(1) > 0.4);
      }
      add_loop({110, -6, 35 - 50.0 * layer}, {0, 3, 38}, 15, layer % 2 == 1);
      if (layer > 0) add_loop({-104, -12, 10 - 44.0 * layer}, {2, 0, 34}, 20, layer % 2 == 1);
    }
  }

  void add_vessels() {
    column(-19, -2, 13, 8.5, kBloodHu - 4, -20);
    column(9, -4, 10.5, 10.5, kBloodHu);
    // Calcified plaques in the aorta's wall.
    for (const Vec3 place : {Vec3{15, 3, -2}, {3, 3, -44}, {17, -9, -70}}) {
      phantom.parts.push_back(
          Shape::ellipsoid(place, {3.5, 1.3, 6}, per_mm_of(650), -6 * (place.x - 9)).of(Substance::bone));
    }
  }

  void add_lesions() {
    ball({-92, -14, 50}, 10, 60 - 20);
    ball({-66, 0, 72}, 6, 60 - 30);
    ball({-72, -34, 62}, 4, 60 + 30);
    ball({88, 34, 14}, 7, 34 - 30);
    ball({-42, 32, 0}, 5, kMuscleHu + 4 - 25);
  }
};

}  // namespace

Phantom abdomen() { return Abdomen().phantom; }

}  // namespace conestream
