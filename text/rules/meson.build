text_shared_sources += files(
  '../base/unicode.cpp',
  'abbreviations.cpp',
  'capitals.cpp',
  'markup.cpp',
  'markup/code.cpp',
  'markup/locations.cpp',
  'markup/placeholders.cpp',
  'markup/tags.cpp',
  'respelling.cpp',
  'rules.cpp',
  'sentences.cpp',
  'words.cpp',
)
text_sources += files(
  'carry.cpp',
  'cutter.cpp',
  'edits.cpp',
  'literals.cpp',
  'placing.cpp',
  'stand_ins.cpp',
)
