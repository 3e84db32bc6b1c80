text_shared_sources += files(
  '../base/unicode.cpp',
  'capitals.cpp',
  'carry.cpp',
  'literals.cpp',
  'markup.cpp',
  'respelling.cpp',
  'rules.cpp',
  'sentences.cpp',
  'words.cpp',
)
text_sources += files(
  '../run/align.cpp',
  '../run/evidence.cpp',
  '../run/paths.cpp',
  '../run/source.cpp',
)
