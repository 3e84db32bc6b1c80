transcribe_sources = files('missing.c')
transcribe_dependencies = [
  dependency('sndfile', version: '>=1.1.0', required: get_option('audio')),
  dependency('soxr', required: get_option('audio')),
]
if transcribe_dependencies[0].found() and transcribe_dependencies[1].found()
  transcribe_sources = files('audio.c', 'bar.c', 'damage.c', 'pipe.c', 'transcribe.c', 'writer.c')
else
  transcribe_dependencies = []
endif
