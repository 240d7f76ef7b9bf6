// The page's own values.

/** CSS pixels to the right of and below a pane's corner, or a step in them. */
type Point = number[];

type PlaneName = "axial" | "coronal" | "sagittal";

/** A pane's directions. It shows the plane through the cursor, with what lies over `center` in its middle. */
interface PlaneView {
  right: Vec3;
  down: Vec3;
  center: Vec3;
}

interface GreyWindow {
  level: number;
  width: number;
}

interface Camera {
  azimuth: number;
  elevation: number;
  zoom: number;
  center: Vec3;
}

interface Result extends ResultSummary {
  grid: Grid | null;
  files: string[];
}

interface Scan {
  key: string;
  path: string;
  report: ScanReport;
  /** The quick one is first. */
  results: Result[];
  refinement: Refinement | null;
  isOpening: boolean;
  /** The key that it had while it was live. */
  follows?: string;
}

/** One volume of a scan. */
interface Source extends Result {
  key: string;
  scan: Scan;
}

interface NamedImplant extends Implant {
  number: number;
  name: string;
  side: string;
}

interface Seed {
  place: Vec3;
  value: number;
  /** Of the volume in which it has that value. */
  sourceKey: string;
}

/** All that the user has said about a region. */
interface RegionPlan {
  number: number;
  name: string;
  colour: string;
  seeds: Seed[];
  rivals: Seed[];
  /** Null until the first seed. An open end is infinite. */
  range: number[] | null;
  /** The lowest corner and the highest. */
  box: Vec3[] | null;
  /** Whether what it encloses belongs to it, as marrow does to a bone. */
  isSolid: boolean;
}

/** What happens while a pointer is down. */
interface Drag {
  move(point: Point, step: Point): void;
  end?(): void;
  cancel?(): void;
}

interface View {
  state: ServiceState | null;
  lost: boolean;
  /** Why the last thing that the user asked for failed. */
  problem: string;

  scan: Scan | null;
  result: string;
  /** What is beside it: another scan, or its own other result. */
  beside: Scan | "other result" | null;
  /** From a place in the first scan to the same place of the body in the other scan. */
  shift: Vec3;

  cursor: Vec3;
  planes: Record<PlaneName, PlaneView>;
  /** How much a pane's shorter side spans. */
  fieldMm: number;
  enlarged: string | null;
  showsMarks: boolean;

  /** Null until a slice gives an automatic one. */
  greys: GreyWindow | null;
  preset: string | null;
  slabMm: number;
  slabMode: string;

  /** These two are null until the user chooses. */
  renderMode: string | null;
  camera: Camera | null;
  cut: PlaneName | null;
  boneHu: number;

  tool: string;
  seedKind: string;
  implants: NamedImplant[];
  implant: NamedImplant | null;
  implantsFailure: string;
}
