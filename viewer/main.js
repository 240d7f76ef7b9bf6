// The page's folders, each of which imports only those before it:
//   base/    the API, vectors, words and elements
//   model/   what is on show, and all that can be done to it
//   panes/   what all panes share, and the 3D pane
//   slices/  the panes of planes, with their marks and tools
//   panels/  the header, the toolbar, the side panel, the dialogs and the keys

import { followState } from "./base/api.js";
import { PLANE_NAMES } from "./model/planes.js";
import { onServiceState } from "./model/scans.js";
import { change } from "./model/view.js";
import { bindAlerts } from "./panels/alerts.js";
import { bindDialogs, onConnectionLost } from "./panels/dialogs.js";
import { bindDisplayPanel } from "./panels/display_panel.js";
import { bindHeader } from "./panels/header.js";
import { bindKeyboard } from "./panels/keyboard.js";
import { bindLists } from "./panels/lists.js";
import { bindRegionPanel } from "./panels/region_panel.js";
import { bindScanList } from "./panels/scan_list.js";
import { bindToolbar } from "./panels/toolbar.js";
import { RenderPane } from "./panes/render_pane.js";
import { bindImplantStrip } from "./slices/implant_strip.js";
import { SlicePane } from "./slices/slice_pane.js";

const [axial] = [false, true].flatMap((isSecond) => PLANE_NAMES.map((name) => new SlicePane(name, isSecond)));
new RenderPane();
bindHeader();
bindAlerts();
bindToolbar();
bindLists();
bindRegionPanel();
bindDisplayPanel();
bindImplantStrip();
bindScanList();
bindDialogs();
bindKeyboard(axial);
change();
followState(onServiceState, onConnectionLost);
