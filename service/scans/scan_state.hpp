#pragma once

#include <string_view>

namespace conestream {

/// Where a scan is in its life. docs/architecture.md has the diagram.
enum class ScanState {
  announced,  ///< A start message, darks or flats have come, but no projection.
  waiting,    ///< Its projections are being held and journalled, while another scan is live.
  live,       ///< Its projections go into the volume as they come. Only one scan is live at a time.
  finished,   ///< It has a result. Its frames are kept, so that a late view can make a revision.
  revising,   ///< Late views have come, and the revision is made once no scan is live.
  closed,     ///< Its frames are freed. Enough is remembered to recognise a repeated message.
};

std::string_view name_of(ScanState state);
bool is_allowed_step(ScanState from, ScanState to);

}  // namespace conestream
