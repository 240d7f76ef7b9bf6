# A dental scanner. Its panel stands off to one side (half fan), so that a full turn covers the whole jaw.
detector:
  columns: 640
  rows: 640
  pixel_mm: 0.24
  values: intensity
  dark: 1000
  flat: 41000
geometry:
  source_to_axis_mm: 430
  source_to_detector_mm: 660
  offset_mm: [55, 0]
  views: 450
  first_deg: 0
  step_deg: 0.8
volume:
  size: [544, 544, 300]
  voxel_mm: 0.3
  water_per_mm: 0.02
