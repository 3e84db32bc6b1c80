library_sources += files(
  'families.c',
  'folder.c',
  'import.c',
  'settings.c',
  'tensors.c',
)
