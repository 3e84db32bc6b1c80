text_sources += files(
  'call.cpp',
  'pairs.cpp',
  'results.cpp',
  'score.cpp',
  'stream.cpp',
  'target.cpp',
  'translate.cpp',
)
