man_python = find_program('python3', native: true, required: get_option('man'))
if man_python.found()
  custom_target(
    input: files('../scripts/man_pages.py', '../scripts/public_api.py'),
    output: 'man3',
    depfile: 'man3.d',
    command: [man_python, '-B', '@INPUT0@', '@OUTPUT@', meson.project_version(), '@DEPFILE@'],
    install: true,
    install_dir: get_option('mandir'),
    install_tag: 'man',
  )
endif
