#pragma once

#include <cmath>
#include <numbers>

namespace conestream {

constexpr double radians(double angle_deg) { return angle_deg * std::numbers::pi / 180; }
constexpr double degrees(double angle_rad) { return angle_rad * 180 / std::numbers::pi; }

/// A point or a direction in the world, in millimetres.
struct Vec3 {
  double x = 0, y = 0, z = 0;

  constexpr double operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr bool operator==(const Vec3&) const = default;
};

constexpr Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
constexpr Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
constexpr Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }
constexpr Vec3 operator*(double s, Vec3 a) { return {s * a.x, s * a.y, s * a.z}; }
constexpr Vec3 operator/(Vec3 a, double s) { return {a.x / s, a.y / s, a.z / s}; }
constexpr double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
constexpr Vec3 cross(Vec3 a, Vec3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
inline double norm(Vec3 a) { return std::sqrt(dot(a, a)); }
inline Vec3 normalized(Vec3 a) { return a / norm(a); }

/// `a` turned by the right-hand rule about a unit axis.
inline Vec3 rotated(Vec3 a, Vec3 axis, double angle_rad) {
  const Vec3 along = dot(a, axis) * axis;
  return along + std::cos(angle_rad) * (a - along) + std::sin(angle_rad) * cross(axis, a);
}

/// The coefficients (x, y, z) for which x a + y b + z c is `target`.
constexpr Vec3 coordinates(Vec3 target, Vec3 a, Vec3 b, Vec3 c) {
  return Vec3{dot(target, cross(b, c)), dot(target, cross(c, a)), dot(target, cross(a, b))} / dot(a, cross(b, c));
}

}  // namespace conestream
