# A lab micro-CT: the sample turns close to the source, magnified five times. Values are attenuation per mm.
detector:
  columns: 768
  rows: 768
  pixel_mm: 0.15
  values: intensity
  dark: 1000
  flat: 41000
geometry:
  source_to_axis_mm: 100
  source_to_detector_mm: 500
  views: 720
  first_deg: 0
  step_deg: 0.5
volume:
  size: [512, 512, 512]
  voxel_mm: 0.044
filter:
  window: shepp-logan
