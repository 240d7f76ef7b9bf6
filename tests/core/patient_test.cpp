#include "core/patient.hpp"

#include <algorithm>

#include "core/support/ascending_order.hpp"
#include "tests/support/refusal.hpp"

namespace conestream {
namespace {

using test::is_refused_with;

/// Stand at the foot of the table and face the gantry: x is to your right, y is down and z is away from you.
struct Pictured {
  std::string_view position;
  std::string_view right_down_away;  ///< Which side of the patient is there.
};

constexpr std::array<Pictured, 8> kPictured{{
    {"HFS", "LPS"},   // You see the soles, with the toes up, and the left foot is on your right.
    {"FFS", "RPI"},   // You see the crown, with the nose up, and your right is the patient's.
    {"HFP", "RAS"},   // You look the way the patient would crawl, so your right is theirs.
    {"FFP", "LAI"},   // The patient would crawl towards you.
    {"HFDR", "PRS"},  // From HFS, rolled onto the right side, which was on your left: the face is to your left.
    {"HFDL", "ALS"},
    {"FFDR", "ARI"},  // From FFS, rolled onto the right side, which was on your right: the face is to your right.
    {"FFDL", "PLI"},
}};

TEST(PatientPosition, NamesTheSidesAsSeenFromTheFootOfTheTable) {
  for (const auto& [name, sides] : kPictured) {
    const PatientPosition position = parse_patient_position(name);
    EXPECT_EQ(name_of(position), name);
    std::string letters;
    for (const Vec3 axis : Grid{}.step) letters += anatomical_letter(axis, position);
    EXPECT_EQ(letters, sides) << name;
  }
}

TEST(PatientPosition, TurnsAGridAboutTheIsocentre) {
  const Grid world = Grid::centered({4, 5, 6}, {1, 2, 3}, {10, 20, 30});
  const Grid turned = to_patient(world, PatientPosition::hfdr);
  EXPECT_EQ(turned.center(), (Vec3{-20, 10, 30}));
  EXPECT_EQ(turned.step, (std::array{Vec3{0, 1, 0}, Vec3{-2, 0, 0}, Vec3{0, 0, 3}}));
  EXPECT_EQ(to_patient(world, std::nullopt).origin, world.origin);
}

TEST(PatientPosition, IsReadInEitherCaseOrRefused) {
  EXPECT_EQ(parse_patient_position(" ffDl"), PatientPosition::ffdl);
  EXPECT_THAT([] { parse_patient_position("supine"); }, is_refused_with("'supine'", "HFS", "FFDL"));
  EXPECT_THAT([] { parse_patient_position(""); }, is_refused_with("HFS"));
}

TEST(AscendingOrder, KeepsEveryVoxelInItsPlace) {
  for (const Pictured& each : kPictured) {
    const Grid stored =
        to_patient(Grid::centered({2, 3, 4}, {1, 2, 4}, {5, 6, 7}), parse_patient_position(each.position));
    const AscendingOrder order(stored);
    const Grid& grid = order.grid();
    EXPECT_GT(std::min({grid.step[0].x, grid.step[1].y, grid.step[2].z}), 0) << each.position;
    ASSERT_EQ(grid.voxel_count(), 24);
    for (int n = 0; n < 24; ++n) {
      const int i = n % grid.size[0], j = n / grid.size[0] % grid.size[1], k = n / 6;
      const auto at = static_cast<int>(order.offset(i, j, k));
      const std::array index{at % 2, at / 2 % 3, at / 6};
      EXPECT_EQ(grid.position(i, j, k), stored.position(index[0], index[1], index[2])) << each.position;
    }
  }
}

TEST(PatientRecord, TakesTheFormsThatPeopleType) {
  EXPECT_EQ(checked({" Müller^Zoë ", "007\n", "1972-02-29", "female"}),
            (PatientRecord{"Müller^Zoë", "007", "19720229", "F"}));
  const PatientRecord clean{"Yamada^Tarou=山田^太郎", "", "20001231", "O", "", "", "1.2.0.30"};
  EXPECT_EQ(checked(clean), clean);
}

TEST(PatientRecord, RefusesWhatDicomCannotHold) {
  const auto checking = [](const PatientRecord& record) { return [record] { checked(record); }; };
  for (const char* date : {"03/04/1970", "1971-02-29", "19701301", "1970-1-1", "01021970", "1970--01-1"}) {
    EXPECT_THAT(checking({.patient_birth_date = date}), is_refused_with("patient_birth_date", "YYYY-MM-DD")) << date;
  }
  for (const char* uid : {"1..2", "1.2.", "1.02", "7.1", "1.2a"}) {
    EXPECT_THAT(checking({.study_uid = uid}), is_refused_with("study_uid")) << uid;
  }
  for (const char* name : {"a\\b", "a\nb", "M\xFCller", "cut\xC3", "a^b^c^d^e^f", "a=b=c=d"}) {
    EXPECT_THAT(checking({.patient_name = name}), is_refused_with("patient_name")) << name;
  }
  EXPECT_THAT(checking({.patient_sex = "W"}), is_refused_with("M, F or O"));
  EXPECT_THAT(checking({.accession_number = std::string(17, '1')}), is_refused_with("accession_number", "16"));
}

}  // namespace
}  // namespace conestream
