library_sources += files(
  'configure.c',
  'families.c',
  'folder.c',
  'generation.c',
  'import.c',
  'settings.c',
  'tensors.c',
)
