# bench/run builds these; a plain build does not.
executable('peak', 'peak.c', c_args: ['-D_GNU_SOURCE', '-ffp-contract=fast'],
           dependencies: dependency('threads'), build_by_default: false)
executable('small-call', 'small_call.c', c_args: '-D_GNU_SOURCE',
           dependencies: [attn_dep, cc.find_library('m', required: false)], build_by_default: false)
executable('bandwidth', 'bandwidth.c', c_args: '-D_GNU_SOURCE',
           dependencies: dependency('threads'), build_by_default: false)
