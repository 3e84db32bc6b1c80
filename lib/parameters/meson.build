library_sources += files(
  'assign.c',
  'gradients.c',
  'initialize.c',
  'optimizer.c',
  'parameter.c',
  'precision.c',
  'table.c',
)
