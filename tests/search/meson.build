search_support = static_library(
  'search-support',
  'reference.c',
  'toy.c',
  dependencies: [test_support_dep, attn_dep.partial_dependency(includes: true)],
)
foreach name : ['beam', 'loop', 'sampling', 'translate']
  test(
    'search-' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: search_support,
      dependencies: [test_trials_dep, attn_dep],
    ),
    suite: name in ['beam', 'translate'] ? ['search', 'threaded'] : 'search',
    kwargs: check_test,
  )
endforeach
