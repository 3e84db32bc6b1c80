library_sources += files(
  'advance.c',
  'hypotheses.c',
  'loop.c',
  'ranking.c',
  'row.c',
  'sample.c',
  'search.c',
  'top_k.c',
)
